import { KUBE_PROXY, proxyDaemonSet } from '../../inventory/path/kube-proxy.ts';
import type { ClusterCheck } from '../check.ts';
import { some } from '../finding.ts';

const EFFECT = 'The rules that forward cluster IPs are missing or no longer updated.';
const FIX = `See why: kubectl describe daemonset ${KUBE_PROXY.name} -n ${KUBE_PROXY.namespace}`;

export const proxyDown: ClusterCheck = {
  code: 'proxy-down',
  subjectIn: () => KUBE_PROXY,
  *find({ inventory, client }) {
    const down = [...(client?.proxies ?? [])].flatMap(([node, state]) =>
      state.is === 'down' ? `On the client's Node ${node}, kube-proxy is down: ${state.why}.` : [],
    );
    if (down.length > 0) yield { severity: 'error', message: `${some(down, 3, ' ')} ${EFFECT}`, fix: FIX };
    else if (!client?.proxies.size && proxyDaemonSet(inventory)?.nodes?.ready === 0)
      yield { severity: 'error', message: `kube-proxy is not ready on any Node. ${EFFECT}`, fix: FIX };
  },
};
