// What a source and a rule are. Each owns one annotation of a Service.
import type { Pod, Service } from '../model/objects.ts';
import type { Queries } from '../model/polling.ts';
import type { Selector } from '../model/selector.ts';
import type { Assessment } from './assess.ts';
import type { Backend } from './backend.ts';
import type { PublishedRecord } from './record.ts';
import type { Settings, Warning, World } from './world.ts';

export interface Context<P extends Pod = Pod> {
  readonly service: Service;
  readonly world: World<P>;
  readonly settings: Settings;
  readonly record: PublishedRecord;
  readonly warnings: Warning[];
  /** What the leader is to resolve and probe for this Service. An answer syncs it again. */
  readonly queries: Queries;
  /** For an increment: the names of the only pods that are to be assessed. */
  readonly only: ReadonlySet<string> | undefined;
  /** Another Service of the namespace. The caller must rule out a cycle. */
  readonly assess: (name: string) => Assessment<P>;
}

/** What a source or a rule reads beside the Service and its objects. A change there syncs the Service. */
export interface Inputs {
  /** The pods that match any of these, and their Nodes. */
  readonly podSelectors?: readonly Selector[];
  /** The Nodes that match it. */
  readonly nodeSelector?: Selector;
  /** By name, in the Service's namespace. */
  readonly leases?: readonly string[];
  /** Likewise, with all that they read and publish. */
  readonly services?: readonly string[];
}

/** A source, with its value read. */
export interface Selection extends Inputs {
  /** For people, such as "selects app=web". */
  readonly description: string;
  backends<P extends Pod>(context: Context<P>): Backend<P>[];
}

/** A rule, with its value read. Each step has run for every rule before the next begins. */
export interface Effect extends Inputs {
  /** Adds backends to those of the sources. */
  enlist?<P extends Pod>(backends: Backend<P>[], context: Context<P>): void;
  /** Changes one backend's addresses or health. */
  adjust?(backend: Backend, context: Context): void;
  /** Decides which of the backends get traffic. */
  choose?(backends: readonly Backend[], context: Context): void;
  /** An old choice must be withdrawn before a new one is published. */
  readonly exclusive?: boolean;
  /** A new choice must be published before the last ready address is withdrawn. */
  readonly gapless?: boolean;
}

export interface ServiceAnnotation<T> {
  readonly key: string;
  /** Throws for a bad value, with a message for the Service's author. */
  parse(value: string, settings: Settings, namespace: string): T;
  /** It must keep what is published and alive. The planner itself sees to it that nothing is added. */
  readonly whileInvalid: T;
}

export type Source = ServiceAnnotation<Selection>;
export type Rule = ServiceAnnotation<Effect>;

export class InvalidValue extends Error {}

export function unexpected(expected: string, value: string): InvalidValue {
  return new InvalidValue(`expected ${expected} but found ${JSON.stringify(value.slice(0, 80))}`);
}

export function invalidAnnotation(key: string, problem: string): Warning {
  return {
    reason: 'InvalidAnnotation',
    message: `${key}: ${problem}. Nothing is added until this is fixed.`,
  };
}
