import { closest } from 'fastest-levenshtein';
import { Annotation, OUR_PREFIX } from '../model/keys.ts';
import type { Service } from '../model/objects.ts';
import { isDnsLabel, isDnsName, parseSelector, SelectorError } from '../model/selector-parser.ts';
import type { Selector } from '../model/selector.ts';
import type { AllowedNetworks, Warning } from './world.ts';

/** Stands for an annotation that is present and cannot be used. */
export const INVALID = Symbol('invalid');
export type Invalid = typeof INVALID;

export type ActiveRule = { readonly mode: 'sticky' } | { readonly mode: 'lease'; readonly lease: string };

/** How a Service picks its pods and judges them. */
export interface Rules {
  readonly selector: Selector | Invalid;
  readonly active?: ActiveRule | Invalid | undefined;
  readonly readyContainers?: readonly string[] | Invalid | undefined;
  readonly network?: string | Invalid | undefined;
}

const OUR_KEYS: readonly string[] = Object.values(Annotation).filter((key) => key.startsWith(OUR_PREFIX));

class InvalidValue extends Error {}

export function parseRules(service: Service, allowed: AllowedNetworks, warnings: Warning[]): Rules {
  function read<T>(key: string, parse: (value: string) => T): T | Invalid | undefined {
    const value = service.annotations.get(key);
    try {
      return value === undefined ? undefined : parse(value);
    } catch (error) {
      if (!(error instanceof InvalidValue || error instanceof SelectorError)) throw error;
      const message = `${key}: ${error.message}. No pod is added until this is fixed.`;
      warnings.push({ reason: 'InvalidAnnotation', message });
      return INVALID;
    }
  }
  return {
    selector: read(Annotation.selector, parseSelector) ?? INVALID,
    active: read(Annotation.active, parseActive),
    readyContainers: read(Annotation.readyContainers, parseContainerNames),
    network: read(Annotation.network, (value) => parseNetwork(value.trim(), allowed)),
  };
}

export function hasInvalidRule({ selector, active, readyContainers, network }: Rules): boolean {
  return selector === INVALID || active === INVALID || readyContainers === INVALID || network === INVALID;
}

function refuse(expected: string, value: string): never {
  throw new InvalidValue(`expected ${expected} but found ${JSON.stringify(value.slice(0, 80))}`);
}

function parseActive(value: string): ActiveRule {
  if (value.trim() === 'sticky') return { mode: 'sticky' };
  const lease = /^lease\/(.+)$/.exec(value.trim())?.[1] ?? '';
  return isDnsName(lease) ? { mode: 'lease', lease } : refuse('"sticky" or "lease/NAME"', value);
}

function parseContainerNames(value: string): string[] {
  const names = value.split(',').map((name) => name.trim());
  return names.every(isDnsLabel) ? names : refuse('container names, separated by commas,', value);
}

export function isNetworkName(text: string): boolean {
  const [namespace = '', name = '', ...rest] = text.split('/');
  return isDnsLabel(namespace) && isDnsName(name) && rest.length === 0;
}

function parseNetwork(value: string, allowed: AllowedNetworks): string {
  if (!isNetworkName(value)) refuse('NAMESPACE/NAME', value);
  if (!allowed.has(value)) {
    throw new InvalidValue(
      `network ${value} is not allowed; the operator allows it with --allow-network ${value}=CIDR`,
    );
  }
  return value;
}

export function unknownKeyWarnings(service: Service): Warning[] {
  const warnings: Warning[] = [];
  for (const key of service.annotations.keys()) {
    if (!key.startsWith(OUR_PREFIX) || OUR_KEYS.includes(key)) continue;
    const message = `${key} is not an annotation of endpointer. Did you mean ${closest(key, OUR_KEYS)}?`;
    warnings.push({ reason: 'UnknownAnnotation', message });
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

/** The Lease that decides this Service's active pod. */
export function leaseNamedBy({ active }: Rules): string | undefined {
  return active !== INVALID && active?.mode === 'lease' ? active.lease : undefined;
}
