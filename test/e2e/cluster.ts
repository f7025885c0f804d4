// The cluster, as its operator sees it.
import { expect } from 'vitest';
import { IMAGE } from '../../hack/e2e/kind.ts';
import { eventually, succeed } from '../../hack/lab/process.ts';
import { program } from '../../hack/programs.ts';
import { cli } from '../support/cli.ts';

export const kubeconfig = process.env.E2E_KUBECONFIG;
if (!kubeconfig) throw new Error('Run this suite with `npm run e2e`, which makes its cluster.');
export const [KUBECTL, HELM] = [await program('kubectl'), await program('helm')];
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
export const rolledOut = (workload, ...args) =>
  kubectl('rollout', 'status', workload, '--timeout=4m', ...args);

/** kind names a Node after its container. */
export const [CONTROL_PLANE] = (
  await get('nodes', '--selector=node-role.kubernetes.io/control-plane')
).items.map(({ metadata }) => metadata.name);

/** kind waits for the control plane alone, and pods spread only over the workers that are open by then. */
export const workersAreOpen = () =>
  eventually(async () => {
    const { items } = await get('nodes', '--selector=!node-role.kubernetes.io/control-plane');
    expect(items.map(({ spec }) => spec.taints ?? [])).toEqual([[], []]);
  }, 120_000);

export async function podsOf(selector, ...args) {
  const { items } = await get('pods', `--selector=${selector}`, ...args);
  return items.filter(({ metadata }) => !metadata.deletionTimestamp);
}

export const names = (objects) => objects.map(({ metadata }) => metadata.name).sort();
export const namesOf = async (selector) => names(await podsOf(selector));
export const replicas = () => podsOf('app.kubernetes.io/name=endpointer', SYSTEM);
export const slicesOf = async (name, ...args) =>
  (await get('endpointslices', `--selector=kubernetes.io/service-name=${name}`, ...args)).items;

export async function scale(name, count) {
  await kubectl('scale', `deployment/${name}`, `--replicas=${count}`);
  await rolledOut(`deployment/${name}`);
}

export const leaseHolder = async () => (await get('lease', 'endpointer', SYSTEM)).spec.holderIdentity ?? '';

/** Waits for a leader whose pod is there. */
export const leader = () =>
  eventually(async () => get('pod', (await leaseHolder()).split('_')[0] || 'none', SYSTEM), 60_000);

export async function oldReplicasAreGone() {
  await rolledOut('deployment/endpointer', SYSTEM);
  await eventually(
    async () => (await get('pods', SYSTEM)).items.length === (await replicas()).length,
    60_000,
  );
}

export async function install(...values) {
  const [repository, tag] = IMAGE.split(':');
  const settings = [`image.repository=${repository}`, `image.tag=${tag}`, ...values];
  await helm('upgrade', '--install', 'endpointer', 'charts/endpointer', `--set=${settings}`);
  await oldReplicasAreGone();
  await leader();
}

export const noDrift = () =>
  eventually(async () => expect((await endpointer('diff', '-A')).stdout).toMatch(/ 0 with drift/), 60_000);
