import { LabelIndex } from '../indexes/label-index.ts';
import { groupBy } from '../model/group.ts';
import { byName, compareText, type ContainerPort, keyOf, type Named, type Port } from '../model/objects.ts';
import { OTHER_NAMESPACES } from './gaps.ts';
import type { Caller, Inventory } from './inventory.ts';
import type { Call } from './model/callers.ts';
import type { ServiceDetail } from './model/details.ts';
import type { Monitor, Scrape } from './model/monitor.ts';
import { wholeMatcher } from './regex.ts';
import { Vocabulary } from './spelling.ts';

/** A reference to a Service, with the object that makes it and the Service that it leads to. */
export interface Link {
  readonly caller: Caller | Monitor;
  /** The Service's name is empty for a ServiceMonitor that selects none. */
  readonly call: Call;
  readonly service: ServiceDetail | undefined;
  /** Set if the caller is a ServiceMonitor that selects some Service. */
  readonly scrape?: Scrape;
  readonly lacksPort: boolean;
}

export function isCallTo({ port, isUdp }: Call, { name, port: number, protocol }: Port): boolean {
  return protocol === (isUdp ? 'UDP' : 'TCP') && (port === name || port === number);
}

/** Whether every Service that the link could lead to has been read. */
export function isFullySeen({ caller, call }: Link, { gaps }: Inventory): boolean {
  const places =
    caller.is === 'monitor' ? (caller.namespaces ?? [OTHER_NAMESPACES]) : [call.service.namespace];
  return !places.some((place) => gaps.hides('services', place));
}

/** Who calls which Service. */
export class Links {
  readonly all: readonly Link[];
  readonly #inventory: Inventory;
  readonly #byService: ReadonlyMap<string, readonly Link[]>;
  readonly #names = new Map<string, Vocabulary>();

  constructor(inventory: Inventory) {
    this.#inventory = inventory;
    const named = inventory.callers().flatMap((caller) =>
      caller.calls.map((call) => {
        const service = inventory.cluster.service(call.service);
        return {
          caller,
          call,
          service,
          lacksPort: service !== undefined && lacksPort(service, call, caller),
        };
      }),
    );
    this.all = [...named, ...monitorLinks(inventory)].sort(
      (a, b) => compareText(a.caller.kind, b.caller.kind) || byName(a.caller, b.caller),
    );
    this.#byService = groupBy(this.all, ({ call }) => keyOf(call.service));
  }

  to(service: Named): readonly Link[] {
    return this.#byService.get(keyOf(service)) ?? [];
  }

  /** The names of Services in the same namespace that may have been meant, the closest first. */
  namesNear({ namespace, name }: Named): string[] {
    const names =
      this.#names.get(namespace) ??
      new Vocabulary(this.#inventory.stores.services.inNamespace(namespace).keys());
    this.#names.set(namespace, names);
    return names.lookAlikes(name);
  }
}

function lacksPort({ type, ports }: ServiceDetail, call: Call, caller: Caller): boolean {
  // The Gateway API demands a port in every reference to a Service.
  if (call.port === undefined) return caller.is === 'route';
  // An ExternalName needs no ports: a port number is passed on to its target unchanged.
  if (type === 'ExternalName' && typeof call.port === 'number') return false;
  return !ports.some((port) => isCallTo(call, port));
}

/** Prometheus scrapes a port wherever it finds it, so it is missing only if none of the selected Services has it. */
function monitorLinks(inventory: Inventory): Link[] {
  const { monitors, services } = inventory.stores;
  if (monitors.list().length === 0) return [];
  const index = new LabelIndex(services);
  const everywhere = [...new Set(services.list().map(({ namespace }) => namespace))];
  return monitors.list().flatMap((monitor) => {
    const link = (service: ServiceDetail | undefined, port?: Call['port']): Link => {
      const id = { namespace: (service ?? monitor).namespace, name: service?.name ?? '' };
      return { caller: monitor, service, call: { service: id, port, via: '' }, lacksPort: false };
    };
    const selected = (monitor.namespaces ?? everywhere)
      .flatMap((namespace) => index.matching(namespace, monitor.selector))
      .sort(byName);
    if (selected.length === 0) return link(undefined);
    return monitor.scrapes.flatMap((scrape) => {
      const having = selected.filter(offering(scrape, inventory));
      return having.length > 0
        ? having.map((service) => ({ ...link(service, scrape.isOfPods ? undefined : scrape.port), scrape }))
        : { ...link(selected[0], scrape.port), scrape, lacksPort: true };
    });
  });
}

/** Returns a test for whether Prometheus would find the port behind a Service. */
function offering({ port, isOfPods }: Scrape, inventory: Inventory): (service: ServiceDetail) => boolean {
  if (port === undefined) return () => true;
  const { cluster } = inventory;
  const isNamed = wholeMatcher(String(port));
  const fits = (own: ContainerPort): boolean =>
    typeof port === 'number' ? own.port === port : isNamed(own.name);
  return (service) => {
    // Prometheus reads the published ports, which for a Service without a selector can be more than its own.
    if (!isOfPods)
      return [service, ...cluster.slicesOf(service), ...(cluster.endpoints(service)?.subsets ?? [])].some(
        ({ ports }) => ports.some(fits),
      );
    const selector = inventory.selectorOf(service);
    const pods = selector ? cluster.podsMatching(service.namespace, selector) : [];
    return pods.length === 0 || pods.some(({ ports }) => ports.some(fits));
  };
}
