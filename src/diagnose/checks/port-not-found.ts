import { servesPort } from '../../plan/ports.ts';
import { type Check, declaredPorts, isTransient, ownersOf, podNames } from '../check.ts';
import { some, titleOf } from '../finding.ts';
import { callerTitle, isCallTo } from '../links.ts';
import { misnamesPort, strangersIn } from './selects-unrelated.ts';

export const portNotFound: Check = {
  code: 'port-not-found',
  explainsOutage: true,
  *find(subject) {
    const { service, live, callers } = subject;
    // Pods that are caught by mistake have findings of their own, and must not be given the port.
    const strangers = new Set(strangersIn(subject));
    const lasting = live.filter((verdict) => !isTransient(verdict) && !strangers.has(verdict));
    const pods = lasting.length > 0 ? lasting : live;
    const ready = pods.filter(({ state }) => state === 'ready');
    const isMisnamed = misnamesPort(pods);
    for (const port of service.ports) {
      const lacking = pods.filter(({ backend }) => !servesPort(backend.ports, port));
      if (lacking.length === 0) continue;
      const isTotal = lacking.length === pods.length;
      const isDead = ready.length > 0 && !ready.some(({ backend }) => servesPort(backend.ports, port));
      const users = callers.filter(({ call }) => isCallTo(call, port));
      // Charts often list a port that pods have only with some feature on.
      const isOptional =
        isTotal && users.length === 0 && pods.some(({ backend }) => backend.ports.ports.length > 0);
      // Named ports are how one Service sends each port to another workload.
      const serving = new Set(
        ownersOf(pods.filter(({ backend }) => servesPort(backend.ports, port))).map(titleOf),
      );
      const isDivided = lacking.every(
        (one) => one.pod.controller && !serving.has(titleOf(one.owner)) && !isMisnamed(one),
      );
      const lesser = isDivided && !isOptional ? 'note' : 'warning';
      const who = isTotal
        ? 'No pod has'
        : `${lacking.length} of ${pods.length} pods (${podNames(lacking)}) lack`;
      const rest = isDead && !isTotal ? ' None of the others gets traffic.' : '';
      const called = users.length > 0 ? ` ${some(users.map(callerTitle))} calls it.` : '';
      const culprits = ownersOf(lacking);
      const addition =
        lasting.length > 0 ? `, or add that port to ${some(culprits.map(titleOf), 3, ' and ')}` : '';
      yield {
        severity: (isTotal || isDead) && !isOptional ? 'error' : lesser,
        message: `${who} a ${port.protocol} port named "${port.targetPort}". They have: ${declaredPorts(lacking)}.${rest}${called}`,
        fix: `Correct the targetPort of port ${port.port}${addition}.`,
        culprits,
      };
    }
  },
};
