import { type Context, type Effect, type Rule, unexpected } from '../annotation.ts';
import type { Backend } from '../backend.ts';
import { isAvailable, Verdict } from '../verdict.ts';
import { active } from './active.ts';

/** While nothing is ready, what is running gets the traffic. */
export const failOpen: Rule = {
  key: 'endpointer.dev/fail-open',
  parse(value) {
    if (value.trim() === 'false') return {};
    if (value.trim() !== 'true') throw unexpected('"true" or "false"', value);
    return opening(() => true);
  },
  whileInvalid: opening((backend, { record }) => record.routesTo(backend)),
};

function opening(mayOpen: (backend: Backend, context: Context) => boolean): Effect {
  return {
    gapless: true,
    choose(backends, context) {
      const { service, warnings } = context;
      if (service.annotations.has(active.key) || backends.some((backend) => isAvailable(backend, service)))
        return;
      const running = backends.filter(
        (backend) =>
          backend.running &&
          !backend.terminating &&
          new Verdict(backend, service).state !== 'left-out' &&
          mayOpen(backend, context),
      );
      if (running.length === 0) return;
      const firstTier = running.reduce((first, { tier }) => Math.min(first, tier), Infinity);
      for (const backend of running.filter(({ tier }) => tier === firstTier)) {
        const though = backend.note ? `; ${backend.note.text}` : '';
        backend.healthy = true;
        backend.note = { code: 'failing-open', text: `failing open, as nothing is ready${though}` };
      }
      warnings.push({
        reason: 'FailingOpen',
        message: 'Nothing is ready, so the running backends get the traffic.',
      });
    },
  };
}
