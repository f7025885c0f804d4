import { type Check, warned } from '../check.ts';

export const severalPrimaries: Check = {
  code: 'several-primaries',
  explainsOutage: true,
  trustsProbes: true,
  find: (subject) =>
    warned(
      subject,
      'SeveralPrimaries',
      'warning',
      'Make all but one of them replicas. Until then, whoever reaches the other directly writes data that will be lost.',
    ),
};
