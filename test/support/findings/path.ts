import { pod, service } from '../../../hack/lab/objects.ts';
import {
  gateway,
  ingress,
  ingressClass,
  monitor,
  object,
  policy,
  route,
  webhook,
  workload,
} from '../manifests.ts';
import { app, web } from './scene.ts';

export const dumped = (manifest) => ({
  ...manifest,
  metadata: { ...manifest.metadata, uid: manifest.metadata.name },
});

/** Cluster DNS as a dump shows it, with one pod. */
export function clusterDns(ready = true) {
  const labels = { 'k8s-app': 'kube-dns' };
  const ports = [{ name: 'dns', port: 53, protocol: 'UDP' }];
  const endpoints = [
    {
      addresses: ['10.0.5.1'],
      conditions: { ready },
      nodeName: 'node-a',
      targetRef: { kind: 'Pod', name: 'coredns' },
    },
  ];
  return [
    service('kube-system', 'kube-dns', { spec: { selector: labels, ports, clusterIP: '10.96.0.10' } }),
    pod('kube-system', 'coredns', {
      ips: ['10.0.5.1'],
      labels,
      ready,
      ports: [{ name: 'dns', containerPort: 53, protocol: 'UDP' }],
    }),
    object('discovery.k8s.io/v1', 'EndpointSlice', 'kube-system', 'kube-dns-x', {
      metadata: {
        labels: {
          'kubernetes.io/service-name': 'kube-dns',
          'endpointslice.kubernetes.io/managed-by': 'endpointslice-controller.k8s.io',
        },
      },
      addressType: 'IPv4',
      ports,
      endpoints,
    }),
  ].map(dumped);
}

export const proxyDaemonSet = (desiredNumberScheduled, numberReady) =>
  dumped({
    ...workload('kube-proxy', { 'k8s-app': 'kube-proxy' }, { kind: 'DaemonSet', namespace: 'kube-system' }),
    status: { desiredNumberScheduled, numberReady },
  });

const named = (name, namespace = 'edge', pod = {}) =>
  workload(name, { 'app.kubernetes.io/name': name }, { namespace, pod });
const admitting = (...from) => policy('ns', 'only', [{ from }]);
const neighbours = admitting({ podSelector: {} });
const fromNamespace = (key, value) => admitting({ namespaceSelector: { matchLabels: { [key]: value } } });
const behindNginx = [
  web(),
  app,
  ingressClass('edge', 'k8s.io/ingress-nginx'),
  ingress('ns', 'shop', 'web', 80, { ingressClassName: 'edge' }),
];
const hooked = [web(), app, webhook('check', { namespace: 'ns', name: 'web', port: 80 })];
const BLOCKED = 'warning client-blocked';

export const PATH_CASES = [
  [
    'a policy that shuts out the ingress controller',
    [...behindNginx, named('ingress-nginx'), neighbours],
    BLOCKED,
    /Deployment edge\/ingress-nginx, which serves Ingress ns\/shop, cannot reach app-deployment-0:8080/,
  ],
  [
    "an ingress controller's own egress policy",
    [...behindNginx, named('ingress-nginx'), policy('edge', 'out', undefined, { policyTypes: ['Egress'] })],
    BLOCKED,
    /egress by NetworkPolicy edge\/out/,
  ],
  [
    'a policy that admits the ingress controller',
    [...behindNginx, named('ingress-nginx'), fromNamespace('kubernetes.io/metadata.name', 'edge')],
  ],
  ['an ingress controller whose pods are not known', [...behindNginx, neighbours]],
  [
    'an ingress controller in a namespace whose labels are not known',
    [...behindNginx, named('ingress-nginx'), fromNamespace('team', 'edge')],
  ],
  [
    'an ingress controller on the host network',
    [...behindNginx, named('ingress-nginx', 'edge', { hostNetwork: true }), neighbours],
  ],
  [
    'two installations of an ingress controller, of which one is admitted',
    [...behindNginx, named('ingress-nginx'), named('ingress-nginx', 'ns'), neighbours],
  ],
  [
    "a blocked caller beside a network plugin's own policy",
    [
      ...behindNginx,
      named('ingress-nginx'),
      neighbours,
      object('cilium.io/v2', 'CiliumNetworkPolicy', 'ns', 'more'),
    ],
    'note client-blocked',
    /not read: CiliumNetworkPolicy/,
  ],
  [
    "a policy that shuts out a Gateway's pods",
    [
      web(),
      app,
      gateway('ns'),
      route('ns', 'shop', { name: 'web' }),
      workload('edge', { 'gateway.networking.k8s.io/gateway-name': 'edge' }),
      admitting({ podSelector: { matchLabels: { app: 'other' } } }),
    ],
    BLOCKED,
    /Deployment ns\/edge, which serves HTTPRoute/,
  ],
  [
    'a policy that shuts out Prometheus',
    [
      web({ metadata: { labels: { scrape: 'yes' } } }),
      app,
      monitor('ns', 'web', { scrape: 'yes' }, 'http'),
      named('prometheus', 'monitoring'),
      neighbours,
    ],
    BLOCKED,
    /monitoring\/prometheus, which serves ServiceMonitor/,
  ],
  [
    'a webhook that admits only its neighbours',
    [...hooked, neighbours],
    BLOCKED,
    /The API server, which calls it for ValidatingWebhookConfiguration check/,
  ],
  [
    'a webhook that admits a block of addresses',
    [...hooked, admitting({ ipBlock: { cidr: '172.16.0.0/28' } })],
  ],
  [
    "a webhook that admits the API server's agents",
    [...hooked, fromNamespace('kubernetes.io/metadata.name', 'kube-system')],
  ],
  [
    'a webhook that admits anyone on its port',
    [...hooked, policy('ns', 'only', [{ ports: [{ port: 8080 }] }])],
  ],
  [
    'cluster DNS without a ready endpoint',
    clusterDns(false),
    'error cluster-dns-down',
    /kube-system\/kube-dns/,
    ['error no-ready-pods'],
  ],
  ['cluster DNS that works', clusterDns()],
  [
    'kube-proxy ready on no Node',
    [...clusterDns(), proxyDaemonSet(3, 0)],
    'error proxy-down',
    /not ready on any Node/,
  ],
  ['kube-proxy that is meant for no Node', [...clusterDns(), proxyDaemonSet(0, 0)]],
];
