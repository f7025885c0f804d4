// The steps of `explain`: read, check, and on a cluster look again at whatever seemed wrong.
import { KINDS, WORKLOAD_KINDS } from '../../cluster/inventory/kinds.ts';
import type { LiveSource, Needs } from '../../cluster/inventory/live-source.ts';
import { EVENTS, PATH_KINDS } from '../../cluster/inventory/path-kinds.ts';
import { explain, type Explanation, type Focus } from '../../diagnose/explain.ts';
import { touchedBy, withdrawAbandoned } from '../../diagnose/preview.ts';
import type { ServiceReport } from '../../diagnose/report.ts';
import { Source, type SourceFlags } from '../source.ts';
import { BULKY_KINDS, readBackends, readCalled, readCauses, readNamed, readNearMisses } from './reads.ts';
import { resolve } from './resolve.ts';
import type { Target } from './targets.ts';

export interface Examination extends Explanation {
  readonly source: Source;
}

const NEEDS: Needs = {
  required: [KINDS.services, KINDS.pods],
  optional: [KINDS.nodes, KINDS.endpoints, KINDS.slices, ...Object.values(WORKLOAD_KINDS), ...PATH_KINDS],
  leases: true,
};

export async function examine(targets: readonly Target[], flags: SourceFlags): Promise<Examination> {
  const isNarrow = targets.length > 0 && !flags.live && targets.every(({ is }) => is !== 'workload');
  // The list of pods is the slowest by far, so it must not wait for all the others.
  const start = async (live: LiveSource): Promise<void> => {
    await readNamed(
      live,
      targets.flatMap((target) => (target.is === 'service' ? target.name : [])),
    );
    await readBackends(live, inventory, resolve(targets, source).services);
  };
  const source: Source = new Source(flags, {
    ...NEEDS,
    deferred: isNarrow ? { kinds: [EVENTS, ...BULKY_KINDS], start } : { kinds: [EVENTS] },
  });
  const { inventory, live } = source;
  if (live?.namespaces && targets.length > 0) {
    const named = targets.map((target) => (target.is === 'service' && target.namespace) || source.namespace);
    live.namespaces = [...new Set(named)].flatMap((namespace) => namespace ?? []);
  }
  await source.load({ standIns: true });
  const explanation = live
    ? await onCluster(source, live, targets)
    : explain(inventory, resolve(targets, source), () => true);
  await source.remarkOnGaps();
  source.remarkOnPolling(explanation.services);
  for (const miss of resolve(targets, source).misses) source.miss(miss);
  if (live && targets.length === 0 && source.ownServices.length === 0) source.remarkOnNoService();
  return { ...explanation, source };
}

async function onCluster(source: Source, live: LiveSource, targets: readonly Target[]): Promise<Explanation> {
  const { inventory, isPreview } = source;
  const read = async (wanted: readonly Target[]): Promise<Focus> => {
    await readCalled(live, inventory, resolve(wanted, source));
    await readBackends(live, inventory, resolve(wanted, source).services);
    return resolve(wanted, source);
  };
  const suspicions = new Set<string>();
  const wasSuspected = (suspicion: string): boolean => suspicions.has(suspicion);

  // Before an apply, there is no telling what the targets will lead to.
  const present = isPreview ? [] : targets;
  let focus = await read(present);
  let now = explain(inventory, focus, (suspicion) => Boolean(suspicions.add(suspicion)));
  const troubled = now.services.filter(isTroubled);
  if (suspicions.size > 0) {
    await source.lookAgain();
    focus = await read(present);
  }
  if (troubled.length > 0 || suspicions.size > 0) {
    await Promise.all([readCauses(live, troubled), readNearMisses(live, inventory, focus.services)]);
    now = explain(inventory, focus, wasSuspected);
  }
  if (!isPreview) return now;

  await source.applyOverlay();
  withdrawAbandoned(
    inventory,
    now.services.filter(({ managed }) => managed),
  );
  // Nothing of the apply is published yet, so only what was amiss before it still counts.
  const after = explain(inventory, await read(targets), wasSuspected);
  return targets.length === 0 ? touchedBy(inventory, now, after) : after;
}

function isTroubled({ findings, pods }: ServiceReport): boolean {
  return findings.some(({ severity }) => severity !== 'note') || pods.some(({ state }) => state !== 'ready');
}
