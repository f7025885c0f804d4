import type { EventRecorder } from '../../kube/events.ts';
import { NONE } from '../../model/fields.ts';
import type { Family } from '../../model/ip.ts';
import type { Service } from '../../model/objects.ts';
import type { AutoHints } from '../../plan/write.ts';

const DISABLED = 'TopologyAwareHintsDisabled';

/**
 * Sends stock's Events about `topology-mode: Auto`, and returns the families that now have such hints. Without `before`,
 * the published hints are taken as announced, so that a new leader repeats no Event.
 */
export function reportHints(
  events: EventRecorder,
  service: Service,
  hints: readonly AutoHints[],
  before: readonly Family[] = hints.filter(({ published }) => published).map(({ family }) => family),
): readonly Family[] {
  for (const { family, withheld } of hints) {
    const wasOn = before.includes(family);
    const message = `Topology hints for ${family} are ${withheld ? `withheld: ${withheld}` : 'published'}.`;
    if (withheld && wasOn) events.announce(service, 'Warning', DISABLED, message);
    else if (withheld) events.warn(service, DISABLED, message);
    else if (!wasOn) events.announce(service, 'Normal', 'TopologyAwareHintsEnabled', message);
  }
  for (const family of before) {
    if (hints.some((entry) => entry.family === family)) continue;
    events.announce(service, 'Warning', DISABLED, `Topology hints for ${family} are no longer asked for.`);
  }
  return hints.length > 0 ? hints.filter(({ withheld }) => !withheld).map(({ family }) => family) : NONE;
}
