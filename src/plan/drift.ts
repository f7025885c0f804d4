// Drift is a write that the controller would make and that a consumer would notice. Labels, order and packing are no
// drift. `diff` prints it, and the dry run counts it.
import type { Published, Slice } from '../model/objects.ts';
import type { Assessment } from './assess.ts';
import { desiredObjects, pendingWrites } from './desired.ts';
import { managerOf } from './metadata.ts';
import { byRow, emptyRow, type Row, rowsOf } from './rows.ts';
import { isBesideStock, writesKind } from './shares.ts';
import type { Write } from './write.ts';

export interface Difference extends Pick<Row, 'kind' | 'address' | 'backend' | 'pod'> {
  /** What the controller would do. */
  readonly action: 'add' | 'remove' | 'update';
  readonly published?: Row;
  readonly desired?: Row;
}

export function driftOf(assessment: Assessment): Difference[] {
  const writes = pendingWrites(assessment);
  if (writes.length === 0) return [];
  const { view, id } = assessment;
  const routes = (slice: Slice): boolean => !slice.deleting || slice.endpoints.length > 0;
  const endpoints = view.endpoints(id);
  const present = {
    EndpointSlice: view.slicesOf(id).filter((slice) => routes(slice) && !isOthers(slice, assessment)),
    Endpoints: endpoints ? [endpoints] : [],
  };
  const wanted = desiredObjects(assessment);
  const ofKind = (kind: Published['kind']): Difference[] => {
    const desired = writesKind(assessment, kind)
      ? wanted.filter((object) => object.kind === kind)
      : afterWrites(present[kind], writes);
    return compare(kind, present[kind], desired, view.knowsNodes);
  };
  const kinds = new Set(writes.map(({ object }) => object.kind));
  return [...kinds].flatMap(ofKind).sort(byRow);
}

/** The Service's objects as they will be once a controller has caught up, including those of other writers. */
export function settledObjects(assessment: Assessment): Published[] {
  const { view, id, action } = assessment;
  const [slices, endpoints] = [view.slicesOf(id), view.endpoints(id)];
  const present = [...slices, ...(endpoints ? [endpoints] : [])];
  if (action !== 'manage') return afterWrites(present, pendingWrites(assessment));
  return [...desiredObjects(assessment), ...present.filter((object) => isOthers(object, assessment))];
}

function isOthers(object: Published, assessment: Assessment): boolean {
  if (object.kind === 'Endpoints') return isBesideStock(assessment);
  return isBesideStock(assessment) ? managerOf(object) !== 'ours' : managerOf(object) === 'other';
}

/** The addresses that differ between two states of a Service's objects. */
export function differencesBetween(
  before: readonly Published[],
  after: readonly Published[],
  withZones: boolean,
): Difference[] {
  const ofKind = (kind: Published['kind']): Difference[] => {
    const isOfKind = (object: Published): boolean => object.kind === kind;
    return compare(kind, before.filter(isOfKind), after.filter(isOfKind), withZones);
  };
  return [...ofKind('Endpoints'), ...ofKind('EndpointSlice')]
    .filter(({ address }) => address !== '')
    .sort(byRow);
}

function afterWrites(objects: readonly Published[], writes: readonly Write[]): Published[] {
  const idOf = ({ kind, name }: Published): string => `${kind} ${name}`;
  const byId = new Map(writes.map((write) => [idOf(write.object), write]));
  return objects.flatMap((object) => {
    const write = byId.get(idOf(object));
    return write?.verb === 'delete' ? [] : [write?.object ?? object];
  });
}

export function changedFields(published: Row, desired: Row): (keyof Row)[] {
  return (Object.keys(desired) as (keyof Row)[]).filter((field) => published[field] !== desired[field]);
}

function placeOf({ kind, address, backend, pod }: Row): Omit<Difference, 'action'> {
  return { kind, address, backend, pod };
}

function compare(
  kind: Published['kind'],
  present: readonly Published[],
  desired: readonly Published[],
  withZones: boolean,
): Difference[] {
  // Without Nodes the desired zones and hints are unknown, so the published ones are not compared.
  const rows = (objects: readonly Published[]): Row[] =>
    objects.flatMap(rowsOf).map((row) => (withZones ? row : { ...row, zone: '', hints: '' }));
  const key = ({ address, backend }: Row): string => `${address} ${backend}`;
  const published = rows(present);
  const wanted = new Map(rows(desired).map((row) => [key(row), row]));

  // A missing empty object is a difference too, because it tells consumers that the Service has no endpoints.
  if (published.length + wanted.size === 0) {
    const row = emptyRow(kind);
    if (present.length === 0) return [{ action: 'add', ...placeOf(row), desired: row }];
    return desired.length === 0 ? [{ action: 'remove', ...placeOf(row), published: row }] : [];
  }
  const differences: Difference[] = [];
  for (const row of published) {
    const other = wanted.get(key(row));
    if (!other) differences.push({ action: 'remove', ...placeOf(row), published: row });
    else if (changedFields(row, other).length > 0)
      differences.push({ action: 'update', ...placeOf(row), published: row, desired: other });
  }
  for (const row of published) wanted.delete(key(row));
  for (const row of wanted.values()) differences.push({ action: 'add', ...placeOf(row), desired: row });
  return differences;
}
