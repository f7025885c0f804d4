import type { Family } from '../model/ip.ts';
import type { Published } from '../model/objects.ts';

export interface Write<T extends Published = Published> {
  readonly verb: 'create' | 'update' | 'delete';
  /** What to send, or what to delete. */
  readonly object: T;
  /** The writes of one lane go stage by stage. Lanes, and the writes of one stage, are independent. */
  readonly lane: string;
  readonly stage: number;
  /** It takes away addresses that earlier stages publish elsewhere, so it must not run if one of them failed. */
  readonly needsEarlierStages: boolean;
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
  /** Only in a whole plan for the slices of a managed Service. */
  readonly autoHints?: readonly AutoHints[];
}

export const NOTHING: Plan<never> = { objects: [], writes: [] };
