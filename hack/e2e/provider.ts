import { writeFileSync } from 'node:fs';
import { succeed } from '../lab/process.ts';

export const IMAGE = 'localhost/endpointer:e2e';

/** A running cluster with IMAGE loaded. It is deleted when this process exits. */
export interface Provider {
  kubeconfig: string;
  /** What `setControllers` acts on: `docker:CONTAINER` or `file:PATH`. */
  controllersHandle: string;
  collectLogs(folder: string): Promise<unknown>;
}

const KUBEADM_CONTROLLERS = '*,bootstrapsigner,tokencleaner';

export const controllers = (stock: boolean) =>
  stock ? KUBEADM_CONTROLLERS : `${KUBEADM_CONTROLLERS},-endpoints-controller,-endpointslice-controller`;

/** Changes kube-controller-manager's flag, which restarts it. This is all that the suite does differently by provider. */
export async function setControllers(handle: string, stock: boolean) {
  const [, kind, target] = /^(\w+):(.*)$/.exec(handle)!;
  if (kind === 'file') return writeFileSync(target, controllers(stock));
  const edit = `s/--controllers=.*/--controllers=${controllers(stock)}/`;
  await succeed('docker', [
    'exec',
    target,
    'sed',
    '-i',
    edit,
    '/etc/kubernetes/manifests/kube-controller-manager.yaml',
  ]);
}
