import { RoutingKey } from '../../model/keys.ts';
import type { Backend } from '../backend.ts';
import { type ParsedRule, type Rule, type RuleContext, unexpected } from '../phases.ts';
import { isAvailable, isLeftOut } from '../verdict.ts';

/** While no backend is ready, the running ones get the traffic. */
export const failOpen: Rule = {
  key: RoutingKey.failOpen,
  parse(value) {
    if (value.trim() === 'false') return { judgesEachAlone: true };
    if (value.trim() !== 'true') throw unexpected('"true" or "false"', value);
    return opening(() => true);
  },
  whileInvalid: opening((backend, { published }) => published.routesTo(backend)),
};

function opening(mayOpen: (backend: Backend, context: RuleContext) => boolean): ParsedRule {
  return {
    gapless: true,
    conflictsWith: RoutingKey.active,
    choose(tiers, context) {
      const { service, warnings } = context;
      if (tiers.some((tier) => tier.some((backend) => isAvailable(backend, service)))) return;
      const canOpen = (backend: Backend): boolean =>
        backend.running && !backend.terminating && !isLeftOut(backend, service) && mayOpen(backend, context);
      const running = tiers.find((tier) => tier.some(canOpen))?.filter(canOpen);
      if (!running) return;
      for (const backend of running) backend.failsOpen = true;
      warnings.push({
        reason: 'FailingOpen',
        message: 'Nothing is ready, so the running backends get the traffic.',
      });
    },
  };
}
