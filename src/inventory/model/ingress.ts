import { metaOf } from '../../model/fields.ts';
import type { Meta } from '../../model/objects.ts';
import type { Call, CallerMeta, HttpRule, PathMatch } from './callers.ts';
import { ALB_TARGET_TYPE } from './details.ts';
import type { WireIngress, WireIngressBackend, WireIngressClass } from './wire-callers.ts';

export interface Ingress extends CallerMeta {
  readonly is: 'ingress';
  readonly rules: readonly HttpRule[];
  readonly className: string;
  /** The class in the older annotation. Controllers compare it with a flag of theirs, so it needs no IngressClass. */
  readonly annotatedClass: string;
  readonly hasAddress: boolean;
  readonly hasNginxAnnotations: boolean;
  readonly albTargetType: string;
}

export interface IngressClass extends Meta {
  readonly controller: string;
  readonly isDefault: boolean;
}

export function projectIngress(wire: WireIngress, kind: string): Ingress {
  const { spec, status } = wire;
  const meta = metaOf(wire);
  const annotations = wire.metadata?.annotations ?? {};
  const callOf = (backend: WireIngressBackend | null | undefined, via: string): Call[] => {
    const name = backend?.service?.name ?? backend?.serviceName;
    const port = backend?.service?.port?.name || backend?.service?.port?.number || backend?.servicePort;
    // The port `use-annotation` means that the name is an action of AWS's load balancer controller, and no Service.
    if (!name || port === 'use-annotation') return [];
    return [{ service: { namespace: meta.namespace, name }, port: port || undefined, via }];
  };
  const fallback = spec?.defaultBackend ?? spec?.backend;
  const hosts = (spec?.rules ?? []).map(({ host }) => host ?? '');
  const rules = [
    ...(fallback
      ? [{ hosts: hosts.includes('') ? [] : hosts, paths: [], calls: callOf(fallback, 'default backend') }]
      : []),
    ...(spec?.rules ?? []).flatMap(({ host, http }) =>
      (http?.paths ?? []).map(({ path, pathType, backend }) => ({
        hosts: host ? [host] : [],
        paths: [pathMatchOf(path || '/', pathType)],
        calls: callOf(backend, `${host || '*'}${path ?? ''}`),
      })),
    ),
  ];
  return {
    ...meta,
    is: 'ingress',
    kind,
    rules,
    calls: rules.flatMap(({ calls }) => calls),
    className: spec?.ingressClassName ?? '',
    annotatedClass: annotations['kubernetes.io/ingress.class'] ?? '',
    hasAddress: Boolean(status?.loadBalancer?.ingress?.length),
    hasNginxAnnotations: Object.keys(annotations).some((key) =>
      key.startsWith('nginx.ingress.kubernetes.io/'),
    ),
    albTargetType: annotations[ALB_TARGET_TYPE] ?? '',
  };
}

function pathMatchOf(value: string, type: string | null | undefined): PathMatch {
  if (type === 'Exact') return { type: 'exact', value };
  // The controllers of AWS and Google write a prefix as `/cart/*`, and others take a regular expression.
  if (/^[^*(]*\/\*$/.test(value)) return { type: 'start', value: value.slice(0, -1) };
  if (/[(*[|$]/.test(value)) return { type: 'regex', value: `(?:${value}).*` };
  return { type: type === 'Prefix' ? 'prefix' : 'start', value };
}

export function projectIngressClass(wire: WireIngressClass): IngressClass {
  return {
    ...metaOf(wire),
    controller: wire.spec?.controller ?? '',
    isDefault: wire.metadata?.annotations?.['ingressclass.kubernetes.io/is-default-class'] === 'true',
  };
}
