import { type Check, warned } from '../check.ts';

export const backendsUnreachable: Check = {
  code: 'backends-unreachable',
  explainsOutage: true,
  trustsProbes: true,
  find: (subject) =>
    warned(
      subject,
      'BackendsUnreachable',
      'warning',
      "Check the port and probe-options, and that no NetworkPolicy or firewall keeps endpointer's pods out. Until then, a failure may go unnoticed.",
    ),
};
