import { RoutingKey } from '../../model/keys.ts';
import type { Pod } from '../../model/objects.ts';
import type { Backend } from '../backend.ts';
import { borrow, borrowAsRecorded } from '../borrowing/borrow.ts';
import { type FallbackEntry, parseFallbackEntry } from '../fallback-entry.ts';
import type { EnlistedBackend, Rule, RuleContext, Tiers } from '../phases.ts';
import { PodSelection, publishedPods } from '../sources/pods.ts';
import { canTakeOver, isAvailable, isServing, Verdict } from '../verdict.ts';

const MAX_FALLBACKS = 8;
const key = RoutingKey.fallback;

/** Backup pods and Services, in tiers. The first tier with a ready backend gets the traffic, and the others stand by. */
export const fallback: Rule = {
  key,
  onlyAdds: true,
  parse(value, _settings, namespace) {
    const parts = value.split(';');
    if (parts.length > MAX_FALLBACKS)
      throw new Error(`it has ${parts.length} entries; the limit is ${MAX_FALLBACKS}`);
    const entries = parts.map((part, index) => {
      try {
        return parseFallbackEntry(part, namespace);
      } catch (error) {
        throw parts.length === 1 ? error : new Error(`in entry ${index + 1}, ${(error as Error).message}`);
      }
    });
    return {
      podSelectors: entries.flatMap(({ selector }) => (selector ? [selector] : [])),
      lenders: entries.flatMap(({ lender }) => lender ?? []),
      gapless: true,
      enlist: (backends, context) => enlistTiers(entries, backends, context),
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

/**
 * A pod belongs to the first tier that selects it. A Service's backend is enlisted even if an earlier tier has it too,
 * because a rule may withhold it there.
 */
function enlistTiers<P extends Pod>(
  entries: readonly FallbackEntry[],
  backends: EnlistedBackend<P>[],
  context: RuleContext<P>,
): void {
  const known = new Map(backends.map((backend) => [backend.id, backend]));
  for (const [index, entry] of entries.entries()) {
    for (const backend of backendsOf(entry, index + 1, context)) {
      const earlier = known.get(backend.id);
      if (earlier?.presumed && earlier.tier === 0) earlier.tier = backend.tier;
      else if (!earlier || backend.loan) backends.push(backend);
      if (!earlier) known.set(backend.id, backend);
    }
  }
}

function backendsOf<P extends Pod>(
  entry: FallbackEntry,
  tier: number,
  context: RuleContext<P>,
): Backend<P>[] {
  if (entry.lender) return borrow({ key, lenders: [entry.lender], tier }, context);
  const selected = new PodSelection(entry.selector).backends(context);
  if (entry.mixUp && selected.length === 0)
    context.warnings.push({ reason: 'InvalidAnnotation', message: `${key}: ${entry.mixUp}.` });
  return selected.map((backend) => ({ ...backend, tier }));
}

/** Any published backend that no source accounts for may be a fallback. */
function enlistPublished<P extends Pod>(backends: EnlistedBackend<P>[], context: RuleContext<P>): void {
  const { published } = context;
  const known = new Set(
    backends.filter((backend) => published.listsAsSuch(backend) || backend.bySpec).map(({ id }) => id),
  );
  for (const backend of backends) if (backend.presumed && !published.routesTo(backend)) backend.tier = 1;
  for (const backend of [...publishedPods(context), ...borrowAsRecorded(key, 1, context)])
    if (!known.has(backend.id) && published.listsAsSuch(backend)) backends.push({ ...backend, tier: 1 });
}

/** If no tier has an available backend, the first one that still serves from a terminating backend keeps the traffic. */
function chooseTier(tiers: Tiers, context: RuleContext): void {
  const { service } = context;
  const mayTakeTraffic = handOverTest(tiers, context);
  const available = tiers.findIndex((tier) =>
    tier.some((one) => isAvailable(one, service) && mayTakeTraffic(one)),
  );
  const serving = tiers.findIndex((tier) => tier.some((backend) => isServing(new Verdict(backend, service))));
  const inUse = available >= 0 ? available : Math.max(0, serving);
  for (const backend of tiers.flat()) {
    if (backend.bySpec) continue;
    // An unhealthy backend of an earlier tier stays listed, because it takes the traffic back as soon as it is healthy.
    if (backend.tier < inUse && !backend.healthy && !backend.terminating) backend.mustBeHealthy = true;
    else if (backend.tier !== inUse) backend.standby = true;
    if (backend.tier === 0 || !canTakeOver(new Verdict(backend, service))) continue;
    if (backend.tier > inUse) backend.choiceReason = { code: 'fallback-idle' };
    else if (!backend.standby) backend.choiceReason = { code: 'fallback-in-use' };
  }
}

/** Stock may publish a ready pod later than we see it. Until it has, a fallback that has the traffic must keep it. */
function handOverTest(
  tiers: Tiers,
  { service, view, published }: RuleContext,
): (backend: Backend) => boolean {
  const isCovering = (backend: Backend): boolean =>
    isAvailable(backend, service) && published.routesTo(backend);
  const waitsForStock = service.selector && view.polls && tiers.slice(1).flat().some(isCovering);
  return (backend) => !waitsForStock || !backend.bySpec || published.routesTo(backend);
}
