import { Annotation, Label, Manager, OUR_WRITER, STOCK_WRITERS } from '../model/keys.ts';
import type { Endpoints, Service } from '../model/objects.ts';
import type { Selector } from '../model/selector.ts';
import { ignoredKeyWarnings, parseRules, type Rules, unknownKeyWarnings } from './annotations.ts';
import type { Settings, Warning } from './world.ts';

export interface Managed {
  readonly action: 'manage';
  readonly service: Service;
  /** Governed by our annotations and published under our labels, rather than under stock's. */
  readonly annotated: boolean;
  readonly rules: Rules;
}

export type Claim =
  | Managed
  /** Stock's Service. Slices of ours go once stock has published its own. */
  | { readonly action: 'hand-over'; readonly service: Service; readonly selector: Selector }
  /** Nobody's Service, or none at all. What we left behind goes. */
  | { readonly action: 'clean-up'; readonly service: Service | undefined }
  /** Someone else's work is in the way, or the Service is the API server's own. */
  | { readonly action: 'keep-off'; readonly service: Service };

/** Decides whose Service this is, from the present state alone: so it also holds after downtime. */
export function claimService(
  service: Service | undefined,
  endpoints: Endpoints | undefined,
  settings: Settings,
  warnings: Warning[] = [],
): Claim {
  if (!service) return { action: 'clean-up', service };
  if (service.namespace === 'default' && service.name === 'kubernetes')
    return { action: 'keep-off', service };
  warnings.push(...unknownKeyWarnings(service));
  if (service.type === 'ExternalName') {
    warnings.push(...ignoredKeyWarnings(service, 'an ExternalName Service has no endpoints'));
    return { action: 'clean-up', service };
  }
  const { selector } = service;
  if (selector) {
    warnings.push(...ignoredKeyWarnings(service, 'spec.selector is set and wins'));
    if (settings.scope === 'annotated') return { action: 'hand-over', service, selector };
    return { action: 'manage', service, annotated: false, rules: { selector } };
  }
  if (!service.annotations.has(Annotation.selector)) {
    warnings.push(...ignoredKeyWarnings(service, `${Annotation.selector} is not set`));
    return { action: 'clean-up', service };
  }
  if (endpoints && isHandWritten(endpoints)) {
    const message = `${Annotation.selector} is ignored, because Endpoints ${service.name} holds addresses that no controller wrote. Delete that Endpoints to opt in.`;
    warnings.push({ reason: 'ForeignEndpoints', message });
    return { action: 'keep-off', service };
  }
  return {
    action: 'manage',
    service,
    annotated: true,
    rules: parseRules(service, settings.allowedNetworks, warnings),
  };
}

function isHandWritten({ labels, subsets, writer }: Endpoints): boolean {
  const manager = labels.get(Label.endpointsManager);
  if (manager === Manager.ours || manager === Manager.stockEndpoints) return false;
  // Before Kubernetes 1.33 only the field manager tells.
  if (writer === OUR_WRITER || STOCK_WRITERS.has(writer)) return false;
  return subsets.some(({ ready, notReady }) => ready.length + notReady.length > 0);
}
