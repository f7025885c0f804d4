import type { Pod } from '../../model/objects.ts';
import { parseSelector } from '../../model/selector-parser.ts';
import type { Selector } from '../../model/selector.ts';
import { type Context, InvalidValue, type Rule } from '../annotation.ts';
import type { Backend } from '../backend.ts';
import { PodSelection, publishedPods } from '../sources/pods.ts';
import { isAvailable, Verdict } from '../verdict.ts';

const MAX_FALLBACKS = 8;

/** Backup pods, in tiers. The first tier with a ready backend gets the traffic, and the others stand by. */
export const fallback: Rule = {
  key: 'endpointer.dev/fallback',
  parse(value) {
    const parts = value.split(';');
    if (parts.length > MAX_FALLBACKS)
      throw new InvalidValue(`it has ${parts.length} selectors; the limit is ${MAX_FALLBACKS}`);
    const podSelectors = parts.map((part, index) => {
      try {
        return parseSelector(part);
      } catch (error) {
        throw parts.length === 1
          ? error
          : new InvalidValue(`in selector ${index + 1}, ${(error as Error).message}`);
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
    // The empty selector: any pod of the namespace may be among those still published.
    podSelectors: [[]],
    gapless: true,
    enlist: enlistPublished,
    choose(backends, context) {
      for (const backend of backends) {
        if (backend.tier === 0 || context.record.routesTo(backend)) continue;
        backend.standby = true;
        backend.note = { code: 'standby', text: 'standby: as published, until the annotation is fixed' };
      }
      chooseTier(backends, context);
    },
  },
};

/** A pod belongs to the first tier that selects it. */
function enlistTiers<P extends Pod>(
  selectors: readonly Selector[],
  backends: Backend<P>[],
  context: Context<P>,
): void {
  const known = new Map(backends.map((backend) => [backend.id, backend]));
  for (const [index, selector] of selectors.entries()) {
    for (const backend of new PodSelection(selector).backends(context)) {
      const earlier = known.get(backend.id);
      if (earlier?.presumed && earlier.tier === 0) earlier.tier = index + 1;
      if (earlier) continue;
      backend.tier = index + 1;
      known.set(backend.id, backend);
      backends.push(backend);
    }
  }
}

/** Any published pod that no source accounts for may be a fallback. */
function enlistPublished<P extends Pod>(backends: Backend<P>[], context: Context<P>): void {
  const known = new Set(backends.map(({ id }) => id));
  for (const backend of backends) if (backend.presumed && !context.record.routesTo(backend)) backend.tier = 1;
  for (const backend of publishedPods(context))
    if (!known.has(backend.id)) backends.push({ ...backend, tier: 1 });
}

function chooseTier(backends: readonly Backend[], { service }: Context): void {
  const firstTier = (test: (backend: Backend) => boolean): number | undefined =>
    backends.reduce<number | undefined>(
      (first, backend) => (backend.tier < (first ?? Infinity) && test(backend) ? backend.tier : first),
      undefined,
    );
  const canServe = (backend: Backend): boolean =>
    backend.healthy && new Verdict(backend, service).state !== 'left-out';
  const inUse =
    firstTier((backend) => isAvailable(backend, service)) ??
    firstTier((backend) => !backend.standby && canServe(backend)) ??
    0;
  for (const backend of backends) {
    if (backend.tier !== inUse) backend.standby = true;
    if (backend.tier === 0 || backend.terminating || !canServe(backend)) continue;
    const title = `fallback ${backend.tier}`;
    if (backend.tier > inUse)
      backend.note = { code: 'standby', text: `${title}: something ahead of it gets the traffic` };
    else if (!backend.standby && backend.note?.code !== 'failing-open')
      backend.note = { code: 'fallback', text: `${title}: nothing ahead of it is ready` };
  }
}
