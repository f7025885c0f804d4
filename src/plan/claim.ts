import { NONE } from '../model/fields.ts';
import { Label, Manager, OUR_WRITER, STOCK_WRITERS } from '../model/keys.ts';
import type { Endpoints, Named, Service } from '../model/objects.ts';
import { addressesOf, holdsState, podOf } from '../model/published.ts';
import type { Selector } from '../model/selector.ts';
import {
  ignoredKeyWarnings,
  namedLeases,
  namedServices,
  optsIn,
  parseRouting,
  type Routing,
  SOURCE_KEYS,
  unknownKeyWarnings,
} from './routing.ts';
import { PodSelection } from './sources/pods.ts';
import type { Settings, Warning, World } from './world.ts';

export interface Managed {
  readonly action: 'manage';
  readonly service: Service;
  /** Governed by our annotations and published under our labels, rather than under stock's. */
  readonly annotated: boolean;
  readonly routing: Routing;
}

export type Claim =
  | Managed
  /** Stock's Service. Our objects follow its selector until stock has replaced them. */
  | {
      readonly action: 'hand-over';
      readonly service: Service;
      readonly selector: Selector;
      readonly routing: Routing;
    }
  /** Nobody's Service, or none at all. What we left behind goes. */
  | { readonly action: 'clean-up'; readonly service: Service | undefined; readonly routing?: undefined }
  /** Hand-written Endpoints are in the way, so nothing is added. Without routing: the API server's own Service. */
  | { readonly action: 'keep-off'; readonly service: Service; readonly routing?: Routing };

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
    const routing = { selections: [new PodSelection(selector)], effects: NONE, frozen: false };
    if (settings.scope === 'annotated') return { action: 'hand-over', service, selector, routing };
    return { action: 'manage', service, annotated: false, routing };
  }
  if (!optsIn(service)) {
    warnings.push(...ignoredKeyWarnings(service, `none of ${SOURCE_KEYS.join(', ')} is set`));
    return { action: 'clean-up', service };
  }
  if (endpoints && isHandWritten(endpoints)) {
    const source = SOURCE_KEYS.find((key) => service.annotations.has(key));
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

/** Undefined unless this install would manage the Service, were nothing in the way. */
export function routingOf(service: Service | undefined, settings: Settings): Routing | undefined {
  const claim = claimService(service, undefined, settings);
  return claim.action === 'manage' ? claim.routing : undefined;
}

export function leasesOf(service: Service | undefined, settings: Settings): Named[] {
  const routing = routingOf(service, settings);
  return service && routing ? namedLeases(routing, service) : [];
}

/** The Services that this one's verdicts rest on directly. */
export function servicesFollowedBy(service: Service | undefined, settings: Settings): Named[] {
  const routing = routingOf(service, settings);
  return service && routing ? namedServices(routing, service) : [];
}

/** With the Services that their verdicts rest on, and theirs in turn. */
export function withFollowed(
  services: readonly Service[],
  world: Pick<World, 'service'>,
  settings: Settings,
): Service[] {
  const found = new Set(services);
  for (const service of found) {
    for (const other of servicesFollowedBy(service, settings).flatMap((id) => world.service(id) ?? []))
      found.add(other);
  }
  return [...found];
}

function isHandWritten(endpoints: Endpoints): boolean {
  const { labels, writer } = endpoints;
  const manager = labels.get(Label.endpointsManager);
  if (manager === Manager.ours || manager === Manager.stockEndpoints) return false;
  // Before Kubernetes 1.33 only the field manager tells.
  if (writer === OUR_WRITER || STOCK_WRITERS.has(writer)) return false;
  // None is recorded any more for an object that has once been empty. But only a controller names pods by UID.
  return addressesOf(endpoints).some((address) => writer !== '' || !podOf(address)?.uid);
}
