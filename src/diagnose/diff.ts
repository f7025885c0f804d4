import { keyOf, type Named, type Published } from '../model/objects.ts';
import { comparable, desiredObjects } from '../plan/desired.ts';
import { managerOf } from '../plan/ownership.ts';
import type { Inventory } from '../cluster/inventory/inventory.ts';
import { byRow, type Row, rowsOf } from '../plan/rows.ts';
import { verdictsOf } from '../cluster/inventory/verdict-text.ts';

export interface Change extends Pick<Row, 'kind' | 'address' | 'pod'> {
  /** What the controller would do. */
  readonly action: 'add' | 'remove' | 'update';
  /** Why the pod is as it is desired, where there is something to say. */
  readonly reason: string;
  readonly published?: Row;
  readonly desired?: Row;
}

export interface ServiceDiff extends Named {
  readonly changes: readonly Change[];
}

const identity = ({ kind, address, pod }: Row | Change): string => `${kind} ${address} ${pod}`;

export function diffService(inventory: Inventory, { namespace, name }: Named): ServiceDiff {
  const { cluster } = inventory;
  const assessment = inventory.assess({ namespace, name });
  if (assessment.action !== 'manage') return { namespace, name, changes: [] };
  const slices = cluster
    .slicesOf(assessment.id)
    .filter((slice) => !slice.deleting && managerOf(slice) !== 'other');
  const endpoints = cluster.endpoints(assessment.id);
  const rows = (object: Published): Row[] => rowsOf(comparable(object, cluster));
  const desired = new Map(
    desiredObjects(assessment)
      .flatMap(rows)
      .map((row) => [identity(row), row]),
  );
  const published = [...slices, ...(endpoints ? [endpoints] : [])].flatMap(rows);

  const changes: Change[] = [];
  const verdicts = verdictsOf(assessment);
  const where = ({ kind, address, pod }: Row): Omit<Change, 'action'> => {
    return { kind, address, pod, reason: verdicts.get(pod)?.reason ?? 'no selected pod has this address' };
  };
  for (const row of published) {
    const wanted = desired.get(identity(row));
    if (!wanted) changes.push({ action: 'remove', ...where(row), published: row });
    else if (changedFields(row, wanted).length > 0)
      changes.push({ action: 'update', ...where(row), published: row, desired: wanted });
  }
  for (const row of published) desired.delete(identity(row));
  for (const row of desired.values()) changes.push({ action: 'add', ...where(row), desired: row });
  return { namespace, name, changes: changes.sort(byRow) };
}

export function changedFields(published: Row, desired: Row): (keyof Row)[] {
  return (Object.keys(desired) as (keyof Row)[]).filter((field) => published[field] !== desired[field]);
}

/** Keeps the changes that both looks saw alike. The rest was a controller at work. */
export function confirmed(first: readonly ServiceDiff[], second: readonly ServiceDiff[]): ServiceDiff[] {
  const signature = (service: Named, change: Change): string => `${keyOf(service)} ${JSON.stringify(change)}`;
  const seen = new Set(
    first.flatMap((service) => service.changes.map((change) => signature(service, change))),
  );
  return second.map((service) => ({
    ...service,
    changes: service.changes.filter((change) => seen.has(signature(service, change))),
  }));
}
