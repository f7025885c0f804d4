import type { Inventory } from '../../inventory/inventory.ts';
import { RoutingKey } from '../../model/keys.ts';
import { keyOf, type Service } from '../../model/objects.ts';
import { routingOf } from '../../plan/claim.ts';
import { routingKeysOf, silencedKeysOf } from '../../plan/routing.ts';
import type { Check } from '../check.ts';

/** The rules that withhold traffic, each with who gets traffic once the rule is gone. */
const WITHHELD = new Map<string, string>([
  [RoutingKey.active, 'every standby'],
  [RoutingKey.standbysOf, 'the active backend'],
  [RoutingKey.podProbe, 'a pod that fails the probe'],
  [RoutingKey.probe, 'a host that is down'],
  [RoutingKey.readyContainers, 'any Ready pod, whatever those containers do,'],
]);

export const routingDropped: Check = {
  code: 'routing-dropped',
  *find({ service, inventory }) {
    const before = inventory.beforeApply.get(keyOf(service));
    if (!before || !routingOf(service, inventory.settings)) return;
    const kept = keysInForce(service, inventory);
    for (const key of keysInForce(before, inventory)) {
      const gainer = WITHHELD.get(key);
      if (!gainer || kept.includes(key)) continue;
      yield {
        severity: 'warning',
        message: `The apply ends the rule ${key}: ${before.annotations.get(key)}. After it, ${gainer} gets traffic too.`,
        fix: service.annotations.has(key)
          ? 'Take spec.selector out of the manifest, because it wins over the rule.'
          : 'Unless that is meant, keep the annotation in the manifest.',
      };
    }
  },
};

function keysInForce(service: Service, { settings }: Inventory): string[] {
  const silenced = silencedKeysOf(service);
  return routingOf(service, settings) ? routingKeysOf(service).filter((key) => !silenced.includes(key)) : [];
}
