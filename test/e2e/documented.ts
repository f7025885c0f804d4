// The steps of the guides, run as they are written.
import { dump, load } from 'js-yaml';
import { expect } from 'vitest';
import { BIN } from '../../hack/lab/endpointer.ts';
import { service } from '../../hack/lab/objects.ts';
import { eventually, run, sleep, succeed } from '../../hack/lab/process.ts';
import { program } from '../../hack/programs.ts';
import { blockWith } from '../support/manual.ts';
import { apply, CONTROL_PLANE, get, HELM, kubeconfig, KUBECTL, kubectl, slicesOf } from './cluster.ts';
import { backends } from './workloads.ts';

const PROGRAMS = Object.entries({
  kubectl: `'${KUBECTL}'`,
  helm: `'${HELM}'`,
  kind: `'${await program('kind')}'`,
  endpointer: `node '${BIN}'`,
})
  .map(([name, command]) => `${name}() { ${command} "$@"; }`)
  .join('\n');

/** Runs commands as a reader of the manual would, in a shell that knows the cluster. */
export const inShell = (script) =>
  run('bash', ['-ec', `${PROGRAMS}\n${script}`], { env: { ...process.env, KUBECONFIG: kubeconfig } });

export async function runAtDesk(text) {
  const { code, stderr } = await inShell(blockWith(text));
  expect(code, stderr).toBe(0);
}

const onControlPlane = (...command) => succeed('docker', ['exec', CONTROL_PLANE, ...command]);

export const runOnControlPlane = (text) => onControlPlane('bash', '-ec', blockWith(text));

/** What a person does in the editor. */
export async function addToKubeadmConfig(text) {
  const target = ['configmap', 'kubeadm-config', '--namespace=kube-system'];
  const config = load((await get(...target)).data.ClusterConfiguration);
  config.controllerManager.extraArgs.push(...load(blockWith(text)).controllerManager.extraArgs);
  await kubectl(
    'patch',
    ...target,
    '--patch',
    JSON.stringify({ data: { ClusterConfiguration: dump(config) } }),
  );
}

export async function upgradeWouldChangeControllers() {
  const { serverVersion } = JSON.parse(await kubectl('version', '--output=json'));
  const version = /^v[\d.]+/.exec(serverVersion.gitVersion)[0];
  return /^[-+].*--controllers=/m.test(await onControlPlane('kubeadm', 'upgrade', 'diff', version));
}

/** Returns once a running kube-controller-manager does, or does not, give a new Service slices. */
export const stockIs = (on) =>
  eventually(async () => {
    const name = `probe-${Date.now()}`;
    await apply(backends(name, 0), service('default', name, { spec: { selector: { app: name } } }));
    await eventually(async () => (await get('deployment', name)).status.observedGeneration === 1, 120_000);
    await sleep(3000);
    const slices = await slicesOf(name);
    await kubectl('delete', `deployment/${name}`, `service/${name}`);
    // Only stock has its slices' names generated.
    return slices.some(({ metadata }) => metadata.generateName) === on;
  }, 240_000);
