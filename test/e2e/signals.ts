// Signals to the leader's process, sent from its Node as the kernel's out-of-memory killer would.
import { succeed } from '../../hack/lab/process.ts';
import { leader } from './cluster.ts';

/** Returns the leader's pod, and a function that signals its present container. */
export async function leaderInReach() {
  const pod = await leader();
  const id = pod.status.containerStatuses[0].containerID.replace('containerd://', '');
  const kill = ['ctr', '--namespace=k8s.io', 'tasks', 'kill'];
  return {
    pod,
    signal: (name) => succeed('docker', ['exec', pod.spec.nodeName, ...kill, `--signal=${name}`, id]),
  };
}
