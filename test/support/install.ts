import { program } from '../../hack/programs.ts';

/** Once, before the test files start and would race to do it. */
export async function setup() {
  const names = [
    'etcd',
    'kube-apiserver',
    'kube-controller-manager',
    'kubectl',
    'kubeadm',
    'helm',
    'helm3',
    'kind',
    'actionlint',
  ] as const;
  for (const name of names) await program(name);
}
