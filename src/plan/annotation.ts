// What a source and a rule are. Each owns one annotation of a Service.
import type { Pod, Service } from '../model/objects.ts';
import type { Selector } from '../model/selector.ts';
import type { Backend } from './backend.ts';
import type { PublishedRecord } from './record.ts';
import type { Settings, Warning, World } from './world.ts';

export interface Context<P extends Pod = Pod> {
  readonly service: Service;
  readonly world: World<P>;
  readonly settings: Settings;
  readonly record: PublishedRecord;
  readonly warnings: Warning[];
}

/** What a source or a rule reads beside the Service and its objects. A change there syncs the Service. */
export interface Inputs {
  /** The pods that match any of these, and their Nodes. */
  readonly podSelectors?: readonly Selector[];
  /** By name, in the Service's namespace. */
  readonly leases?: readonly string[];
}

/** A source, with its value read. */
export interface Selection extends Inputs {
  /** For people, such as "selects app=web". */
  readonly description: string;
  backends<P extends Pod>(context: Context<P>): Backend<P>[];
}

/** A rule, with its value read. Every rule's `adjust` has run before any `choose` does. */
export interface Effect extends Inputs {
  /** Changes one backend's addresses or health. */
  adjust?(backend: Backend, context: Context): void;
  /** Decides which of the backends get traffic. */
  choose?(backends: readonly Backend[], context: Context): void;
  /** An old choice must be withdrawn before a new one is published. */
  readonly exclusive?: boolean;
}

export interface ServiceAnnotation<T> {
  readonly key: string;
  /** Throws for a bad value, with a message for the Service's author. */
  parse(value: string, settings: Settings): T;
  /** It must keep what is published and alive. The planner itself sees to it that nothing is added. */
  readonly whileInvalid: T;
}

export type Source = ServiceAnnotation<Selection>;
export type Rule = ServiceAnnotation<Effect>;

export class InvalidValue extends Error {}

export function unexpected(expected: string, value: string): InvalidValue {
  return new InvalidValue(`expected ${expected} but found ${JSON.stringify(value.slice(0, 80))}`);
}
