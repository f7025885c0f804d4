// Reads a Service's annotations, for the sources and rules that own them.
import { closest } from 'fastest-levenshtein';
import { Annotation, OUR_PREFIX } from '../model/keys.ts';
import type { Named, Service } from '../model/objects.ts';
import type { Selector } from '../model/selector.ts';
import { type Effect, invalidAnnotation, type Selection, type ServiceAnnotation } from './annotation.ts';
import { RULES } from './rules/index.ts';
import { SOURCES } from './sources/index.ts';
import type { Settings, Warning } from './world.ts';

/** Where a Service gets its backends, and the rules that apply to them. */
export interface Routing {
  readonly selections: readonly Selection[];
  readonly effects: readonly Effect[];
  /** An annotation is invalid, so no backend is added. */
  readonly frozen: boolean;
}

export const SOURCE_KEYS = SOURCES.map(({ key }) => key);
const OUR_KEYS = [...SOURCE_KEYS, ...RULES.map(({ key }) => key)];
const KNOWN_KEYS = [...OUR_KEYS, Annotation.ignore];

/** Reported for one Service. */
const MAX_UNKNOWN_KEYS = 5;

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
  const read = <T>(annotation: ServiceAnnotation<T>): T[] => {
    const value = service.annotations.get(annotation.key);
    try {
      return value === undefined ? [] : [annotation.parse(value, settings, service.namespace)];
    } catch (error) {
      // Whatever was thrown: this also runs in the Service watch, which all tenants share.
      warnings.push(invalidAnnotation(annotation.key, (error as Error).message));
      frozen = true;
      return [annotation.whileInvalid];
    }
  };
  const [selections, effects] = [SOURCES.flatMap(read), RULES.flatMap(read)];
  return { selections, effects, frozen };
}

export function isExclusive(routing: Routing | undefined): boolean {
  return routing?.effects.some(({ exclusive }) => exclusive) ?? false;
}

export function isGapless({ effects }: Routing): boolean {
  return effects.some(({ gapless }) => gapless);
}

/** Every pod that can affect the Service matches one of these. */
export function watchedSelectors({ selections, effects }: Routing): Selector[] {
  return [...selections, ...effects].flatMap(({ podSelectors = [] }) => podSelectors);
}

/** The selector that the Service's author wrote, if there is one and it is valid. */
export function statedSelector({ selections }: Routing): Selector | undefined {
  return selections.flatMap(({ podSelectors = [] }) => podSelectors).find(({ length }) => length > 0);
}

export function namedLeases({ selections, effects }: Routing, { namespace }: Named): Named[] {
  return [...selections, ...effects].flatMap(({ leases = [] }) =>
    leases.map((name) => ({ namespace, name })),
  );
}

export function watchedNodes({ selections }: Routing): Selector | undefined {
  return selections.find(({ nodeSelector }) => nodeSelector)?.nodeSelector;
}

export function namedServices({ effects }: Routing, { namespace }: Named): Named[] {
  return effects.flatMap(({ services = [] }) => services.map((name) => ({ namespace, name })));
}

export function unknownKeyWarnings(service: Service): Warning[] {
  const warnings: Warning[] = [];
  for (const key of service.annotations.keys()) {
    if (!key.startsWith(OUR_PREFIX) || KNOWN_KEYS.includes(key)) continue;
    const message = `${key} is not an annotation of endpointer. Did you mean ${closest(key, KNOWN_KEYS)}?`;
    if (warnings.push({ reason: 'UnknownAnnotation', message }) === MAX_UNKNOWN_KEYS) break;
  }
  return warnings;
}

/** For a Service that is not governed by its annotations, although it may have some. */
export function ignoredKeyWarnings(service: Service, because: string): Warning[] {
  const present = OUR_KEYS.filter((key) => service.annotations.has(key));
  if (present.length === 0) return [];
  const message = `${present.join(' and ')} ${present.length > 1 ? 'are' : 'is'} ignored, because ${because}.`;
  return [{ reason: 'AnnotationIgnored', message }];
}
