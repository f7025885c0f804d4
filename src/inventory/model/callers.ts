// Projections of the objects that send requests to Services.
import { metaOf } from '../../model/fields.ts';
import type { Meta, Named } from '../../model/objects.ts';
import type { Selector } from '../../model/selector.ts';
import { labelSelector } from './label-selector.ts';
import type {
  WireApiService,
  WireDefinition,
  WireGrant,
  WireIngress,
  WireIngressBackend,
  WireMonitor,
  WireRoute,
  WireServiceRef,
  WireWebhook,
  WireWebhooks,
} from './wire-callers.ts';

export const GATEWAY_GROUP = 'gateway.networking.k8s.io';

/** One reference to a Service. */
export interface Call {
  readonly service: Named;
  /** The number or the name of one of the Service's TCP ports. */
  readonly port: number | string | undefined;
  /** Which part of the caller: a host and path, or a webhook's name. */
  readonly via: string;
  /** What the API server cannot do while the Service does not answer. */
  readonly blocks?: string | undefined;
  readonly needsGrant?: boolean;
}

export interface Caller extends Meta {
  readonly kind: string;
  readonly calls: readonly Call[];
}

/** A ServiceMonitor. It finds its Services by their labels. */
export interface Monitor extends Meta {
  readonly kind: string;
  readonly selector: Selector;
  /** Undefined stands for all namespaces. */
  readonly namespaces: readonly string[] | undefined;
  /** Undefined for an endpoint that names a port of the pods, and none of the Service's. */
  readonly ports: readonly (string | undefined)[];
}

/** A ReferenceGrant, as far as it lets routes use Services. */
export interface Grant extends Meta {
  readonly from: readonly { readonly kind: string; readonly namespace: string }[];
  /** '' stands for every Service. */
  readonly services: readonly string[];
}

export function ingressCalls({ metadata, spec }: WireIngress): Call[] {
  const callOf = (backend: WireIngressBackend | null | undefined, via: string): Call[] => {
    const name = backend?.service?.name ?? backend?.serviceName;
    const port = backend?.service?.port?.name || backend?.service?.port?.number || backend?.servicePort;
    // The port `use-annotation` means that the name is an action of AWS's load balancer controller, and no Service.
    if (!name || port === 'use-annotation') return [];
    return [{ service: { namespace: metadata?.namespace ?? '', name }, port: port || undefined, via }];
  };
  return [
    ...callOf(spec?.defaultBackend ?? spec?.backend, 'default backend'),
    ...(spec?.rules ?? []).flatMap(({ host, http }) =>
      (http?.paths ?? []).flatMap(({ path, backend }) => callOf(backend, `${host || '*'}${path ?? ''}`)),
    ),
  ];
}

export function routeCalls({ metadata, spec }: WireRoute): Call[] {
  const own = metadata?.namespace ?? '';
  // In a mesh, a route is attached to a Service, and may cross namespaces without a grant.
  const isMesh = Boolean(spec?.parentRefs?.length && spec.parentRefs.every(({ kind }) => kind === 'Service'));
  const references = (spec?.rules ?? []).flatMap(({ backendRefs, filters }) => [
    ...(backendRefs ?? []),
    ...(filters ?? []).flatMap(({ requestMirror }) => requestMirror?.backendRef ?? []),
  ]);
  return references.flatMap(({ group, kind, namespace, name, port }) => {
    if (!name || group || (kind ?? 'Service') !== 'Service') return [];
    const service = { namespace: namespace || own, name };
    const via = spec?.hostnames?.join(',') ?? '';
    return { service, port: port ?? undefined, via, needsGrant: service.namespace !== own && !isMesh };
  });
}

export function webhookCalls({ webhooks }: WireWebhooks): Call[] {
  return (webhooks ?? []).flatMap((webhook) =>
    apiServerCall(webhook.clientConfig?.service, webhook.name ?? '', blockedBy(webhook)),
  );
}

function blockedBy({ failurePolicy, rules }: WireWebhook): string | undefined {
  if (failurePolicy === 'Ignore') return undefined;
  const listed = (words: readonly string[], all: string): string => {
    const distinct = [...new Set(words)];
    if (distinct.length === 0 || distinct.some((word) => word.startsWith('*'))) return all;
    return distinct.slice(0, 4).join(', ') + (distinct.length > 4 ? ' and more' : '');
  };
  const operations = (rules ?? []).flatMap((rule) => rule.operations ?? []);
  const resources = (rules ?? []).flatMap((rule) => rule.resources ?? []);
  return `${listed(operations, 'every write')} of ${listed(resources, 'whatever its rules match')}`;
}

export function conversionCalls({ metadata, spec }: WireDefinition): Call[] {
  if (spec?.conversion?.strategy !== 'Webhook') return [];
  const blocks = `every request for ${metadata?.name} that needs a conversion`;
  return apiServerCall(spec.conversion.webhook?.clientConfig?.service, 'conversion webhook', blocks);
}

export function apiServiceCalls({ spec }: WireApiService): Call[] {
  const blocks = `the ${spec?.group}/${spec?.version} API, its discovery, and with that the deletion of namespaces`;
  return apiServerCall(spec?.service, '', blocks);
}

function apiServerCall(
  to: WireServiceRef | null | undefined,
  via: string,
  blocks: string | undefined,
): Call[] {
  if (!to?.name) return [];
  return [{ service: { namespace: to.namespace ?? '', name: to.name }, port: to.port ?? 443, via, blocks }];
}

export function projectMonitor(wire: WireMonitor): Monitor {
  const meta = metaOf(wire);
  const { selector, namespaceSelector, endpoints } = wire.spec ?? {};
  const named = namespaceSelector?.matchNames?.length ? namespaceSelector.matchNames : [meta.namespace];
  return {
    ...meta,
    kind: 'ServiceMonitor',
    selector: labelSelector(selector ?? {}),
    namespaces: namespaceSelector?.any ? undefined : [...new Set(named)],
    ports: [...new Set((endpoints ?? []).map(({ port }) => port || undefined))],
  };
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
