import { servesPort } from '../../plan/ports.ts';
import { type Check, declaredPorts, podNames } from '../check.ts';
import { some } from '../finding.ts';

export const portNotFound: Check = {
  code: 'port-not-found',
  *find({ service, live }) {
    const ready = live.filter(({ state }) => state === 'ready');
    for (const port of service.ports) {
      const lacking = live.filter(({ backend }) => !servesPort(backend.ports, port));
      if (lacking.length === 0) continue;
      const isTotal = lacking.length === live.length;
      const isDead = ready.length > 0 && !ready.some(({ backend }) => servesPort(backend.ports, port));
      const who = isTotal
        ? 'No pod has'
        : `${lacking.length} of ${live.length} pods (${podNames(lacking)}) lack`;
      const rest = isDead && !isTotal ? ' None of the others gets traffic.' : '';
      const owners = some(
        lacking.map(({ owner }) => owner),
        3,
        ' and ',
      );
      yield {
        severity: isTotal || isDead ? 'error' : 'warning',
        message: `${who} a ${port.protocol} port named "${port.targetPort}". They have: ${declaredPorts(lacking)}.${rest}`,
        fix: `Correct the targetPort of port ${port.port}, or add that port to ${owners}.`,
      };
    }
  },
};
