import type { Check } from '../check.ts';
import { some } from '../finding.ts';

export const headlessPortMismatch: Check = {
  code: 'headless-port-mismatch',
  *find({ service, live }) {
    if (service.clusterIP !== 'None') return;
    const resolved = [...new Set(live.map(({ backend }) => backend.ports))].flatMap(({ ports }) => ports);
    for (const { name, port } of service.ports) {
      const others = resolved.filter((one) => one.name === name && one.port !== port);
      if (others.length === 0) continue;
      const actual = some(others.map((one) => String(one.port)));
      yield {
        severity: 'note',
        message: `The Service is headless, so nothing maps port ${port} to ${actual}: clients connect straight to the pods.`,
        fix: `Have clients use port ${actual}.`,
      };
    }
  },
};
