// Projections of the Gateway API's Gateways and ReferenceGrants.
import { metaOf } from '../../model/fields.ts';
import type { Meta } from '../../model/objects.ts';
import type { Selector } from '../../model/selector.ts';
import { labelSelector } from './label-selector.ts';
import { causeText } from './why-unready.ts';
import type { WireGateway, WireGenerational, WireGrant, WireObservedCondition } from './wire-callers.ts';

export const GATEWAY_GROUP = 'gateway.networking.k8s.io';

export interface Condition {
  readonly type: string;
  readonly status: string;
  /** The whole condition, as a message quotes it. */
  readonly text: string;
}

export interface Listener {
  readonly name: string;
  readonly port: number;
  readonly protocol: string;
  /** '' stands for any host. */
  readonly hostname: string;
  /** The kinds of route that the listener takes. An empty list leaves that to its protocol. */
  readonly kinds: readonly string[];
  /** The namespaces whose routes the listener takes. */
  readonly from: 'Same' | 'All' | Selector;
  readonly conditions: readonly Condition[];
}

export interface Gateway extends Meta {
  readonly listeners: readonly Listener[];
  readonly conditions: readonly Condition[];
}

/** A ReferenceGrant, as far as it lets routes use Services. */
export interface Grant extends Meta {
  readonly from: readonly { readonly kind: string; readonly namespace: string }[];
  /** '' stands for every Service. */
  readonly services: readonly string[];
}

/** Leaves out the conditions that a controller wrote about an earlier spec of the object. */
export function currentConditions(
  { metadata }: WireGenerational,
  conditions: readonly WireObservedCondition[] | null | undefined,
): Condition[] {
  return (conditions ?? [])
    .filter(
      ({ observedGeneration }) => !observedGeneration || observedGeneration >= (metadata?.generation ?? 0),
    )
    .map((condition) => {
      const [type, status, cause] = [condition.type ?? '', condition.status ?? '', causeText(condition)];
      return { type, status, text: `${type} is ${status}${cause && ` (${cause})`}` };
    });
}

export function projectGateway(wire: WireGateway): Gateway {
  const listeners = (wire.spec?.listeners ?? []).map(
    ({ name, port, protocol, hostname, allowedRoutes }): Listener => {
      const { from, selector } = allowedRoutes?.namespaces ?? {};
      return {
        name: name ?? '',
        port: port ?? 0,
        protocol: protocol ?? '',
        hostname: hostname ?? '',
        kinds: (allowedRoutes?.kinds ?? []).map(({ kind }) => kind ?? ''),
        from: from === 'Selector' ? labelSelector(selector ?? {}) : from === 'All' ? from : 'Same',
        conditions: currentConditions(
          wire,
          wire.status?.listeners?.find((one) => one.name === name)?.conditions,
        ),
      };
    },
  );
  return { ...metaOf(wire), listeners, conditions: currentConditions(wire, wire.status?.conditions) };
}

export function projectGrant(wire: WireGrant): Grant {
  return {
    ...metaOf(wire),
    from: (wire.spec?.from ?? [])
      .filter(({ group }) => group === GATEWAY_GROUP)
      .map(({ kind, namespace }) => ({ kind: kind ?? '', namespace: namespace ?? '' })),
    services: (wire.spec?.to ?? [])
      .filter(({ group, kind }) => !group && kind === 'Service')
      .map(({ name }) => name ?? ''),
  };
}
