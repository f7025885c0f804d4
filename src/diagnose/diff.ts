import { controllerStatus } from '../inventory/controllers.ts';
import type { Input } from '../inventory/input.ts';
import type { Inventory } from '../inventory/inventory.ts';
import type { PodDetail } from '../inventory/model/details.ts';
import { reasonText, verdictsById } from '../inventory/verdict-text.ts';
import { byName, keyOf, type Named } from '../model/objects.ts';
import type { Assessment } from '../plan/assess.ts';
import { routingOf } from '../plan/claim.ts';
import { type Difference, driftOf } from '../plan/drift.ts';

export interface Change extends Difference {
  /** Why the backend should be published this way; '' if there is no particular reason. */
  readonly reason: string;
}

export interface ServiceDiff extends Named {
  readonly changes: readonly Change[];
  /** Set with `--live`: the Service has a ready endpoint now, and would have none after the apply. */
  readonly losesAll?: boolean;
  /** The Service depends on endpointer, and no replica holds its Lease. So even no change is no all-clear. */
  readonly controllerDown?: true;
}

export function withReasons(assessment: Assessment<PodDetail>, differences: readonly Difference[]): Change[] {
  const verdicts = verdictsById(assessment);
  const reasonFor = ({ backend, pod }: Difference): string => {
    if (!assessment.service) return 'the Service is gone';
    if (assessment.action === 'keep-off')
      return 'a hand-written Endpoints is in the way, so slices are updated but get no new address';
    if (assessment.action !== 'manage') return 'the Service has no selector that applies';
    if (backend === '') return 'the object is missing; it would be empty';
    const verdict = verdicts.get(backend);
    if (verdict) return reasonText(verdict);
    return pod ? 'no selected pod has this address' : 'no source gives this address';
  };
  return differences.map((difference) => ({ ...difference, reason: reasonFor(difference) }));
}

export const hasChanges = ({ changes }: ServiceDiff): boolean => changes.length > 0;

/** Marks the Services whose controller is down. */
export async function withControllers(
  { inventory, cluster }: Input,
  diffs: readonly ServiceDiff[],
): Promise<ServiceDiff[]> {
  await cluster?.readControllers(diffs.flatMap((id) => inventory.cluster.service(id) ?? []));
  return diffs.map((diff) => {
    const service = inventory.cluster.service(diff);
    return service && controllerStatus(inventory, service).is === 'down'
      ? { ...diff, controllerDown: true }
      : diff;
  });
}

/** Compares what is published with what should be. On a cluster, a difference counts only if a second look shows it too. */
export async function findDrift(input: Input, services: readonly Named[]): Promise<ServiceDiff[]> {
  const { inventory, cluster } = input;
  const isManaged = (id: Named): boolean =>
    routingOf(inventory.cluster.service(id), inventory.settings) !== undefined;
  const covered = services
    .filter((id) => isManaged(id) || hasChanges(diffService(inventory, id)))
    .sort(byName);
  const look = (): ServiceDiff[] => covered.map((id) => diffService(inventory, id));
  const first = look();
  if (!cluster || !first.some(hasChanges)) return first;
  await input.lookAgain();
  return confirmed(first, look());
}

function diffService(inventory: Inventory, { namespace, name }: Named): ServiceDiff {
  const assessment = inventory.assess({ namespace, name });
  // In files, a missing empty object has more likely not been exported than not been written.
  const isCertain = ({ action, backend }: Difference): boolean =>
    !inventory.offline || action !== 'add' || backend !== '';
  return { namespace, name, changes: withReasons(assessment, driftOf(assessment).filter(isCertain)) };
}

/** Keeps the changes that both looks show alike. A controller was still working on the others. */
function confirmed(first: readonly ServiceDiff[], second: readonly ServiceDiff[]): ServiceDiff[] {
  const signature = (service: Named, change: Change): string => `${keyOf(service)} ${JSON.stringify(change)}`;
  const seen = new Set(
    first.flatMap((service) => service.changes.map((change) => signature(service, change))),
  );
  return second.map((service) => ({
    ...service,
    changes: service.changes.filter((change) => seen.has(signature(service, change))),
  }));
}
