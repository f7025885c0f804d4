// Objects along a request's path, valid for the API server.

export const HTTP = [{ name: 'http', containerPort: 8080 }];

export const asList = (items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

export const object = (apiVersion, kind, namespace, name, fields) => ({
  apiVersion,
  kind,
  ...fields,
  metadata: { namespace, name, ...fields?.metadata },
});

/** Its rollouts drop no request, unless `container` says otherwise. */
export function workload(
  name,
  labels,
  { kind = 'Deployment', namespace = 'ns', ports = HTTP, container, pod, metadata, ...spec } = {},
) {
  const careful = {
    readinessProbe: { exec: { command: ['true'] } },
    lifecycle: { preStop: { exec: { command: ['sleep', '5'] } } },
  };
  const containers = [{ name: 'app', image: 'app', ports, ...careful, ...container }];
  return object(kind === 'Job' ? 'batch/v1' : 'apps/v1', kind, namespace, name, {
    metadata,
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers, ...pod } },
      ...spec,
    },
  });
}

export function ingress(namespace, name, service, port = 80, { metadata, status, ...spec } = {}) {
  const backend = {
    service: { name: service, port: typeof port === 'number' ? { number: port } : { name: port } },
  };
  const rules = [{ host: 'shop.test', http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }];
  return object('networking.k8s.io/v1', 'Ingress', namespace, name, {
    metadata,
    spec: { rules, ...spec },
    status,
  });
}

export const ingressClass = (name, controller = 'shop.test/edge', metadata = {}) =>
  object('networking.k8s.io/v1', 'IngressClass', undefined, name, { metadata, spec: { controller } });

/** Its parent is Gateway `edge` of its own namespace, unless `parentRefs` says otherwise. */
export const route = (namespace, name, backend, { kind = 'HTTPRoute', metadata, status, ...spec } = {}) =>
  object('gateway.networking.k8s.io/v1', kind, namespace, name, {
    metadata,
    spec: { parentRefs: [{ name: 'edge' }], rules: [{ backendRefs: [{ port: 80, ...backend }] }], ...spec },
    status,
  });

export const gateway = (namespace, listener, fields) =>
  object('gateway.networking.k8s.io/v1', 'Gateway', namespace, 'edge', {
    spec: {
      gatewayClassName: 'edge',
      listeners: [{ name: 'http', port: 80, protocol: 'HTTP', ...listener }],
    },
    ...fields,
  });

export const grant = (namespace, from) =>
  object('gateway.networking.k8s.io/v1beta1', 'ReferenceGrant', namespace, 'routes', {
    spec: {
      from: [{ group: 'gateway.networking.k8s.io', kind: 'HTTPRoute', namespace: from }],
      to: [{ group: '', kind: 'Service' }],
    },
  });

/** Its rule matches a resource that does not exist, so it blocks no test. */
export function webhook(name, service, failurePolicy = 'Fail') {
  const rules = [
    { apiGroups: ['shop.test'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['carts'] },
  ];
  const fields = { name: 'check.shop.test', admissionReviewVersions: ['v1'], sideEffects: 'None' };
  return object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', undefined, name, {
    webhooks: [{ ...fields, rules, failurePolicy, clientConfig: { service } }],
  });
}

export const apiService = (group, service) =>
  object('apiregistration.k8s.io/v1', 'APIService', undefined, `v1.${group}`, {
    spec: {
      group,
      version: 'v1',
      service,
      groupPriorityMinimum: 1,
      versionPriority: 1,
      insecureSkipTLSVerify: true,
    },
  });

export function definition(group, kind, version, conversion) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', undefined, `${plural}.${group}`, {
    metadata: { annotations: { 'api-approved.kubernetes.io': 'unapproved, for a test' } },
    spec: {
      group,
      names: { kind, plural },
      scope: 'Namespaced',
      versions: [{ name: version, served: true, storage: true, schema }],
      conversion: conversion && {
        strategy: 'Webhook',
        webhook: { conversionReviewVersions: ['v1'], clientConfig: { service: conversion } },
      },
    },
  });
}

export const monitor = (namespace, name, matchLabels, port, spec) =>
  object('monitoring.coreos.com/v1', 'ServiceMonitor', namespace, name, {
    spec: { selector: { matchLabels }, endpoints: [{ port }], ...spec },
  });

export const policy = (namespace, name, ingress, spec) =>
  object('networking.k8s.io/v1', 'NetworkPolicy', namespace, name, {
    spec: { podSelector: {}, ingress, ...spec },
  });

export const endpoints = (namespace, name, address, port, metadata) =>
  object('v1', 'Endpoints', namespace, name, {
    metadata,
    subsets: [{ addresses: [address], ports: [port] }],
  });

export const ignoring = (codes, manifest) => ({
  ...manifest,
  metadata: {
    ...manifest.metadata,
    annotations: { ...manifest.metadata.annotations, 'endpointer.dev/ignore': codes },
  },
});

/** Each as "severity code". */
export const kindsOf = (findings) => findings.map(({ severity, code }) => `${severity} ${code}`);
