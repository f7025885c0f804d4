import { program } from '../../hack/programs.ts';

/** Once, before the test files start and would race to do it. */
export async function setup() {
  const names = [
    'etcd',
    'kube-apiserver',
    'kube-controller-manager',
    'kubectl',
    'helm',
    'helm3',
    'actionlint',
  ] as const;
  for (const name of names) await program(name);
}
