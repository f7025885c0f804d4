import { servesPort } from '../../plan/ports.ts';
import { formatPort, listedAddresses } from '../../plan/rows.ts';
import type { Check } from '../check.ts';
import { some, titleOf } from '../finding.ts';

export const portNameMismatch: Check = {
  code: 'port-name-mismatch',
  explainsOutage: true,
  *find({ service, assessment, publication }) {
    const listed = assessment.action === 'manage' ? [] : publication.objects.flatMap(listedAddresses);
    if (listed.length === 0) return;
    const culprits = [...new Set(listed.map(({ object }) => object))];
    const present = some(
      listed.flatMap(({ ports }) => ports.map(formatPort)),
      12,
    );
    for (const port of service.ports) {
      if (listed.some((entry) => servesPort(entry, port))) continue;
      const wanted = port.name ? `named "${port.name}"` : 'without a name';
      yield {
        severity: 'error',
        message: `${some(culprits.map(titleOf))} has no ${port.protocol} port ${wanted}, so port ${port.port} leads nowhere. It has: ${present || 'no ports'}.`,
        fix: 'Give the port the same name and protocol in both. They are matched by those, not by number.',
        culprits,
      };
    }
  },
};
