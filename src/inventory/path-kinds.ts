// The kinds along a request's path, which only `explain` reads. A cluster may lack any of them.
import type { Store } from '../indexes/store.ts';
import type { WireObject } from '../model/wire.ts';
import type { Caller, Inventory } from './inventory.ts';
import { clusterScoped, type InventoryKind, jsonResource, kind, type KindTraits } from './kinds.ts';
import { projectApiService, projectDefinition, projectWebhooks } from './model/api-callers.ts';
import { namespaceDetail } from './model/details.ts';
import { projectEvent } from './model/event.ts';
import { GATEWAY_GROUP, projectGateway, projectGrant } from './model/gateway.ts';
import { projectIngress, projectIngressClass } from './model/ingress.ts';
import { projectMonitor } from './model/monitor.ts';
import { projectNetworkPolicy } from './model/network-policy.ts';
import { projectRoute } from './model/route.ts';

function caller(
  apiVersion: string,
  name: string,
  project: (wire: WireObject, kind: string) => Caller,
  traits?: KindTraits,
): InventoryKind {
  const resource = jsonResource(apiVersion, name, (wire) => project(wire, name));
  const store = (inventory: Inventory): Store<Caller> => inventory.callersOf(name);
  return kind(resource, store, { olderVersions: [], ...traits });
}

function route(name: string, ...olderVersions: string[]): InventoryKind {
  return caller(`${GATEWAY_GROUP}/v1`, name, projectRoute, { olderVersions, crossesNamespaces: true });
}

const ADMISSION = 'admissionregistration.k8s.io/v1';
const NETWORKING = 'networking.k8s.io/v1';

export const INGRESSES = caller(NETWORKING, 'Ingress', projectIngress, { shortName: 'ing' });

export const CALLER_KINDS: readonly InventoryKind[] = [
  INGRESSES,
  route('HTTPRoute', 'v1beta1'),
  route('GRPCRoute', 'v1alpha2'),
  route('TLSRoute', 'v1alpha3', 'v1alpha2'),
  route('TCPRoute', 'v1alpha2'),
  route('UDPRoute', 'v1alpha2'),
  clusterScoped(caller(ADMISSION, 'MutatingWebhookConfiguration', projectWebhooks)),
  clusterScoped(caller(ADMISSION, 'ValidatingWebhookConfiguration', projectWebhooks)),
  clusterScoped(
    caller('apiextensions.k8s.io/v1', 'CustomResourceDefinition', projectDefinition, { shortName: 'crd' }),
  ),
  clusterScoped(caller('apiregistration.k8s.io/v1', 'APIService', projectApiService)),
  kind(
    jsonResource('monitoring.coreos.com/v1', 'ServiceMonitor', projectMonitor),
    ({ stores }) => stores.monitors,
    { shortName: 'smon', olderVersions: [], crossesNamespaces: true },
  ),
];

const GATEWAY = jsonResource(`${GATEWAY_GROUP}/v1`, 'Gateway', projectGateway);
const GRANT = jsonResource(`${GATEWAY_GROUP}/v1`, 'ReferenceGrant', projectGrant);
const INGRESS_CLASS = jsonResource(NETWORKING, 'IngressClass', projectIngressClass);
const NAMESPACE = jsonResource('v1', 'Namespace', namespaceDetail);
const POLICY = jsonResource(NETWORKING, 'NetworkPolicy', projectNetworkPolicy);
const EVENT = jsonResource('v1', 'Event', projectEvent);
const MAY_FAIL = { olderVersions: [] };

export const GATEWAYS = kind(GATEWAY, ({ stores }) => stores.gateways, {
  olderVersions: ['v1beta1'],
  shortName: 'gtw',
});
export const GRANTS = kind(GRANT, ({ stores }) => stores.grants, { olderVersions: ['v1beta1'] });
export const INGRESS_CLASSES = clusterScoped(
  kind(INGRESS_CLASS, ({ stores }) => stores.ingressClasses, MAY_FAIL),
);
export const NAMESPACES = clusterScoped(kind(NAMESPACE, ({ stores }) => stores.namespaces, MAY_FAIL));
export const POLICIES = kind(POLICY, ({ stores }) => stores.policies, MAY_FAIL);
export const EVENTS = kind(EVENT, ({ stores }) => stores.events, MAY_FAIL);

/** These kinds are read from a cluster only where another object leads to them. */
export const ON_DEMAND_KINDS = [GATEWAYS, INGRESS_CLASSES, NAMESPACES, EVENTS];

export const PATH_KINDS = [...CALLER_KINDS, GRANTS, POLICIES, ...ON_DEMAND_KINDS];
