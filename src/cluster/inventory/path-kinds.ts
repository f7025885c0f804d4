// The kinds along a request's path, which only `explain` reads.
import {
  apiServiceCalls,
  type Call,
  type Caller,
  conversionCalls,
  GATEWAY_GROUP,
  ingressCalls,
  projectGrant,
  projectMonitor,
  routeCalls,
  webhookCalls,
} from '../../model/callers.ts';
import { projectEvent } from '../../model/event.ts';
import { metaOf } from '../../model/fields.ts';
import { projectNetworkPolicy } from '../../model/network-policy.ts';
import type { Meta } from '../../model/objects.ts';
import type { WireObject } from '../../model/wire.ts';
import { kind, type Kind } from './kinds.ts';

function pathKind<T extends Meta>(...parts: Parameters<typeof kind<T>>): Kind {
  return { ...kind(...parts), olderVersions: [] };
}

function caller(
  apiVersion: string,
  name: string,
  callsOf: (wire: WireObject) => Call[],
  shortName?: string,
): Kind {
  const plural = name.toLowerCase() + (name.endsWith('s') ? 'es' : 's');
  const project = (wire: WireObject): Caller => ({ ...metaOf(wire), kind: name, calls: callsOf(wire) });
  return pathKind(
    { apiVersion, kind: name, plural, project },
    (inventory) => inventory.callersOf(name),
    shortName,
  );
}

function clusterScoped({ resource, ...rest }: Kind): Kind {
  return { ...rest, resource: { ...resource, clusterScoped: true } };
}

function route(name: string, ...olderVersions: string[]): Kind {
  return { ...caller(`${GATEWAY_GROUP}/v1`, name, routeCalls), olderVersions, crossesNamespaces: true };
}

const ADMISSION = 'admissionregistration.k8s.io/v1';

export const CALLER_KINDS: readonly Kind[] = [
  caller('networking.k8s.io/v1', 'Ingress', ingressCalls, 'ing'),
  route('HTTPRoute', 'v1beta1'),
  route('GRPCRoute', 'v1alpha2'),
  route('TLSRoute', 'v1alpha3', 'v1alpha2'),
  route('TCPRoute', 'v1alpha2'),
  clusterScoped(caller(ADMISSION, 'MutatingWebhookConfiguration', webhookCalls)),
  clusterScoped(caller(ADMISSION, 'ValidatingWebhookConfiguration', webhookCalls)),
  clusterScoped(caller('apiextensions.k8s.io/v1', 'CustomResourceDefinition', conversionCalls, 'crd')),
  clusterScoped(caller('apiregistration.k8s.io/v1', 'APIService', apiServiceCalls)),
  {
    ...pathKind(
      {
        apiVersion: 'monitoring.coreos.com/v1',
        kind: 'ServiceMonitor',
        plural: 'servicemonitors',
        project: projectMonitor,
      },
      ({ stores }) => stores.monitors,
      'smon',
    ),
    crossesNamespaces: true,
  },
];

export const GRANTS: Kind = {
  ...pathKind(
    {
      apiVersion: `${GATEWAY_GROUP}/v1`,
      kind: 'ReferenceGrant',
      plural: 'referencegrants',
      project: projectGrant,
    },
    ({ stores }) => stores.grants,
  ),
  olderVersions: ['v1beta1'],
};

export const POLICIES = pathKind(
  {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    plural: 'networkpolicies',
    project: projectNetworkPolicy,
  },
  ({ stores }) => stores.policies,
);

export const EVENTS = pathKind(
  { apiVersion: 'v1', kind: 'Event', plural: 'events', project: projectEvent },
  ({ stores }) => stores.events,
);

export const PATH_KINDS = [...CALLER_KINDS, GRANTS, POLICIES, EVENTS];
