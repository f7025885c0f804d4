import { type Check, warned } from '../check.ts';

export const unpublishableAddress: Check = {
  code: 'unpublishable-address',
  find: (subject) =>
    warned(subject, 'UnpublishableAddress', 'warning', 'Check what the network plugin assigns.'),
};
