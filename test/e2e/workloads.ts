// The endpointer image has Node.js, so it serves as backend and client too, and no other image is needed.
import { IMAGE } from '../../hack/e2e/kind.ts';

/** It answers with its pod's name, over HTTP and UDP. */
export const SERVER = `let ready = true;
  const name = require('os').hostname();
  require('http').createServer(({ url }, response) => {
    if (url === '/toggle') ready = !ready;
    response.writeHead(url === '/ready' && !ready ? 503 : 200).end(name);
  }).listen(8080);
  const udp = require('dgram').createSocket('udp4', (_, { port, address }) => udp.send(name, port, address));
  udp.bind(8080);
  process.on('SIGTERM', () => process.exit());`;

function workload(kind, name, labels, podSpec, spec) {
  const template = { metadata: { labels: { ...labels, name } }, spec: podSpec };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name },
    spec: { selector: { matchLabels: { name } }, template, ...spec },
  };
}

/** Its pods are spread over the workers. */
export function backends(name, replicas, labels = { app: name }) {
  const container = {
    name: 'app',
    image: IMAGE,
    command: ['node', '-e', SERVER],
    ports: [{ name: 'http', containerPort: 8080 }],
    readinessProbe: {
      httpGet: { path: '/ready', port: 'http' },
      periodSeconds: 1,
      timeoutSeconds: 10,
      failureThreshold: 1,
    },
    // Long enough for a change of leader, and for kube-proxy to follow.
    lifecycle: { preStop: { exec: { command: ['sleep', '15'] } } },
  };
  const spread = {
    maxSkew: 1,
    topologyKey: 'kubernetes.io/hostname',
    whenUnsatisfiable: 'DoNotSchedule',
    nodeTaintsPolicy: 'Honor',
    labelSelector: { matchLabels: { name } },
  };
  const podSpec = { containers: [container], topologySpreadConstraints: [spread] };
  const strategy = { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };
  return workload('Deployment', name, labels, podSpec, { replicas, strategy });
}

/** One on each Node. */
export const CLIENTS = workload(
  'DaemonSet',
  'client',
  {},
  {
    containers: [{ name: 'idle', image: IMAGE, command: ['sleep', 'infinity'] }],
    tolerations: [{ operator: 'Exists' }],
  },
);
