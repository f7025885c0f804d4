import { pod, service } from '../../../hack/lab/objects.ts';
import { workload } from '../manifests.ts';

export const web = (options) => service('ns', 'web', options);

export const selecting = (selector) => web({ spec: { selector } });

export const running = (name, options) => pod('ns', name, { ips: ['10.0.0.1'], ...options });

export function slice(manager, podName, fields) {
  const labels = { 'kubernetes.io/service-name': 'web', 'endpointslice.kubernetes.io/managed-by': manager };
  const endpoints = [{ addresses: ['10.0.0.9'], targetRef: podName && { kind: 'Pod', name: podName } }];
  return {
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { namespace: 'ns', name: 'web-x', labels },
    endpoints,
    ...fields,
  };
}

export const app = workload('app', { app: 'web' });

export const alias = (externalName) => web({ spec: { type: 'ExternalName', externalName } });
