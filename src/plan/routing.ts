// Reads a Service's annotations, for the sources and rules that own them.
import { RoutingKey } from '../model/keys.ts';
import { keyOf, type Service } from '../model/objects.ts';
import { DEFAULT_PROBE_OPTIONS, type ProbeOptions } from '../model/polling.ts';
import type { Selector } from '../model/selector.ts';
import type { ParsedRule, ParsedSource, Rule, ServiceAnnotation, Traits } from './phases.ts';
import { RULES } from './rules/index.ts';
import type { Settings } from './settings.ts';
import { SOURCES } from './sources/index.ts';
import { SpecSelection } from './sources/pods.ts';
import { invalidAnnotationWarning, problemOf, type Warning } from './warning.ts';

/** Where a Service gets its backends, and the rules that apply to them. */
export interface Routing {
  readonly sources: readonly ParsedSource[];
  readonly rules: readonly ParsedRule[];
  /** An annotation is invalid, so no backend is added. */
  readonly frozen: boolean;
  /** The first source is `spec.selector`, to which the annotations add. `shares.ts` says who publishes what. */
  readonly adds?: true;
}

export const SOURCE_KEYS = typed(SOURCES.map(({ key }) => key));
const ONLY_ADDING_KEYS = [...SOURCES, ...RULES].flatMap(({ key, onlyAdds }) => (onlyAdds ? key : []));
const ADDING_KEYS = [...SOURCES.flatMap(({ key, onlyAdds }) => (onlyAdds ? key : [])), RoutingKey.fallback];
const CHOOSING_KEYS = [RoutingKey.active, RoutingKey.standbysOf];

/** The annotation by which the Service gets backends from us, if it has one. */
export function optInKeyOf({ annotations, selector }: Service): string | undefined {
  if (annotations.size === 0) return undefined;
  return (selector ? ADDING_KEYS : SOURCES.map(({ key }) => key)).find((key) => annotations.has(key));
}

export function optsIn(service: Service): boolean {
  return optInKeyOf(service) !== undefined;
}

export function routingKeysOf({ annotations }: Service): string[] {
  if (annotations.size === 0) return [];
  return Object.values(RoutingKey).filter((key) => annotations.has(key));
}

/** The Service's annotations that have no effect, because they would take something away from `spec.selector`. */
export function silencedKeysOf(service: Service): string[] {
  return service.selector ? routingKeysOf(service).filter((key) => !ONLY_ADDING_KEYS.includes(key)) : [];
}

// Projections never change, so each version of a Service is parsed once.
const parsed = new WeakMap<Service, { settings: Settings; routing: Routing; warnings: Warning[] }>();

export function parseRouting(service: Service, settings: Settings, warnings: Warning[]): Routing {
  let entry = parsed.get(service);
  if (entry?.settings !== settings) {
    const found: Warning[] = [];
    parsed.set(
      service,
      (entry = { settings, routing: readAnnotations(service, settings, found), warnings: found }),
    );
  }
  warnings.push(...entry.warnings);
  return entry.routing;
}

function readAnnotations(service: Service, settings: Settings, warnings: Warning[]): Routing {
  const { selector, annotations, namespace } = service;
  const applies = (key: string): boolean => !selector || ONLY_ADDING_KEYS.includes(key);
  const has = (key: string): boolean => annotations.has(key) && applies(key);
  // If additions went on without the rule that chooses among them, their standbys would get traffic.
  let frozen = CHOOSING_KEYS.some((key) => annotations.has(key) && !applies(key));
  const read = <T>(annotation: ServiceAnnotation<T>, check?: (parsed: T) => void): T[] => {
    if (!has(annotation.key)) return [];
    const [value = '', unusable] = [annotations.get(annotation.key), service.unusable.get(annotation.key)];
    try {
      if (unusable) throw new Error(problemOf(unusable));
      const result = annotation.parse(value, settings, namespace);
      check?.(result);
      return [result];
    } catch (error) {
      // Any error is caught, because this code also runs in the Service watch, which all tenants share.
      warnings.push(invalidAnnotationWarning(annotation.key, (error as Error).message));
      frozen = true;
      return [annotation.whileInvalid];
    }
  };
  const sources = SOURCES.flatMap((source) =>
    source.supersededBy && has(source.supersededBy) ? [] : read(source),
  );
  const foreign = sources
    .flatMap(({ lenders = [] }) => lenders)
    .find((lender) => lender.namespace !== namespace);
  const checkReach = ({ needsPods }: ParsedRule): void => {
    if (needsPods && foreign)
      throw new Error(
        `it needs the pods themselves, but Service ${keyOf(foreign)} is in another namespace; put the rule on that Service`,
      );
  };
  const readRule = (rule: Rule): ParsedRule[] =>
    read(rule, checkReach).filter(({ conflictsWith }) => {
      const { key, needsOneOf } = rule;
      const ignore = (because: string): false => {
        warnings.push({ reason: 'AnnotationIgnored', message: `${key} is ignored, because ${because}.` });
        return false;
      };
      if (conflictsWith && has(conflictsWith)) return ignore(`${conflictsWith} is set and wins`);
      return (
        !needsOneOf || needsOneOf.some(has) || ignore(`it applies only to ${typed(needsOneOf).join(' and ')}`)
      );
    });
  const rules = RULES.flatMap(readRule);
  if (!selector) return { sources, rules, frozen };
  return { sources: [new SpecSelection(selector), ...sources], rules, frozen, adds: true };
}

/** Messages offer only the annotations that people write. */
function typed(keys: readonly string[]): string[] {
  return keys.filter((key) => key !== RoutingKey.specSelector);
}

export function traitsOf({ sources, rules }: Routing): Traits[] {
  return [...sources, ...rules];
}

export function isExclusive(routing: Routing | undefined): boolean {
  return routing?.rules.some(({ exclusive }) => exclusive) ?? false;
}

export function probeOptionsOf({ rules }: Routing): ProbeOptions | undefined {
  const options = rules.find(({ probeOptions }) => probeOptions)?.probeOptions ?? DEFAULT_PROBE_OPTIONS;
  return options === 'invalid' ? undefined : options;
}

export function needsPods(routing: Routing | undefined): boolean {
  return routing?.rules.some((rule) => rule.needsPods) ?? false;
}

export function isGapless({ rules }: Routing): boolean {
  return rules.some(({ gapless }) => gapless);
}

/** Every pod that can affect the Service matches one of these selectors. */
export function watchedSelectors(routing: Routing | undefined): Selector[] {
  return routing ? traitsOf(routing).flatMap(({ podSelectors = [] }) => podSelectors) : [];
}

/** The selector that the Service's author wrote, if there is one and it is valid. */
export function statedSelector({ sources }: Routing): Selector | undefined {
  return sources.flatMap(({ podSelectors = [] }) => podSelectors).find(({ length }) => length > 0);
}

export function watchedNodes({ sources }: Routing): Selector | undefined {
  return sources.find(({ nodeSelector }) => nodeSelector)?.nodeSelector;
}

export function unknownKeyWarnings({ unknownKeys }: Service): Warning[] {
  return unknownKeys.map(({ key, meant }) => ({
    reason: 'UnknownAnnotation',
    message: `${key} is not an annotation of endpointer.${meant ? ` Did you mean ${meant}?` : ''}`,
  }));
}

export function ignoredKeyWarnings(present: readonly string[], because: string): Warning[] {
  if (present.length === 0) return [];
  const message = `${present.join(' and ')} ${present.length > 1 ? 'are' : 'is'} ignored, because ${because}.`;
  return [{ reason: 'AnnotationIgnored', message }];
}
