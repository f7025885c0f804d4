import { Gauge, type Registry } from 'prom-client';
import { type Warning, WARNING_REASONS } from '../../plan/warning.ts';

/** Counts the Services whose last assessment had a warning. Their writes succeed, so no other metric shows them. */
export class DegradedServices {
  readonly #reasons = new Map<string, ReadonlySet<Warning['reason']>>();

  constructor(registry: Registry) {
    const gauge: Gauge = new Gauge({
      name: 'endpointer_degraded_services',
      help: 'Services that have a lasting problem, by the reason of their Warning Event.',
      labelNames: ['reason'],
      registers: [registry],
      collect: () => {
        const services = [...this.#reasons.values()];
        for (const reason of WARNING_REASONS)
          gauge.labels(reason).set(services.filter((reasons) => reasons.has(reason)).length);
      },
    });
  }

  assessed(key: string, warnings: readonly Warning[]): void {
    if (warnings.length === 0) this.#reasons.delete(key);
    else this.#reasons.set(key, new Set(warnings.map(({ reason }) => reason)));
  }

  clear(): void {
    this.#reasons.clear();
  }
}
