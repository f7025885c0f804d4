// The kinds along a request's path, which only `explain` reads. A cluster may lack any of them.
import type { Store } from '../indexes/store.ts';
import { metaOf } from '../model/fields.ts';
import type { WireObject } from '../model/wire.ts';
import type { Inventory } from './inventory.ts';
import { clusterScoped, type InventoryKind, jsonResource, kind, type KindTraits } from './kinds.ts';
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
} from './model/callers.ts';
import { projectEvent } from './model/event.ts';
import { projectNetworkPolicy } from './model/network-policy.ts';

function caller(
  apiVersion: string,
  name: string,
  callsOf: (wire: WireObject) => Call[],
  traits?: KindTraits,
): InventoryKind {
  const project = (wire: WireObject): Caller => ({ ...metaOf(wire), kind: name, calls: callsOf(wire) });
  const store = (inventory: Inventory): Store<Caller> => inventory.callersOf(name);
  return kind(jsonResource(apiVersion, name, project), store, { olderVersions: [], ...traits });
}

function route(name: string, ...olderVersions: string[]): InventoryKind {
  return caller(`${GATEWAY_GROUP}/v1`, name, routeCalls, { olderVersions, crossesNamespaces: true });
}

const ADMISSION = 'admissionregistration.k8s.io/v1';

export const CALLER_KINDS: readonly InventoryKind[] = [
  caller('networking.k8s.io/v1', 'Ingress', ingressCalls, { shortName: 'ing' }),
  route('HTTPRoute', 'v1beta1'),
  route('GRPCRoute', 'v1alpha2'),
  route('TLSRoute', 'v1alpha3', 'v1alpha2'),
  route('TCPRoute', 'v1alpha2'),
  clusterScoped(caller(ADMISSION, 'MutatingWebhookConfiguration', webhookCalls)),
  clusterScoped(caller(ADMISSION, 'ValidatingWebhookConfiguration', webhookCalls)),
  clusterScoped(
    caller('apiextensions.k8s.io/v1', 'CustomResourceDefinition', conversionCalls, { shortName: 'crd' }),
  ),
  clusterScoped(caller('apiregistration.k8s.io/v1', 'APIService', apiServiceCalls)),
  kind(
    jsonResource('monitoring.coreos.com/v1', 'ServiceMonitor', projectMonitor),
    ({ stores }) => stores.monitors,
    { shortName: 'smon', olderVersions: [], crossesNamespaces: true },
  ),
];

const GRANT = jsonResource(`${GATEWAY_GROUP}/v1`, 'ReferenceGrant', projectGrant);
const POLICY = jsonResource('networking.k8s.io/v1', 'NetworkPolicy', projectNetworkPolicy);
const EVENT = jsonResource('v1', 'Event', projectEvent);

export const GRANTS = kind(GRANT, ({ stores }) => stores.grants, { olderVersions: ['v1beta1'] });
export const POLICIES = kind(POLICY, ({ stores }) => stores.policies, { olderVersions: [] });
export const EVENTS = kind(EVENT, ({ stores }) => stores.events, { olderVersions: [] });

export const PATH_KINDS = [...CALLER_KINDS, GRANTS, POLICIES, EVENTS];
