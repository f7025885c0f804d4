import { LabelIndex } from '../indexes/label-index.ts';
import { groupBy } from '../model/group.ts';
import { byName, compareText, keyOf, type Named, type Port } from '../model/objects.ts';
import { OTHER_NAMESPACES } from './gaps.ts';
import type { Inventory } from './inventory.ts';
import type { Call, Monitor } from './model/callers.ts';
import type { ServiceDetail } from './model/details.ts';
import type { Reference } from './model/references.ts';
import { Vocabulary } from './spelling.ts';

/** A reference to a Service, with the object that makes it and the Service that it leads to. */
export interface Link {
  readonly caller: Reference;
  /** The Service's name is empty for a ServiceMonitor that selects none. */
  readonly call: Call;
  readonly service: ServiceDetail | undefined;
  readonly monitor?: Monitor;
  readonly lacksPort: boolean;
}

export function isCallTo({ port }: Call, { name, port: number, protocol }: Port): boolean {
  return protocol === 'TCP' && (port === name || port === number);
}

/** Whether every Service that the link could lead to has been read. */
export function isFullySeen({ call, monitor }: Link, { gaps }: Inventory): boolean {
  const places = monitor ? (monitor.namespaces ?? [OTHER_NAMESPACES]) : [call.service.namespace];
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
        return { caller, call, service, lacksPort: service !== undefined && lacksPort(service, call) };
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

function lacksPort({ type, ports }: ServiceDetail, call: Call): boolean {
  // An ExternalName needs no ports: a port number is passed on to its target unchanged.
  if (call.port === undefined || (type === 'ExternalName' && typeof call.port === 'number')) return false;
  return !ports.some((port) => isCallTo(call, port));
}

/** Prometheus scrapes a port wherever it finds it, so it is missing only if none of the selected Services has it. */
function monitorLinks({ stores, cluster }: Inventory): Link[] {
  const monitors = stores.monitors.list();
  if (monitors.length === 0) return [];
  const index = new LabelIndex(stores.services);
  const everywhere = [...new Set(stores.services.list().map(({ namespace }) => namespace))];
  // Prometheus reads the published ports, which for a Service without a selector can be more than its own.
  const portNames = (service: ServiceDetail): string[] =>
    [service, ...cluster.slicesOf(service), ...(cluster.endpoints(service)?.subsets ?? [])].flatMap(
      ({ ports }) => ports.map(({ name }) => name),
    );
  return monitors.flatMap((monitor) => {
    const link = (service: ServiceDetail | undefined, port: string | undefined): Link => {
      const id = { namespace: (service ?? monitor).namespace, name: service?.name ?? '' };
      return { caller: monitor, monitor, service, call: { service: id, port, via: '' }, lacksPort: false };
    };
    const selected = (monitor.namespaces ?? everywhere)
      .flatMap((namespace) => index.matching(namespace, monitor.selector))
      .sort(byName);
    if (selected.length === 0) return link(undefined, undefined);
    return monitor.ports.flatMap((port) => {
      const having = selected.filter((service) => port === undefined || portNames(service).includes(port));
      return having.length > 0
        ? having.map((service) => link(service, port))
        : { ...link(selected[0], port), lacksPort: true };
    });
  });
}
