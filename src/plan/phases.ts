// The contract of sources and rules. Each owns one annotation of a Service, and `assess.ts` calls their phases in order.
import { RoutingKey } from '../model/keys.ts';
import type { Named, Pod, Service } from '../model/objects.ts';
import type { ProbeOptions, Queries } from '../model/polling.ts';
import type { Selector } from '../model/selector.ts';
import type { Backend, Editable } from './backend.ts';
import type { ClusterView } from './cluster-view.ts';
import type { Observed } from './observed.ts';
import type { PublishedState } from './published-state.ts';
import type { Reason } from './reason.ts';
import type { Settings } from './settings.ts';
import type { Verdict } from './verdict.ts';
import type { Warning } from './warning.ts';

export interface RuleContext<P extends Pod = Pod> {
  readonly service: Service;
  readonly view: ClusterView<P>;
  readonly settings: Settings;
  readonly published: PublishedState;
  readonly warnings: Warning[];
  /** What the leader is to resolve and probe for this Service. A changed answer syncs the Service again. */
  readonly queries: Queries;
  /** Undefined while the value of `probe-options` is bad. Then no backend is probed or asked. */
  readonly probeOptions: ProbeOptions | undefined;
  /** The last result of each backend that is probed or asked, to be recorded on what is published. */
  readonly observed: Observed[];
  /** Set in an incremental plan: a source yields only the pods with these names. */
  readonly onlyPods: ReadonlySet<string> | undefined;
  /** Why a rule could not choose, and has kept what is published. */
  readonly doubts: Reason[];
  /** One of the Service's rules cannot judge a pod that it knows only from another Service's endpoints. */
  readonly needsPods: boolean;
  /** Why this Service may not depend on that one: they would form a cycle, or too long a chain. */
  readonly chainProblem: (other: Named) => string | undefined;
  /** Assesses another Service of the namespace, if it exists. The caller must rule out a `chainProblem` first. */
  readonly peer: (name: string) => Peer | undefined;
  /** The backends of another Service of the namespace, before any rule has judged them. So no cycle can arise. */
  readonly backendsOf: (name: string) => readonly Backend[] | undefined;
}

export interface Peer {
  readonly isExclusive: boolean;
  readonly verdicts: readonly Verdict[];
  readonly doubts: readonly Reason[];
}

/** What a source or a rule tells the controller about itself. */
export interface Traits {
  /** A change to a pod that matches one of these, or to its Node, syncs the Service. */
  readonly podSelectors?: readonly Selector[];
  /** A change to a Node that matches this selector syncs the Service. */
  readonly nodeSelector?: Selector;
  /** The names of Leases in the Service's namespace. A change to one syncs the Service. */
  readonly leases?: readonly string[];
  /** The names of other Services in the namespace. Whatever syncs one of them syncs this Service too. */
  readonly services?: readonly string[];
  /** The one of `services` whose verdicts decide this Service's. */
  readonly follows?: string;
  /** The Services whose published addresses this Service takes. A change to those addresses syncs the Service. */
  readonly lenders?: readonly Named[];
  /** No pod's verdict depends on another backend, so a large Service can be planned incrementally. */
  readonly judgesEachAlone?: true;
}

export interface ParsedSource extends Traits {
  /** Shown by `explain`, such as "selects app=web". */
  readonly description: string;
  backends<P extends Pod>(context: RuleContext<P>): Backend<P>[];
}

export type EnlistedBackend<P extends Pod> = Editable<'tier', P>;
export type AddressedBackend = Editable<'ipv4' | 'ipv6' | 'exclusion'>;
export type JudgedBackend = Editable<
  'healthy' | 'running' | 'pending' | 'healthReason' | 'standby' | 'mustBeHealthy'
>;
/** The backends of the sources come first, and then those of each fallback. A tier may be empty. */
export type Tiers = readonly (readonly Editable<
  'standby' | 'mustBeHealthy' | 'failsOpen' | 'choiceReason' | 'role'
>[])[];

/** Each phase has run for every rule before the next phase begins. */
export interface ParsedRule extends Traits {
  /** Adds backends to those of the sources. */
  enlist?<P extends Pod>(backends: EnlistedBackend<P>[], context: RuleContext<P>): void;
  /** Replaces a backend's addresses. */
  address?(backend: AddressedBackend, context: RuleContext): void;
  /** Leaves backends out of both kinds. */
  exclude?(backends: readonly Editable<'exclusion'>[], context: RuleContext): void;
  /** Judges the backends' health. An excluded backend never gets here, so only an allowed address is ever probed. */
  health?(backends: readonly JudgedBackend[], context: RuleContext): void;
  /** Decides which backends get the traffic. */
  choose?(tiers: Tiers, context: RuleContext): void;
  /** What the rule puts into the context's field of this name. */
  readonly probeOptions?: ProbeOptions | 'invalid';
  /** One backend is active at a time, so the old one must be withdrawn before the new one is published. */
  readonly exclusive?: true;
  /** The new backends must be published before the last ready address is withdrawn. */
  readonly gapless?: true;
  /** The rule reads the pod itself, so it is a bad value if a source names a Service in another namespace. */
  readonly needsPods?: true;
  /** The rule is ignored, with a warning, on a Service that has this annotation. */
  readonly conflictsWith?: string;
}

export interface ServiceAnnotation<Parsed> {
  readonly key: string;
  /** Throws for a bad value, with a message for the Service's author. */
  parse(value: string, settings: Settings, namespace: string): Parsed;
  /** Applies in place of a bad value, and must keep whatever is published and alive. No backend is added meanwhile. */
  readonly whileInvalid: Parsed;
  /** The annotation takes nothing away from what stock publishes, so it also works beside `spec.selector`. */
  readonly onlyAdds?: true;
}

export interface Source extends ServiceAnnotation<ParsedSource> {
  /** The source does not apply to a Service that has this annotation. */
  readonly supersededBy?: string;
}

export interface Rule extends ServiceAnnotation<ParsedRule> {
  /** The rule is ignored, with a warning, on a Service that has none of these annotations. */
  readonly needsOneOf?: readonly string[];
}

/** The sources that can yield pods. */
export const POD_SOURCES = [RoutingKey.selector, RoutingKey.specSelector, RoutingKey.services];

export function unexpected(expected: string, value: string): Error {
  return new Error(`expected ${expected} but found ${JSON.stringify(value.slice(0, 80))}`);
}
