import { expect } from 'vitest';
import { IMAGE, setControllers } from '../../hack/e2e/provider.ts';
import { service } from '../../hack/lab/objects.ts';
import { eventually, Process, sleep, succeed } from '../../hack/lab/process.ts';
import { program } from '../../hack/programs.ts';
import { cli } from '../support/cli.ts';

const { E2E_KUBECONFIG: kubeconfig, E2E_CONTROLLERS: controllersHandle } = process.env;
if (!kubeconfig) throw new Error('Run this suite with `npm run e2e`, which makes its cluster.');
const [KUBECTL, HELM] = [await program('kubectl'), await program('helm')];
const KUBECONFIG = `--kubeconfig=${kubeconfig}`;

export const SYSTEM = '--namespace=endpointer';
export const kubectl = (...args) => succeed(KUBECTL, [KUBECONFIG, ...args]);
export const get = async (...args) => JSON.parse(await kubectl('get', ...args, '--output=json'));
export const apply = (...items) =>
  succeed(KUBECTL, [KUBECONFIG, 'apply', '-f', '-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  });
export const helm = (...args) => succeed(HELM, [KUBECONFIG, SYSTEM, ...args]);
export const endpointer = (...args) => cli([...args, KUBECONFIG]);
export const rolledOut = (name, ...args) =>
  kubectl('rollout', 'status', `deployment/${name}`, '--timeout=3m', ...args);

export async function install(...values) {
  const [repository, tag] = IMAGE.split(':');
  const settings = [`image.repository=${repository}`, `image.tag=${tag}`, ...values].map(
    (value) => `--set=${value}`,
  );
  await helm('upgrade', '--install', 'endpointer', 'charts/endpointer', ...settings);
  await rolledOut('endpointer', SYSTEM);
  await eventually(
    async () => (await get('pods', SYSTEM)).items.every(({ metadata }) => !metadata.deletionTimestamp),
    60_000,
  );
  // A leader that loses its rights in an upgrade cannot release the Lease, which then has to expire.
  if (!values.includes('dryRun=true'))
    await eventually(async () => get('pod', await leaderPod(), SYSTEM), 60_000);
}

export const leaderPod = async () =>
  (await get('lease', 'endpointer', SYSTEM)).spec.holderIdentity.split('_')[0] || 'none';

// The endpointer image has Node.js, so it serves as backend and client too, and no other image is needed.
const SERVER = `let ready = true;
  require('http').createServer(({ url }, response) => {
    if (url === '/toggle') ready = !ready;
    response.writeHead(url === '/ready' && !ready ? 503 : 200).end(require('os').hostname());
  }).listen(8080);
  process.on('SIGTERM', () => process.exit());`;

export function deployment(name, replicas, labels = { app: name }) {
  const container = {
    name: 'app',
    image: IMAGE,
    command: ['node', '-e', SERVER],
    ports: [{ name: 'http', containerPort: 8080 }],
    readinessProbe: {
      httpGet: { path: '/ready', port: 'http' },
      periodSeconds: 1,
      timeoutSeconds: 5,
      failureThreshold: 1,
    },
    // Long enough for a change of leader, and for kube-proxy to follow.
    lifecycle: { preStop: { exec: { command: ['sleep', '10'] } } },
  };
  const template = { metadata: { labels: { ...labels, name } }, spec: { containers: [container] } };
  const strategy = { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { replicas, strategy, selector: { matchLabels: { name } }, template },
  };
}

export async function podsOf(selector) {
  return (await get('pods', `--selector=${selector}`)).items.filter(
    ({ metadata }) => !metadata.deletionTimestamp,
  );
}

export const namesOf = async (selector) =>
  (await podsOf(selector)).map(({ metadata }) => metadata.name).sort();

/**
 * A new connection each time, so that kube-proxy chooses anew. It gives the pod's name, or the error. It ends with
 * a reset: a pod's socket in TIME_WAIT can refuse a later connection from the same port through another cluster IP.
 */
const REQUEST = `const request = (url) => new Promise((resolve) => {
  const call = require('http').get(url, { agent: false, timeout: 3000, headers: { connection: 'keep-alive' } }, (reply) =>
    reply.once('data', (name) => (resolve(String(name)), call.socket.resetAndDestroy())));
  call.on('timeout', () => call.destroy(new Error('timeout'))).on('error', (error) => resolve('failed: ' + error.message));
});`;

const inClient = (script) => [
  KUBECONFIG,
  'exec',
  '--stdin',
  'deployment/client',
  '--',
  'node',
  '-e',
  `${REQUEST} (async () => { ${script} })().then((result) => console.log(JSON.stringify(result)))`,
];
export const fromClient = async (script) => JSON.parse(await succeed(KUBECTL, inClient(script)));
const urlOf = async (name) => JSON.stringify(`http://${(await get('service', name)).spec.clusterIP}/`);

export const toggleReadiness = (pod) =>
  fromClient(`return request('http://${pod.status.podIP}:8080/toggle')`);

/** Waits until requests to the cluster IP reach these pods and no other. `failed` stands for any error. */
export async function reaches(name, pods) {
  const script = `return [...new Set(await Promise.all(Array.from({ length: 60 }, () => request(${await urlOf(name)}).then((answer) => answer.split(':')[0]))))].sort()`;
  await eventually(async () => expect(await fromClient(script)).toEqual(pods), 60_000);
}

/** Runs `work` under steady requests, none of which may fail. Returns the pods that answered. */
export async function withoutLoss(name, work) {
  const script = `let on = true; const counts = {}; process.stdin.on('end', () => (on = false)).resume(); console.error('started');
    while (on) { const answer = await request(${await urlOf(name)}); counts[answer] = (counts[answer] ?? 0) + 1; await new Promise((r) => setTimeout(r, 20)); }
    return counts;`;
  const load = new Process(KUBECTL, inClient(script));
  await eventually(() => load.stderr.includes('started'));
  await work();
  load.child.stdin.end();
  await load.exited;
  const counts = JSON.parse(load.stdout);
  expect(Object.entries(counts).filter(([answer]) => answer.startsWith('failed'))).toEqual([]);
  expect(Object.values(counts).reduce((sum, count) => sum + count)).toBeGreaterThan(100);
  return Object.keys(counts);
}

/** Returns once a running kube-controller-manager does, or does not, give a new Service slices. */
export async function setStock(on) {
  await setControllers(controllersHandle, on);
  await eventually(async () => {
    const name = `probe-${Date.now()}`;
    await apply(deployment(name, 0), service('default', name, { spec: { selector: { app: name } } }));
    await eventually(async () => (await get('deployment', name)).status.observedGeneration === 1, 120_000);
    await sleep(3000);
    const { items } = await get('endpointslices', `--selector=kubernetes.io/service-name=${name}`);
    await kubectl('delete', `deployment/${name}`, `service/${name}`);
    // Only stock has its slices' names generated.
    return items.some(({ metadata }) => metadata.generateName) === on;
  }, 240_000);
}
