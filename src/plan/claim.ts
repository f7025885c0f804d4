import { NONE } from '../model/fields.ts';
import { Label, Manager, OUR_WRITER, STOCK_WRITERS } from '../model/keys.ts';
import type { Endpoints, Named, Service } from '../model/objects.ts';
import { addressesOf, holdsState, podOf } from '../model/published.ts';
import type { Selector } from '../model/selector.ts';
import { consentWarnings } from './borrowing/consent.ts';
import type { ClusterView } from './cluster-view.ts';
import {
  ignoredKeyWarnings,
  optInKeyOf,
  optsIn,
  parseRouting,
  type Routing,
  routingKeysOf,
  silencedKeysOf,
  SOURCE_KEYS,
  traitsOf,
  unknownKeyWarnings,
} from './routing.ts';
import type { Settings } from './settings.ts';
import { PodSelection } from './sources/pods.ts';
import type { Warning } from './warning.ts';

export interface Managed {
  readonly action: 'manage';
  readonly service: Service;
  /** The Service is governed by our annotations alone, and is published under our labels rather than under stock's. */
  readonly annotated: boolean;
  readonly routing: Routing;
}

export type Claim =
  | Managed
  /** The Service belongs to stock now. Our objects follow its selector until stock has replaced them. */
  | {
      readonly action: 'give-back';
      readonly service: Service;
      readonly selector: Selector;
      readonly routing: Routing;
    }
  /** The Service is gone, or no controller manages it. The objects that we left behind are deleted. */
  | { readonly action: 'clean-up'; readonly service: Service | undefined; readonly routing?: undefined }
  /** A hand-written Endpoints is in the way, so nothing is added. `routing` is undefined for default/kubernetes. */
  | { readonly action: 'keep-off'; readonly service: Service; readonly routing?: Routing };

/** Decides whose Service this is. It reads only the present state, so the answer is also right after downtime. */
export function claimService(
  service: Service | undefined,
  endpoints: Endpoints | undefined,
  settings: Settings,
  warnings: Warning[] = [],
): Claim {
  if (!service) return { action: 'clean-up', service };
  if (service.namespace === 'default' && service.name === 'kubernetes')
    return { action: 'keep-off', service };
  warnings.push(...unknownKeyWarnings(service), ...consentWarnings(service));
  if (service.type === 'ExternalName') {
    warnings.push(...ignoredKeyWarnings(routingKeysOf(service), 'an ExternalName Service has no endpoints'));
    return { action: 'clean-up', service };
  }
  if (service.selector) return claimBesideSelector(service, service.selector, settings, warnings);
  const source = optInKeyOf(service);
  if (!source) {
    warnings.push(...ignoredKeyWarnings(routingKeysOf(service), `none of ${SOURCE_KEYS.join(', ')} is set`));
    return { action: 'clean-up', service };
  }
  if (endpoints && isHandWritten(endpoints)) {
    const remedy = holdsState(endpoints)
      ? "Its annotations may be another program's state, so opt in with a new Service."
      : 'Delete that Endpoints to opt in.';
    const message = `${source} is ignored, because Endpoints ${service.name} holds addresses that no controller wrote. ${remedy}`;
    warnings.push({ reason: 'ForeignEndpoints', message });
    return { action: 'keep-off', service, routing: parseRouting(service, settings, []) };
  }
  return {
    action: 'manage',
    service,
    annotated: true,
    routing: parseRouting(service, settings, warnings),
  };
}

function claimBesideSelector(
  service: Service,
  selector: Selector,
  settings: Settings,
  warnings: Warning[],
): Claim {
  const silenced = silencedKeysOf(service);
  warnings.push(...ignoredKeyWarnings(silenced, 'spec.selector is set and wins'));
  if (optsIn(service) && settings.maintainsSlices)
    return {
      action: 'manage',
      service,
      annotated: false,
      routing: parseRouting(service, settings, warnings),
    };

  const idle = routingKeysOf(service).filter((key) => !silenced.includes(key));
  const because = optsIn(service)
    ? 'what is added to spec.selector goes into slices, which this install does not write'
    : 'no annotation adds a backend that it could apply to';
  warnings.push(...ignoredKeyWarnings(idle, because));
  const routing = { sources: [new PodSelection(selector)], rules: NONE, frozen: false };
  if (settings.scope === 'annotated') return { action: 'give-back', service, selector, routing };
  return { action: 'manage', service, annotated: false, routing };
}

/** The Service's routing, if this install would manage the Service when no hand-written Endpoints is in the way. */
export function routingOf(service: Service | undefined, settings: Settings): Routing | undefined {
  const claim = claimService(service, undefined, settings);
  return claim.action === 'manage' ? claim.routing : undefined;
}

/** The Leases, or the other Services, that the Service's annotations name. `services` includes the lenders. */
export function namedBy(
  service: Service | undefined,
  what: 'leases' | 'services' | 'lenders',
  settings: Settings,
): Named[] {
  const routing = routingOf(service, settings);
  if (!service || !routing) return [];
  const { namespace } = service;
  return traitsOf(routing).flatMap((traits) => [
    ...(what === 'lenders' ? [] : (traits[what] ?? []).map((name) => ({ namespace, name }))),
    ...(what === 'leases' ? [] : (traits.lenders ?? [])),
  ]);
}

/** Adds the Services of the same namespace that the verdicts of these depend on, directly or through others. */
export function withFollowed(
  services: readonly Service[],
  view: Pick<ClusterView, 'service'>,
  settings: Settings,
): Service[] {
  const found = new Set(services);
  for (const service of found) {
    for (const other of namedBy(service, 'services', settings).flatMap((id) => view.service(id) ?? []))
      if (other.namespace === service.namespace) found.add(other);
  }
  return [...found];
}

export function isHandWritten(endpoints: Endpoints): boolean {
  const { labels, writer } = endpoints;
  const manager = labels.get(Label.endpointsManager);
  if (manager === Manager.ours || manager === Manager.stockEndpoints) return false;
  // Before Kubernetes 1.33 stock does not label its Endpoints, so only the field manager identifies them.
  if (writer === OUR_WRITER || STOCK_WRITERS.has(writer)) return false;
  // An object that has once been empty has no field manager for its addresses. But only a controller names pods by UID.
  return addressesOf(endpoints).some((address) => writer !== '' || !podOf(address)?.uid);
}
