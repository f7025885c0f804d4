import { ControlPlane } from '../../hack/lab/control-plane.ts';
import { createNodes } from '../../hack/lab/history.ts';
import { kubernetesMinor } from '../../hack/programs.ts';

/** A control plane with three Nodes. */
export async function startPlane(apiServerArgs: string[] = []) {
  // These gates are off by default in the first version that has them.
  const gate = { 30: 'ServiceTrafficDistribution', 34: 'HostnameOverride' }[kubernetesMinor()];
  const gates = gate ? [`--feature-gates=${gate}=true`] : [];
  const plane = await ControlPlane.start({ apiServerArgs: [...gates, ...apiServerArgs] });
  await createNodes(plane.kube);
  return plane;
}
