import { RoutingKey } from '../../model/keys.ts';
import type { Pod } from '../../model/objects.ts';
import type { Selector } from '../../model/selector.ts';
import { parseSelector } from '../../model/selector-parser.ts';
import type { EnlistedBackend, Rule, RuleContext, Tiers } from '../phases.ts';
import { PodSelection, publishedPods } from '../sources/pods.ts';
import { canTakeOver, isAvailable, isServing, Verdict } from '../verdict.ts';

const MAX_FALLBACKS = 8;

/** Backup pods, in tiers. The first tier with a ready backend gets the traffic, and the others stand by. */
export const fallback: Rule = {
  key: RoutingKey.fallback,
  parse(value) {
    const parts = value.split(';');
    if (parts.length > MAX_FALLBACKS)
      throw new Error(`it has ${parts.length} selectors; the limit is ${MAX_FALLBACKS}`);
    const podSelectors = parts.map((part, index) => {
      try {
        return parseSelector(part);
      } catch (error) {
        throw parts.length === 1 ? error : new Error(`in selector ${index + 1}, ${(error as Error).message}`);
      }
    });
    return {
      podSelectors,
      gapless: true,
      enlist: (backends, context) => enlistTiers(podSelectors, backends, context),
      choose: chooseTier,
    };
  },
  whileInvalid: {
    // The empty selector matches every pod, because any of them may be among those still published.
    podSelectors: [[]],
    gapless: true,
    enlist: enlistPublished,
    choose(tiers, context) {
      for (const backend of tiers.slice(1).flat()) {
        if (context.published.routesTo(backend)) continue;
        backend.standby = true;
        backend.choiceReason = { code: 'annotation-invalid' };
      }
      chooseTier(tiers, context);
    },
  },
};

/** A pod belongs to the first tier that selects it. */
function enlistTiers<P extends Pod>(
  selectors: readonly Selector[],
  backends: EnlistedBackend<P>[],
  context: RuleContext<P>,
): void {
  const known = new Map(backends.map((backend) => [backend.id, backend]));
  for (const [index, selector] of selectors.entries()) {
    for (const backend of new PodSelection(selector).backends(context)) {
      const earlier = known.get(backend.id);
      if (earlier?.presumed && earlier.tier === 0) earlier.tier = index + 1;
      if (earlier) continue;
      const enlisted = { ...backend, tier: index + 1 };
      known.set(backend.id, enlisted);
      backends.push(enlisted);
    }
  }
}

/** Any published pod that no source accounts for may be a fallback. */
function enlistPublished<P extends Pod>(backends: EnlistedBackend<P>[], context: RuleContext<P>): void {
  const known = new Set(backends.map(({ id }) => id));
  for (const backend of backends)
    if (backend.presumed && !context.published.routesTo(backend)) backend.tier = 1;
  for (const backend of publishedPods(context))
    if (!known.has(backend.id)) backends.push({ ...backend, tier: 1 });
}

/** If no tier has an available backend, the first one that still serves from a terminating backend keeps the traffic. */
function chooseTier(tiers: Tiers, { service }: RuleContext): void {
  const available = tiers.findIndex((tier) => tier.some((backend) => isAvailable(backend, service)));
  const serving = tiers.findIndex((tier) => tier.some((backend) => isServing(new Verdict(backend, service))));
  const inUse = available >= 0 ? available : Math.max(0, serving);
  for (const backend of tiers.flat()) {
    // An unhealthy backend of an earlier tier stays listed, because it takes the traffic back as soon as it is healthy.
    if (backend.tier < inUse && !backend.healthy && !backend.terminating) backend.mustBeHealthy = true;
    else if (backend.tier !== inUse) backend.standby = true;
    if (backend.tier === 0 || !canTakeOver(new Verdict(backend, service))) continue;
    if (backend.tier > inUse) backend.choiceReason = { code: 'fallback-idle' };
    else if (!backend.standby) backend.choiceReason = { code: 'fallback-in-use' };
  }
}
