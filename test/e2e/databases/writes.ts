// A client that writes all the time, from a pod on the control plane.
import { buildSync } from 'esbuild';
import { expect } from 'vitest';
import { eventually, Process, sleep, succeed } from '../../../hack/lab/process.ts';
import {
  CONTROL_PLANE,
  get,
  install,
  kubeconfig,
  KUBECTL,
  podsOf,
  apply,
  kubectl,
  rolledOut,
  workersAreOpen,
} from '../cluster.ts';
import { CLIENTS } from '../workloads.ts';

let inClient;
let runs = 0;

export async function setUpCluster(...values) {
  await workersAreOpen();
  await kubectl('create', 'namespace', 'endpointer');
  await apply(CLIENTS);
  await install(...values);
  await rolledOut('daemonset/client');
  const [{ metadata }] = await podsOf('name=client', `--field-selector=spec.nodeName=${CONTROL_PLANE}`);
  inClient = [`--kubeconfig=${kubeconfig}`, 'exec', '--stdin', metadata.name, '--'];
  const [{ text }] = buildSync({
    entryPoints: ['test/e2e/databases/writer.js'],
    bundle: true,
    platform: 'node',
    write: false,
  }).outputFiles;
  await succeed(KUBECTL, [...inClient, 'sh', '-c', 'cat >/tmp/writer.js'], { input: text });
}

/** Runs `work` while each of these Services gets writes. Returns what came of the writes, by Service. */
export async function underWrites(protocol, services, work) {
  const specs = await Promise.all(services.map(async (name) => (await get('service', name)).spec));
  const targets = specs.map(({ clusterIP, ports }, n) => `${services[n]}=${clusterIP}:${ports[0].port}`);
  const writer = new Process(KUBECTL, [
    ...inClient,
    'node',
    '/tmp/writer.js',
    protocol,
    `run-${runs++}`,
    ...targets,
  ]);
  await eventually(() => expect(writer.stderr).toContain('started'));
  // The random part keeps the event from always falling at the same point of a checker's period.
  await sleep(1000 + Math.random() * 1000);
  await work();
  // This is long enough for the slowest contender to have followed.
  await sleep(5000);
  writer.child.stdin.end();
  expect(await writer.exited, writer.stderr).toBe(0);
  return JSON.parse(writer.stdout);
}
