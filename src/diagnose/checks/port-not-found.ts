import { isCallTo } from '../../inventory/links.ts';
import type { Service, ServicePort } from '../../model/objects.ts';
import { servesPort } from '../../plan/ports.ts';
import { isReady } from '../../plan/verdict.ts';
import {
  type Check,
  declaredPorts,
  isBorrowed,
  isTransient,
  mayGetMorePorts,
  ownersOf,
  podNames,
  type PodVerdict,
} from '../check.ts';
import { callerTitle, type Problem, some, titleOf } from '../finding.ts';
import { misnamesPort, strangersIn } from '../strangers.ts';

export const portNotFound: Check = {
  code: 'port-not-found',
  explainsOutage: true,
  *find(subject) {
    const { service, live, hosts, callers } = subject;
    // Pods that are selected by mistake have findings of their own, and the advice must not be to give them the port.
    const strangers = strangersIn(subject);
    const lasting = live.filter((verdict) => !isTransient(verdict) && !strangers.has(verdict));
    const pods = lasting.length > 0 ? lasting : live;
    for (const port of service.ports) {
      const lent = hosts.filter(({ backend }) => backend.loan);
      if (lent.length > 0 && ![...live, ...lent].some(({ backend }) => servesPort(backend.ports, port))) {
        yield {
          severity:
            hosts.some(isReady) && !callers.some(({ call }) => isCallTo(call, port)) ? 'warning' : 'error',
          message: `None of the named Services publishes a ${port.protocol} port ${port.name ? `named "${port.name}"` : 'without a name'}, so port ${port.port} leads nowhere.`,
          fix: 'Give the port the same name and protocol in both Services.',
        };
      }
      if (!hosts.every(isBorrowed) && typeof port.targetPort === 'string') {
        yield {
          severity: live.some(({ backend }) => servesPort(backend.ports, port)) ? 'warning' : 'error',
          message: `Port ${port.port} has the targetPort "${port.targetPort}", but Nodes and addresses have no named ports.`,
          fix: `Give port ${port.port} a number as its targetPort.`,
        };
      }
      const lacking = pods.filter(({ backend }) => !servesPort(backend.ports, port));
      if (lacking.length === 0) continue;
      const users = callers.filter(({ call }) => isCallTo(call, port));
      const isGuess = mayGetMorePorts(subject);
      const severity = isGuess ? 'note' : severityOf(port, pods, users.length > 0, service);
      const isTotal = lacking.length === pods.length;
      const who = isTotal
        ? 'No pod has'
        : `${lacking.length} of ${pods.length} pods (${podNames(lacking)}) lack`;
      const rest = severity === 'error' && !isTotal ? ' None of the others gets traffic.' : '';
      const called = users.length > 0 ? ` ${some(users.map(callerTitle))} calls it.` : '';
      const culprits = ownersOf(lacking);
      const addition =
        lasting.length > 0 ? `, or add that port to ${some(culprits.map(titleOf), 3, ' and ')}` : '';
      yield {
        severity,
        message: `${who} a ${port.protocol} port named "${port.targetPort}". They have: ${declaredPorts(lacking)}.${rest}${called}`,
        fix: isGuess
          ? 'Nothing, if the operator adds that port. Check again on the cluster.'
          : `Correct the targetPort of port ${port.port}${addition}.`,
        isGuess,
        culprits,
      };
    }
  },
};

function severityOf(
  port: ServicePort,
  pods: readonly PodVerdict[],
  isCalled: boolean,
  { clusterIP }: Service,
): Problem['severity'] {
  const serves = ({ backend }: PodVerdict): boolean => servesPort(backend.ports, port);
  const serving = pods.filter(serves);
  // Charts often list a port that the pods have only when some feature is on.
  if (serving.length === 0) {
    if (isCalled || !pods.some(({ backend }) => backend.ports.ports.length > 0)) return 'error';
    // The clients of a headless Service connect straight to the pods, so only an SRV record is missing.
    return clusterIP === 'None' ? 'note' : 'warning';
  }
  const ready = pods.filter(isReady);
  if (ready.length > 0 && !ready.some(serves)) return 'error';
  // A Service may use named ports on purpose, to send each port to a different workload.
  const servers = new Set(ownersOf(serving).map(titleOf));
  const isMisnamed = misnamesPort(pods);
  const isOfOtherWorkload = (one: PodVerdict): boolean =>
    one.pod.controller !== undefined && !servers.has(titleOf(one.owner)) && !isMisnamed(one);
  return pods.every((one) => serves(one) || isOfOtherWorkload(one)) ? 'note' : 'warning';
}
