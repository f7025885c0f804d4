// The projection of the Gateway API's routes, of all five kinds.
import { metaOf } from '../../model/fields.ts';
import type { Call, CallerMeta, HttpRule, PathMatch } from './callers.ts';
import { type Condition, currentConditions, GATEWAY_GROUP } from './gateway.ts';
import type { Reference } from './references.ts';
import type { WireBackendRef, WireFilter, WireParentRef, WireRoute, WireRouteMatch } from './wire-callers.ts';

export interface ParentRef extends Reference {
  /** False for the other parents, such as a ListenerSet or a mesh's Service. */
  readonly isGateway: boolean;
  readonly sectionName: string;
  readonly port: number | undefined;
}

export interface Parent extends ParentRef {
  /** What the route's status says about this parent. */
  readonly conditions: readonly Condition[];
}

export interface Route extends CallerMeta {
  readonly is: 'route';
  readonly hostnames: readonly string[];
  readonly parents: readonly Parent[];
  /** The route asks for a default Gateway, or has a parent that only its status shows. */
  readonly hasImplicitParent: boolean;
  readonly rules: readonly HttpRule[];
}

const PATH_TYPES = new Map<unknown, PathMatch['type']>([
  ['Exact', 'exact'],
  ['RegularExpression', 'regex'],
]);

export function projectRoute(wire: WireRoute, kind: string): Route {
  const { spec, status } = wire;
  const meta = metaOf(wire);
  const hostnames = spec?.hostnames ?? [];
  const parents = (spec?.parentRefs ?? []).map((stated) => {
    const reference = parentRefOf(stated, meta.namespace);
    const conditions = (status?.parents ?? [])
      .filter(
        ({ parentRef }) =>
          JSON.stringify(parentRefOf(parentRef ?? {}, meta.namespace)) === JSON.stringify(reference),
      )
      .flatMap((entry) => currentConditions(wire, entry.conditions));
    return { ...reference, conditions };
  });
  // In a mesh, a route is attached to a Service, and may cross namespaces without a grant.
  const isMesh = parents.length > 0 && parents.every((parent) => parent.kind === 'Service');
  const callOf = ({ group, kind: target, namespace, name, port }: WireBackendRef): Call[] => {
    if (!name || group || (target ?? 'Service') !== 'Service') return [];
    const service = { namespace: namespace || meta.namespace, name };
    const needsGrant = service.namespace !== meta.namespace && !isMesh;
    return [
      { service, port: port ?? undefined, isUdp: kind === 'UDPRoute', via: hostnames.join(), needsGrant },
    ];
  };
  const rules = (spec?.rules ?? []).map(({ matches, backendRefs, filters }) => ({
    hosts: hostnames,
    paths: (matches?.length ? matches : [{}]).map(pathMatchOf),
    calls: [
      ...(backendRefs ?? []).flatMap((backend) => [backend, ...referencesIn(backend.filters)]),
      ...referencesIn(filters),
    ].flatMap(callOf),
  }));
  return {
    ...meta,
    is: 'route',
    kind,
    hostnames,
    parents,
    hasImplicitParent: spec?.useDefaultGateways === 'All' || Boolean(status?.parents?.length),
    rules,
    calls: rules.flatMap(({ calls }) => calls),
  };
}

function parentRefOf(
  { group, kind, namespace, name, sectionName, port }: WireParentRef,
  own: string,
): ParentRef {
  return {
    kind: kind ?? 'Gateway',
    namespace: namespace || own,
    name: name ?? '',
    isGateway: (group ?? GATEWAY_GROUP) === GATEWAY_GROUP && (kind ?? 'Gateway') === 'Gateway',
    sectionName: sectionName ?? '',
    port: port ?? undefined,
  };
}

function referencesIn(filters: readonly WireFilter[] | null | undefined): WireBackendRef[] {
  return (filters ?? []).flatMap(
    ({ requestMirror, externalAuth }) => (requestMirror ?? externalAuth)?.backendRef ?? [],
  );
}

function pathMatchOf({ path, method, headers, queryParams }: WireRouteMatch): PathMatch {
  return {
    type: PATH_TYPES.get(path?.type) ?? 'prefix',
    value: path?.value ?? '/',
    isConditional: Boolean(method ?? (headers?.length || queryParams?.length)),
  };
}
