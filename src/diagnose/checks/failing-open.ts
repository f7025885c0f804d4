import { hasReason } from '../../plan/verdict.ts';
import { byReason, type Check } from '../check.ts';

export const failingOpen: Check = {
  code: 'failing-open',
  trustsProbes: true,
  *find(subject) {
    const { pods, fallbacks, hosts } = subject;
    const open = [...pods, ...fallbacks, ...hosts].filter((verdict) => hasReason(verdict, 'failing-open'));
    if (open.length === 0) return;
    yield {
      severity: 'warning',
      message: `Backends that are not ready get the traffic. ${byReason(open, subject)}`,
      fix: 'Find what they all depend on. Once one is ready, only ready ones get traffic.',
    };
  },
};
