// Reads a Service's annotations, for the sources and rules that own them.
import { RoutingKey } from '../model/keys.ts';
import type { Service, Unusable } from '../model/objects.ts';
import { DEFAULT_PROBE_OPTIONS, type ProbeOptions } from '../model/polling.ts';
import type { Selector } from '../model/selector.ts';
import type { ParsedRule, ParsedSource, Rule, ServiceAnnotation, Traits } from './phases.ts';
import { RULES } from './rules/index.ts';
import type { Settings } from './settings.ts';
import { SOURCES } from './sources/index.ts';
import { invalidAnnotationWarning, type Warning } from './warning.ts';

/** Where a Service gets its backends, and the rules that apply to them. */
export interface Routing {
  readonly sources: readonly ParsedSource[];
  readonly rules: readonly ParsedRule[];
  /** An annotation is invalid, so no backend is added. */
  readonly frozen: boolean;
}

export const SOURCE_KEYS = SOURCES.map(({ key }) => key);

export function optsIn({ annotations }: Service): boolean {
  return SOURCE_KEYS.some((key) => annotations.has(key));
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
  let frozen = false;
  const has = (key: string): boolean => service.annotations.has(key);
  const read = <T>(annotation: ServiceAnnotation<T>): T[] => {
    const [value, unusable] = [service.annotations.get(annotation.key), service.unusable.get(annotation.key)];
    try {
      if (unusable) throw new Error(problemOf(unusable));
      return value === undefined ? [] : [annotation.parse(value, settings, service.namespace)];
    } catch (error) {
      // Any error is caught, because this code also runs in the Service watch, which all tenants share.
      warnings.push(invalidAnnotationWarning(annotation.key, (error as Error).message));
      frozen = true;
      return [annotation.whileInvalid];
    }
  };
  const readRule = (rule: Rule): ParsedRule[] =>
    read(rule).filter(({ conflictsWith }) => {
      const { key, needsOneOf } = rule;
      const ignore = (because: string): false => {
        warnings.push({ reason: 'AnnotationIgnored', message: `${key} is ignored, because ${because}.` });
        return false;
      };
      if (conflictsWith && has(conflictsWith)) return ignore(`${conflictsWith} is set and wins`);
      return !needsOneOf || needsOneOf.some(has) || ignore(`it applies only to ${needsOneOf.join(' and ')}`);
    });
  const [sources, rules] = [SOURCES.flatMap(read), RULES.flatMap(readRule)];
  return { sources, rules, frozen };
}

function problemOf(unusable: Unusable): string {
  if ('misspeltAs' in unusable) return `the key is misspelt as ${unusable.misspeltAs}`;
  const { length, limit, isShared } = unusable;
  return `${isShared ? "the Service's annotations together have" : 'it has'} ${length} characters; the limit is ${limit}`;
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

/** Warns of the annotations on a Service that is not governed by them. */
export function ignoredKeyWarnings(service: Service, because: string): Warning[] {
  const present = Object.values(RoutingKey).filter((key) => service.annotations.has(key));
  if (present.length === 0) return [];
  const message = `${present.join(' and ')} ${present.length > 1 ? 'are' : 'is'} ignored, because ${because}.`;
  return [{ reason: 'AnnotationIgnored', message }];
}
