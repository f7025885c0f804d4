import { ControlPlane } from '../../hack/lab/control-plane.ts';
import { createNodes } from '../../hack/lab/history.ts';
import { kubernetesMinor } from '../../hack/programs.ts';

/** A control plane with three Nodes. */
export async function startPlane(apiServerArgs: string[] = []) {
  // From Kubernetes 1.31 on, this gate is on by default.
  const gates = kubernetesMinor() < 31 ? ['--feature-gates=ServiceTrafficDistribution=true'] : [];
  const plane = await ControlPlane.start({ apiServerArgs: [...gates, ...apiServerArgs] });
  await createNodes(plane.kube);
  return plane;
}
