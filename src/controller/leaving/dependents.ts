// Which Services depend on the controller, and what each would lose without it.
import { SERVICES } from '../../cluster/resources.ts';
import type { Api } from '../../kube/client/api.ts';
import { RoutingKey } from '../../model/keys.ts';
import { byName, type Service } from '../../model/objects.ts';
import { projectService } from '../../model/project.ts';
import { parseSelector } from '../../model/selector-parser.ts';
import type { Dictionary, WireService } from '../../model/wire.ts';
import { routingKeysOf, silencedKeysOf } from '../../plan/routing.ts';

export interface ListedService extends Service {
  /** The Helm release, as NAMESPACE/NAME, whose uninstall deletes the Service. */
  readonly deletedWith: string | undefined;
}

export interface WayBack {
  /** The `spec.selector` that says the same as the annotations, if there is one. */
  readonly selector: Dictionary | undefined;
  readonly losses: readonly string[];
}

const LOSSES: Readonly<Record<string, string>> = {
  [RoutingKey.nodes]: 'its Nodes',
  [RoutingKey.addresses]: 'its outside addresses',
  [RoutingKey.services]: "the other Services' backends",
  [RoutingKey.network]: "its pods' addresses on the secondary network",
  [RoutingKey.readyContainers]: 'judging pods by some of their containers',
  [RoutingKey.standbysOf]: 'leaving out the active backend',
  [RoutingKey.podProbe]: 'the probe of its pods',
  [RoutingKey.active]: 'its single active backend, so every standby would get traffic',
  [RoutingKey.failOpen]: 'failing open',
  [RoutingKey.fallback]: 'its fallback',
};

/** An undefined namespace stands for all. */
export async function listServices(
  api: Api,
  namespaces: readonly (string | undefined)[],
): Promise<ListedService[]> {
  const project = (wire: WireService): ListedService => {
    const annotations = wire.metadata?.annotations ?? {};
    const release = `${annotations['meta.helm.sh/release-namespace']}/${annotations['meta.helm.sh/release-name']}`;
    return {
      ...projectService(wire),
      deletedWith: annotations['helm.sh/resource-policy'] === 'keep' ? undefined : release,
    };
  };
  const services: ListedService[] = [];
  for (const namespace of namespaces)
    await api.list({ ...SERVICES, project }, { namespace }, (one) => void services.push(one));
  return services.filter(({ type }) => type !== 'ExternalName').sort(byName);
}

export function wayBackOf(service: Service): WayBack {
  const { annotations, unusable } = service;
  const silenced = silencedKeysOf(service);
  const isOff = (key: string): boolean =>
    key === RoutingKey.failOpen && annotations.get(key)?.trim() === 'false';
  const inForce = routingKeysOf(service).filter((key) => !silenced.includes(key) && !isOff(key));
  const losses = inForce.flatMap((key) => LOSSES[key] ?? []);
  const key = [RoutingKey.selector, RoutingKey.specSelector].find((one) => inForce.includes(one));
  const pairs = key && !unusable.has(key) ? pairsOf(annotations.get(key) ?? '') : undefined;
  if (key && !pairs) losses.unshift('its selector, which spec.selector cannot express');
  return { selector: losses.length === 0 ? pairs : undefined, losses };
}

function pairsOf(text: string): Dictionary | undefined {
  try {
    const pairs = new Map<string, string>();
    for (const { key, operator, values } of parseSelector(text)) {
      const [value = '', ...others] = new Set(values);
      if (operator !== 'in' || others.length > 0 || (pairs.get(key) ?? value) !== value) return undefined;
      pairs.set(key, value);
    }
    return Object.fromEntries(pairs);
  } catch {
    return undefined;
  }
}
