// Whether kube-proxy runs on a Node, as far as its pods and its DaemonSet show.
import { type Selector, selectorFromPairs } from '../../model/selector.ts';
import type { Inventory } from '../inventory.ts';
import type { PodDetail } from '../model/details.ts';
import type { Workload } from '../model/workload.ts';
import { SYSTEM_NAMESPACE } from './cluster-dns.ts';

export const KUBE_PROXY = { kind: 'DaemonSet', namespace: SYSTEM_NAMESPACE, name: 'kube-proxy' };

/** kubeadm, EKS and kOps set the first label. GKE, AKS and RKE2 set the second. */
export const PROXY_SELECTORS: readonly Selector[] = ['k8s-app', 'component'].map((key) =>
  selectorFromPairs({ [key]: 'kube-proxy' }),
);

/** Nodes with one of these labels forward Services without a kube-proxy pod, even where the other Nodes have one. */
const OWN_PROXY_LABELS = [
  ['kubernetes.io/os', 'windows'],
  ['eks.amazonaws.com/compute-type', 'fargate'],
  ['eks.amazonaws.com/compute-type', 'auto'],
  ['type', 'virtual-kubelet'],
] as const;

export type ProxyState =
  | { readonly is: 'ready' }
  | { readonly is: 'down'; readonly why: string }
  /** No kube-proxy is meant to run there, or its pods could not be seen. */
  | { readonly is: 'absent' };

/** Undefined unless the DaemonSet's status says that some Node should run it. */
export function proxyDaemonSet(inventory: Inventory): Workload | undefined {
  const daemonSet = inventory.workloadsOf(KUBE_PROXY.kind).get(KUBE_PROXY);
  return daemonSet?.nodes?.wanted ? daemonSet : undefined;
}

/** Returns a function that gives the state on the Node with that name. */
export function proxyStates(inventory: Inventory): (nodeName: string) => ProxyState {
  const pods = PROXY_SELECTORS.flatMap((selector) =>
    inventory.cluster.podsMatching(SYSTEM_NAMESPACE, selector),
  );
  const real = pods.filter(({ standIn }) => !standIn);
  // During a rollout a Node can have two pods. A ready one comes last, so that it wins.
  const byNode = new Map<string, PodDetail>(
    real.toSorted((a, b) => Number(a.ready) - Number(b.ready)).map((pod) => [pod.nodeName, pod]),
  );
  const isMeantToRun = real.length > 0 || proxyDaemonSet(inventory)?.nodes?.ready === 0;
  return (nodeName) => {
    const pod = byNode.get(nodeName);
    if (pod)
      return pod.ready
        ? { is: 'ready' }
        : {
            is: 'down',
            why: `its pod ${pod.name} is not ready${pod.whyUnready ? `: ${pod.whyUnready}` : ''}`,
          };
    const labels = inventory.stores.nodes.get({ namespace: '', name: nodeName })?.labels;
    const hasOwnProxy = OWN_PROXY_LABELS.some(([key, value]) => labels?.get(key) === value);
    return isMeantToRun && !hasOwnProxy && inventory.holdsAll('pods', SYSTEM_NAMESPACE)
      ? { is: 'down', why: 'it has no pod there' }
      : { is: 'absent' };
  };
}
