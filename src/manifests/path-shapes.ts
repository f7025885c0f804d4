// The expected types of the fields that `explain` reads in Ingresses, routes and the other kinds on a request's path.
import type {
  WireApiService,
  WireBackendRef,
  WireDefinition,
  WireGrant,
  WireIngress,
  WireIngressBackend,
  WireMonitor,
  WireRoute,
  WireServiceRef,
  WireWebhooks,
} from '../inventory/model/wire-callers.ts';
import type { WireEvent, WireNetworkPolicy } from '../inventory/model/wire-details.ts';
import {
  count,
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

const ROUTE = shapeOf<WireRoute>({
  metadata,
  spec: {
    parentRefs: [{ kind: text }],
    hostnames: [text],
    rules: [{ backendRefs: [backendRef], filters: [{ requestMirror: { backendRef } }] }],
  },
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

export const PATH_SHAPES: Readonly<Record<string, Shape>> = {
  Ingress: shapeOf<WireIngress>({
    metadata,
    spec: {
      defaultBackend: backend,
      backend,
      rules: [{ host: text, http: { paths: [{ path: text, backend }] } }],
    },
  }),
  HTTPRoute: ROUTE,
  GRPCRoute: ROUTE,
  TLSRoute: ROUTE,
  TCPRoute: ROUTE,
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
  APIService: shapeOf<WireApiService>({ metadata, spec: { group: text, version: text, service } }),
  ServiceMonitor: shapeOf<WireMonitor>({
    metadata,
    spec: { selector, namespaceSelector: { any: flag, matchNames: [text] }, endpoints: [{ port: text }] },
  }),
  NetworkPolicy: shapeOf<WireNetworkPolicy>({
    metadata,
    spec: {
      podSelector: selector,
      policyTypes: [text],
      ingress: [
        {
          from: [{ podSelector: selector, namespaceSelector: selector, ipBlock: { cidr: text } }],
          ports: [{ port: portOrName, endPort: portNumber, protocol }],
        },
      ],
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
