import type { Json } from '../lab/client.ts';
import { addresses, node, service } from '../lab/objects.ts';
import { range } from '../lab/process.ts';

export interface Shape {
  name: string;
  pods: number;
  services: number;
  namespaces: number;
}

export const SHAPES: Shape[] = [
  { name: 'dense', pods: 10_000, services: 1_000, namespaces: 1 },
  { name: 'spread', pods: 10_000, services: 1_000, namespaces: 100 },
  { name: 'giant', pods: 5_000, services: 1, namespaces: 1 },
];

export const NODES = 100;
const START = '2026-01-01T00:00:00Z';

export function podId(shape: Shape, index: number) {
  const app = index % shape.services;
  return {
    namespace: `bench-${app % shape.namespaces}`,
    name: `app-${app}-6d9f7c5b48-${index.toString(36).padStart(5, '0')}`,
  };
}

export function conditions(ready: boolean, at = START) {
  const status = (type: string) => (ready || !type.endsWith('Ready') ? 'True' : 'False');
  const types = ['PodReadyToStartContainers', 'Initialized', 'Ready', 'ContainersReady', 'PodScheduled'];
  return types.map((type) => ({
    type,
    status: status(type),
    lastTransitionTime: type.endsWith('Ready') ? at : START,
  }));
}

/** About 7 KB of JSON as the API server returns it: two containers, env, probes, volumes and a full status. */
export function benchPod(shape: Shape, index: number, nodes = NODES): Json {
  const app = `app-${index % shape.services}`;
  const digest = (index * 2654435761).toString(16).padStart(16, '0').repeat(4);
  const container = (name: string, port: string, containerPort: number) => ({
    name,
    image: `example.test/${name}:1.24.3`,
    ports: [{ name: port, containerPort }],
    env: range(4).map((n) => ({ name: `SETTING_${n}`, value: `value-${n}-of-${app}` })),
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
    readinessProbe: { httpGet: { path: '/ready', port: containerPort } },
    livenessProbe: { httpGet: { path: '/live', port: containerPort } },
    volumeMounts: [
      { name: 'config', mountPath: '/etc/app' },
      { name: 'scratch', mountPath: '/tmp' },
    ],
  });
  const containers = [container('app', 'http', 8080), container('proxy', 'metrics', 9090)];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      ...podId(shape, index),
      labels: { app, tier: 'backend', version: 'v1', 'pod-template-hash': '6d9f7c5b48' },
      annotations: { 'prometheus.io/scrape': 'true', 'prometheus.io/port': '9090' },
    },
    spec: {
      nodeName: `node-${Math.floor(index / 7) % nodes}`,
      containers,
      volumes: [
        { name: 'config', configMap: { name: app } },
        { name: 'scratch', emptyDir: {} },
      ],
    },
    status: {
      phase: 'Running',
      ...addresses(`10.${100 + (index >> 16)}.${(index >> 8) & 255}.${index & 255}`),
      hostIP: '10.0.0.1',
      startTime: START,
      conditions: conditions(true),
      containerStatuses: containers.map(({ name, image }) => ({
        name,
        image,
        imageID: `example.test/${name}@sha256:${digest}`,
        containerID: `containerd://${digest}`,
        ready: true,
        started: true,
        restartCount: 0,
        state: { running: { startedAt: START } },
      })),
    },
  };
}

export function benchService(shape: Shape, index: number): Json {
  const ports = [
    { name: 'http', port: 80, targetPort: 'http' },
    { name: 'metrics', port: 9090, targetPort: 9090 },
  ];
  return service(`bench-${index % shape.namespaces}`, `app-${index}`, {
    spec: { selector: { app: `app-${index}` }, ports },
  });
}

export const benchNode = (index: number) => node(`node-${index}`, `zone-${index % 3}`, '8');
