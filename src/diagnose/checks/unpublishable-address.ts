import { isPublishable } from '../../model/ip.ts';
import { addressesOf, ipsOfAddress } from '../../model/published.ts';
import { type Check, warned } from '../check.ts';
import { some, titleOf } from '../finding.ts';

export const unpublishableAddress: Check = {
  code: 'unpublishable-address',
  *find(subject) {
    yield* warned(
      subject,
      'UnpublishableAddress',
      'warning',
      'Check what the network plugin assigns, or what the name resolves to.',
    );
    for (const object of subject.publication.objects) {
      const refused = addressesOf(object)
        .flatMap(ipsOfAddress)
        .filter((ip) => !isPublishable(ip));
      if (refused.length === 0) continue;
      yield {
        severity: 'error',
        message: `${titleOf(object)} lists ${some(refused)}. The API refuses a loopback, link-local or unspecified address.`,
        fix: 'Give an address that other hosts can reach.',
        culprits: [object],
      };
    }
  },
};
