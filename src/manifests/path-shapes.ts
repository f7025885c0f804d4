// The expected types of the fields that `explain` reads in Ingresses, routes and the other kinds on a request's path.
import * as z from 'zod/mini';
import type {
  WireApiService,
  WireBackendRef,
  WireDefinition,
  WireGateway,
  WireGrant,
  WireIngress,
  WireIngressBackend,
  WireIngressClass,
  WireMonitor,
  WireRoute,
  WireServiceRef,
  WireWebhooks,
} from '../inventory/model/wire-callers.ts';
import type { WireEvent, WireNetworkPolicy } from '../inventory/model/wire-details.ts';
import type { WireFullObject } from '../model/wire.ts';
import {
  count,
  explainedCondition,
  flag,
  metadata,
  type Outline,
  portNumber,
  portOrName,
  protocol,
  rendered,
  selector,
  type Shape,
  shapeOf,
  text,
} from './shape.ts';

const backend: Outline<WireIngressBackend> = {
  service: { name: rendered, port: { name: rendered, number: portNumber } },
  serviceName: rendered,
  servicePort: portOrName,
};
const service: Outline<WireServiceRef> = { namespace: rendered, name: rendered, port: portNumber };
const backendRef: Outline<WireBackendRef> = { ...service, group: text, kind: text };

const parentRef = { ...backendRef, sectionName: text };
const filters = [{ requestMirror: { backendRef }, externalAuth: { backendRef } }] as const;
const generational = { ...metadata, generation: count };
const conditions = [{ ...explainedCondition, observedGeneration: count }] as const;

const ROUTE = shapeOf<WireRoute>({
  metadata: generational,
  spec: {
    parentRefs: [parentRef],
    useDefaultGateways: text,
    hostnames: [text],
    rules: [
      {
        matches: [
          {
            path: { type: text, value: text },
            method: z.unknown(),
            headers: [{ name: text }],
            queryParams: [{ name: text }],
          },
        ],
        backendRefs: [{ ...backendRef, filters }],
        filters,
      },
    ],
  },
  status: { parents: [{ parentRef, conditions }] },
});

const GATEWAY = shapeOf<WireGateway>({
  metadata: generational,
  spec: {
    listeners: [
      {
        name: text,
        port: portNumber,
        protocol: text,
        hostname: text,
        allowedRoutes: { kinds: [{ kind: text }], namespaces: { from: text, selector } },
      },
    ],
  },
  status: { conditions, listeners: [{ name: text, conditions }] },
});

const WEBHOOKS = shapeOf<WireWebhooks>({
  metadata,
  webhooks: [
    {
      name: text,
      failurePolicy: text,
      clientConfig: { service },
      rules: [{ operations: [text], resources: [text] }],
    },
  ],
});

const policyPeers = [
  { podSelector: selector, namespaceSelector: selector, ipBlock: { cidr: text, except: [text] } },
] as const;
const policyPorts = [{ port: portOrName, endPort: portNumber, protocol }] as const;

export const PATH_SHAPES: Readonly<Record<string, Shape>> = {
  Ingress: shapeOf<WireIngress>({
    metadata: generational,
    spec: {
      ingressClassName: text,
      defaultBackend: backend,
      backend,
      rules: [{ host: text, http: { paths: [{ path: text, pathType: text, backend }] } }],
    },
    status: { loadBalancer: { ingress: [{ ip: text, hostname: text }] } },
  }),
  IngressClass: shapeOf<WireIngressClass>({ metadata, spec: { controller: text } }),
  Namespace: shapeOf<WireFullObject>({ metadata }),
  Gateway: GATEWAY,
  HTTPRoute: ROUTE,
  GRPCRoute: ROUTE,
  TLSRoute: ROUTE,
  TCPRoute: ROUTE,
  UDPRoute: ROUTE,
  ReferenceGrant: shapeOf<WireGrant>({
    metadata,
    spec: {
      from: [{ group: text, kind: text, namespace: text }],
      to: [{ group: text, kind: text, name: text }],
    },
  }),
  MutatingWebhookConfiguration: WEBHOOKS,
  ValidatingWebhookConfiguration: WEBHOOKS,
  CustomResourceDefinition: shapeOf<WireDefinition>({
    metadata,
    spec: { conversion: { strategy: text, webhook: { clientConfig: { service } } } },
  }),
  APIService: shapeOf<WireApiService>({
    metadata: generational,
    spec: { group: text, version: text, service },
    status: { conditions: [explainedCondition] },
  }),
  ServiceMonitor: shapeOf<WireMonitor>({
    metadata,
    spec: {
      selector,
      namespaceSelector: { any: flag, matchNames: [text] },
      endpoints: [{ port: text, targetPort: portOrName }],
    },
  }),
  NetworkPolicy: shapeOf<WireNetworkPolicy>({
    metadata,
    spec: {
      podSelector: selector,
      policyTypes: [text],
      ingress: [{ from: policyPeers, ports: policyPorts }],
      egress: [{ to: policyPeers, ports: policyPorts }],
    },
  }),
  Event: shapeOf<WireEvent>({
    metadata,
    type: text,
    reason: text,
    message: text,
    involvedObject: { kind: text, name: text, uid: text },
    lastTimestamp: text,
    eventTime: text,
    count,
    source: { component: text },
    series: { count, lastObservedTime: text },
  }),
};
