// The kinds that refer to Services. The compiler demands each field of their manifest shapes.
import type { Extend, List, Loose, WireFullObject } from '../../model/wire.ts';
import type { WireLabelSelector } from './wire-details.ts';

type WithSpec<Spec> = Extend<WireFullObject, { spec: Loose<Spec> }>;

/** `serviceName` and `servicePort` are the spelling of v1beta1. */
export type WireIngressBackend = Loose<{
  service: Loose<{ name: string; port: Loose<{ name: string; number: number }> }>;
  serviceName: string;
  servicePort: number | string;
}>;

export type WireIngress = WithSpec<{
  defaultBackend: WireIngressBackend;
  backend: WireIngressBackend;
  rules: List<{ host: string; http: Loose<{ paths: List<{ path: string; backend: WireIngressBackend }> }> }>;
}>;

export type WireBackendRef = Loose<{
  group: string;
  kind: string;
  namespace: string;
  name: string;
  port: number;
}>;

export type WireRoute = WithSpec<{
  parentRefs: List<{ kind: string }>;
  hostnames: readonly string[];
  rules: List<{
    backendRefs: readonly WireBackendRef[];
    filters: List<{ requestMirror: Loose<{ backendRef: WireBackendRef }> }>;
  }>;
}>;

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

export type WireApiService = WithSpec<{ group: string; version: string; service: WireServiceRef }>;

export type WireMonitor = WithSpec<{
  selector: WireLabelSelector;
  namespaceSelector: Loose<{ any: boolean; matchNames: readonly string[] }>;
  endpoints: List<{ port: string }>;
}>;
