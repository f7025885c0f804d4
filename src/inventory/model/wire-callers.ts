// The kinds that refer to Services. The compiler demands each field of their manifest shapes.
import type { Extend, List, Loose, NameRef, WireFullMeta, WireFullObject } from '../../model/wire.ts';
import type { WireExplainedCondition, WireLabelSelector } from './wire-details.ts';

export type WireGenerational = Extend<
  WireFullObject,
  { metadata: Extend<WireFullMeta, { generation: number }> }
>;
type WithSpec<Spec> = Extend<WireFullObject, { spec: Loose<Spec> }>;
type WithStatus<Spec, Status> = Extend<WireGenerational, { spec: Loose<Spec>; status: Loose<Status> }>;

/** `serviceName` and `servicePort` are the spelling of v1beta1. */
export type WireIngressBackend = Loose<{
  service: Loose<{ name: string; port: Loose<{ name: string; number: number }> }>;
  serviceName: string;
  servicePort: number | string;
}>;

export type WireIngress = WithStatus<
  {
    ingressClassName: string;
    defaultBackend: WireIngressBackend;
    backend: WireIngressBackend;
    rules: List<{
      host: string;
      http: Loose<{ paths: List<{ path: string; pathType: string; backend: WireIngressBackend }> }>;
    }>;
  },
  { loadBalancer: Loose<{ ingress: List<{ ip: string; hostname: string }> }> }
>;

export type WireIngressClass = WithSpec<{ controller: string }>;

export type WireBackendRef = Loose<{
  group: string;
  kind: string;
  namespace: string;
  name: string;
  port: number;
}>;

export type WireParentRef = Extend<WireBackendRef, { sectionName: string }>;
export type WireObservedCondition = Extend<WireExplainedCondition, { observedGeneration: number }>;
type WireCallingFilter = Loose<{ backendRef: WireBackendRef }>;
export type WireFilter = Loose<{ requestMirror: WireCallingFilter; externalAuth: WireCallingFilter }>;

export type WireRouteMatch = Loose<{
  path: Loose<{ type: string; value: string }>;
  /** A string in an HTTPRoute, and a mapping in a GRPCRoute. */
  method: unknown;
  headers: readonly NameRef[];
  queryParams: readonly NameRef[];
}>;

export type WireRoute = WithStatus<
  {
    parentRefs: readonly WireParentRef[];
    useDefaultGateways: string;
    hostnames: readonly string[];
    rules: List<{
      matches: readonly WireRouteMatch[];
      backendRefs: readonly Extend<WireBackendRef, { filters: readonly WireFilter[] }>[];
      filters: readonly WireFilter[];
    }>;
  },
  { parents: List<{ parentRef: WireParentRef; conditions: readonly WireObservedCondition[] }> }
>;

export type WireGateway = WithStatus<
  {
    listeners: List<{
      name: string;
      port: number;
      protocol: string;
      hostname: string;
      allowedRoutes: Loose<{
        kinds: List<{ kind: string }>;
        namespaces: Loose<{ from: string; selector: WireLabelSelector }>;
      }>;
    }>;
  },
  {
    conditions: readonly WireObservedCondition[];
    listeners: List<{ name: string; conditions: readonly WireObservedCondition[] }>;
  }
>;

export type WireGrant = WithSpec<{
  from: List<{ group: string; kind: string; namespace: string }>;
  to: List<{ group: string; kind: string; name: string }>;
}>;

export type WireServiceRef = Loose<{ namespace: string; name: string; port: number }>;
export type WireClientConfig = Loose<{ service: WireServiceRef }>;

export type WireWebhook = Loose<{
  name: string;
  failurePolicy: string;
  clientConfig: WireClientConfig;
  rules: List<{ operations: readonly string[]; resources: readonly string[] }>;
}>;

export type WireWebhooks = Extend<WireFullObject, { webhooks: readonly WireWebhook[] }>;

export type WireDefinition = WithSpec<{
  conversion: Loose<{ strategy: string; webhook: Loose<{ clientConfig: WireClientConfig }> }>;
}>;

export type WireApiService = WithStatus<
  { group: string; version: string; service: WireServiceRef },
  { conditions: readonly WireExplainedCondition[] }
>;

export type WireMonitor = WithSpec<{
  selector: WireLabelSelector;
  namespaceSelector: Loose<{ any: boolean; matchNames: readonly string[] }>;
  endpoints: List<{ port: string; targetPort: number | string }>;
}>;
