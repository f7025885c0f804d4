import { RoutingKey } from '../../model/keys.ts';
import { keyOf } from '../../model/objects.ts';
import { borrow, borrowAsRecorded } from '../borrowing/borrow.ts';
import { formatLender, parseLender } from '../borrowing/lender-name.ts';
import type { Source } from '../phases.ts';

const MAX_SERVICES = 16;
const key = RoutingKey.services;

/** Publishes what is published for other Services, whoever manages them. */
export const services: Source = {
  key,
  onlyAdds: true,
  parse(value, _settings, namespace) {
    const entries = value.split(',');
    if (entries.length > MAX_SERVICES)
      throw new Error(`it has ${entries.length} entries; the limit is ${MAX_SERVICES}`);
    const named = entries.map((entry) => parseLender(entry, namespace));
    const lenders = [...new Map(named.map((lender) => [keyOf(lender), lender])).values()];
    const names = lenders.map((lender) => formatLender(lender, namespace));
    return {
      description: `publishes the backends of Service${names.length > 1 ? 's' : ''} ${names.join(', ')}`,
      lenders,
      backends: (context) => borrow({ key, lenders, tier: 0 }, context),
    };
  },
  whileInvalid: {
    description: 'unusable list of Services: keeps their backends that are published',
    backends: (context) =>
      borrowAsRecorded(key, 0, context).map((backend) => ({ ...backend, presumed: true })),
  },
};
