import type { Family } from '../model/ip.ts';
import type { Published } from '../model/objects.ts';
import { addressesOf, withoutAddresses } from '../model/published.ts';

export interface Write<T extends Published = Published> {
  readonly verb: 'create' | 'update' | 'delete';
  /** What to send, or what to delete. */
  readonly object: T;
  /** The writes of one lane go stage by stage. Lanes, and the writes of one stage, are independent. */
  readonly lane: string;
  readonly stage: number;
  /** It takes away addresses that earlier stages publish elsewhere, so it must not run if one of them failed. */
  readonly needsEarlierStages: boolean;
  /** It would do harm if the Service had changed hands, so the cached Service is not enough to go by. */
  readonly needsLiveService: boolean;
}

/** How one family fares under `topology-mode: Auto`. */
export interface AutoHints {
  readonly family: Family;
  /** Its slices have hints before the writes. */
  readonly published: boolean;
  /** Why they have none after them. */
  readonly withheld: string | undefined;
}

export interface Plan<T extends Published = Published> {
  /** The Service's objects of this kind once the writes are done. */
  readonly objects: readonly T[];
  readonly writes: readonly Write<T>[];
  /** The writes are a first step: plan again once they are done. */
  readonly partial?: boolean;
  /** Once the writes are done, a change to some pods can be planned as an increment. */
  readonly continuable?: boolean;
  /** Only in a whole plan for the slices of a managed Service. */
  readonly autoHints?: readonly AutoHints[];
}

export const Stage = { create: 0, update: 1, release: 2, withdrawal: 3, leftover: 4 } as const;

export function writeOf<T extends Published>(
  verb: Write['verb'],
  object: T,
  more?: Partial<Write<T>>,
): Write<T> {
  const lane = object.kind === 'Endpoints' ? '' : object.addressType;
  const stage = verb === 'create' ? Stage.create : Stage.update;
  return { verb, object, lane, stage, needsEarlierStages: false, needsLiveService: false, ...more };
}

/** A write to an object that is on its way out. */
export function leftoverWrite<T extends Published>(
  verb: Write['verb'],
  object: T,
  needsEarlierStages = false,
): Write<T> {
  return writeOf(verb, object, { stage: Stage.leftover, needsEarlierStages, needsLiveService: true });
}

/** Deleted as it is, a finalizer would hold it, and it would go on routing. */
export function mustBeEmptied(object: Published): boolean {
  return (object.deleting || object.finalizers.length > 0) && addressesOf(object).length > 0;
}

/** The next step in getting rid of an object. */
export function removal<T extends Published>(object: T, needsEarlierStages = false): Write<T>[] {
  if (mustBeEmptied(object)) return [leftoverWrite('update', withoutAddresses(object), needsEarlierStages)];
  return object.deleting ? [] : [leftoverWrite('delete', object, needsEarlierStages)];
}

/** An update of a leftover can be followed by its deletion, or by a promotion that had to wait. */
export function planOf<T extends Published>(objects: readonly T[], writes: Write<T>[]): Plan<T> {
  const partial = writes.some(({ verb, stage }) => verb === 'update' && stage === Stage.leftover);
  return { objects, writes: writes.sort((a, b) => a.stage - b.stage), partial };
}
