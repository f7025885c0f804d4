import type { Family } from '../model/ip.ts';
import type { Published } from '../model/objects.ts';
import { addressesOf, withoutAddresses } from '../model/published.ts';

export interface Write<T extends Published = Published> {
  readonly verb: 'create' | 'update' | 'delete';
  /** The object to send, or to delete. */
  readonly object: T;
  /** The writes of one group are sent stage by stage. Groups are independent, and so are the writes of one stage. */
  readonly group: string;
  readonly stage: number;
  /** The write removes addresses that earlier stages publish elsewhere, so it must not be sent if one of them failed. */
  readonly needsEarlierStages: boolean;
  /** The write would do harm if the Service had changed owner, so the Service must be read live first. */
  readonly needsLiveService: boolean;
}

/** The state of one family's hints under `topology-mode: Auto`. */
export interface AutoHints {
  readonly family: Family;
  /** The family's slices have hints before the writes. */
  readonly published: boolean;
  /** Why the slices have no hints after the writes. */
  readonly withheld: string | undefined;
}

export interface Plan<T extends Published = Published> {
  /** The Service's objects of this kind once the writes are done. */
  readonly objects: readonly T[];
  readonly writes: readonly Write<T>[];
  /** The writes are only a first step, so the Service must be planned again once they are done. */
  readonly partial?: boolean;
  /** Once the writes are done, changes to pods can be planned incrementally. */
  readonly continuable?: boolean;
  /** The number of backends in the Service. Set only if the next sync would cost in proportion to that number. */
  readonly serviceSize?: number;
  /** Set only in a full plan for the slices of a managed Service. */
  readonly autoHints?: readonly AutoHints[];
}

export const Stage = { create: 0, update: 1, release: 2, withdrawal: 3, leftover: 4 } as const;

export function writeOf<T extends Published>(
  verb: Write['verb'],
  object: T,
  more?: Partial<Write<T>>,
): Write<T> {
  const group = object.kind === 'Endpoints' ? '' : object.addressType;
  const stage = verb === 'create' ? Stage.create : Stage.update;
  return { verb, object, group, stage, needsEarlierStages: false, needsLiveService: false, ...more };
}

/** Makes a write to an object that is going to be deleted. */
export function leftoverWrite<T extends Published>(
  verb: Write['verb'],
  object: T,
  needsEarlierStages = false,
): Write<T> {
  return writeOf(verb, object, { stage: Stage.leftover, needsEarlierStages, needsLiveService: true });
}

/** A finalizer would keep a deleted object routing, so such an object is emptied first. */
export function mustBeEmptied(object: Published): boolean {
  return (object.deleting || object.finalizers.length > 0) && addressesOf(object).length > 0;
}

/** The next write that gets rid of an object: an update that empties it, or its deletion. */
export function removal<T extends Published>(object: T, needsEarlierStages = false): Write<T>[] {
  if (mustBeEmptied(object)) return [leftoverWrite('update', withoutAddresses(object), needsEarlierStages)];
  return object.deleting ? [] : [leftoverWrite('delete', object, needsEarlierStages)];
}

/** A plan that updates a leftover is partial, because its deletion or a delayed promotion can follow. */
export function planOf<T extends Published>(objects: readonly T[], writes: Write<T>[]): Plan<T> {
  const partial = writes.some(({ verb, stage }) => verb === 'update' && stage === Stage.leftover);
  return { objects, writes: writes.sort((a, b) => a.stage - b.stage), partial };
}
