import { addressesOf } from '../../model/published.ts';
import type { Check } from '../check.ts';
import { some, titleOf } from '../finding.ts';

export const extraAddress: Check = {
  code: 'extra-address',
  *find({ publication }) {
    for (const object of publication.objects) {
      const unused = addressesOf(object).flatMap(({ extraIps = [] }) => extraIps);
      if (unused.length === 0) continue;
      yield {
        severity: 'warning',
        message: `${titleOf(object)} gives an endpoint several addresses. kube-proxy uses only the first, so ${some(unused)} gets no traffic.`,
        fix: 'Give each address an entry of its own in the list of endpoints.',
        culprits: [object],
      };
    }
  },
};
