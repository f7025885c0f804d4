// Why a backend gets traffic, or gets none. Code looks only at a reason's code and fields. People get `wordsFor` it.
import type { Family } from '../model/ip.ts';
import { Annotation } from '../model/keys.ts';
import {
  MAX_STATUS_ADDRESSES,
  MAX_STATUS_LENGTH,
  type NetworkStatusProblem,
} from '../model/network-status.ts';

type Text<Field extends string> = Readonly<Record<Field, string>>;

/** Each reason's code, with a function from its fields to its words. */
const WORDS = {
  // Why a backend is left out.
  finished: () => 'it has finished',
  'no-pod-ip': () => 'it has no IP yet',
  'no-internal-ip': () => 'it has no InternalIP',
  'no-ip-in-family': ({ families }: { families: readonly Family[] }) =>
    `it has no ${families.join(' or ')} address`,
  'ip-unpublishable': ({ ip }: Text<'ip'>) => `${ip} is a loopback, link-local or unspecified address`,
  'ip-not-allowed': ({ ip, namespace }: Text<'ip' | 'namespace'>) =>
    `${ip} is outside the ranges allowed for namespace ${namespace}`,
  'name-not-published': () => 'nothing is published for it, and only the controller resolves names',
  'name-pending': () => 'it is being resolved',
  'name-unresolved': ({ failure }: Text<'failure'>) => `it cannot be resolved: ${failure}`,
  'name-not-found': ({ families }: { families: readonly Family[] }) =>
    `it does not exist, or has no ${families.join(' or ')} address`,
  'no-longer-named': () => 'no entry yields this address any more',
  'network-status-unusable': ({ problem }: { problem: NetworkStatusProblem }) =>
    `its ${Annotation.networkStatus} is ${problem === 'oversized' ? `over the limit of ${MAX_STATUS_LENGTH} characters or ${MAX_STATUS_ADDRESSES} addresses` : problem}`,
  'not-on-network': ({ network }: Text<'network'>) => `it has no address on network ${network}`,
  'network-ip-not-allowed': ({ ips, network }: { ips: readonly string[]; network: string }) =>
    `${ips.join(', ')} is outside the ranges allowed for ${network}`,
  'no-allowed-ip': () => 'it has no address that may be published',
  'node-missing': ({ node }: Text<'node'>) => `its Node ${node} does not exist`,
  'no-ports': () => "it has none of the Service's ports",
  frozen: () => 'nothing is added while an annotation is invalid',
  'peer-undecided': ({ service }: Text<'service'>) =>
    `nothing is added until Service ${service} can choose its active backend`,
  'active-elsewhere': ({ service }: Text<'service'>) => `it is active for Service ${service}`,

  // Why a backend is healthy, or is not.
  unhealthy: () => 'it is not ready',
  terminating: () => 'it is terminating',
  'failing-open': () => 'failing open, as nothing is ready',
  'itself-not-ready': () => 'it is not Ready',
  'node-not-ready': ({ node }: Text<'node'>) => `Node ${node} is not Ready`,
  'nodes-unreadable': () => 'as published, because Nodes cannot be read',
  'containers-ready': ({ names }: { names: readonly string[] }) => `judged by ${names.join(', ')} alone`,
  'container-missing': ({ name }: Text<'name'>) => `it has no container ${name}`,
  'container-not-ready': ({ name }: Text<'name'>) => `container ${name} is not ready`,
  'container-status-stale': () =>
    'the pod was marked unready from outside, so its container statuses are stale',
  'probe-passes': ({ probe }: Text<'probe'>) => `it passes probe ${probe}`,
  'probe-fails': ({ probe, failure }: Text<'probe' | 'failure'>) => `it fails probe ${probe}: ${failure}`,
  'probe-pending': ({ probe }: Text<'probe'>) => `probe ${probe} has not run yet`,
  'probe-invalid': () => 'as published, until the probe is fixed',
  'probe-not-run-here': () => 'as published: only the controller probes',

  // Why a backend is chosen for the traffic, or stands by.
  incumbent: ({ id }: Text<'id'>) => `${id} was chosen earlier and is still ready`,
  preferred: ({ id, kind, forItsPorts }: { id: string; kind: string | undefined; forItsPorts: boolean }) =>
    `${id} is the ${kind ? `oldest ready ${kind === 'Pod' ? 'pod' : kind}` : 'first ready address'}${forItsPorts ? " with all of the Service's ports" : ''}`,
  draining: ({ id }: Text<'id'>) => `${id} serves until it has a successor`,
  'awaiting-answer': ({ title }: Text<'title'>) => `${title} is still being tried`,
  'none-ready': () => 'no backend is ready',
  'no-backends': () => 'the Service has no backend',
  pinned: ({ pod, isReady }: { pod: string; isReady: boolean }) =>
    `the Service is pinned to ${pod}${unless(isReady)}`,
  'lease-held': ({ lease, holder, isReady }: Text<'lease' | 'holder'> & { isReady: boolean }) =>
    `Lease ${lease} is held by ${holder}${unless(isReady)}`,
  'lease-overdue': ({ lease, holder }: Text<'lease' | 'holder'>) =>
    `Lease ${lease} is held by ${holder}, though its renewal looks overdue`,
  'lease-ambiguous': ({ lease, holder, pods }: Text<'lease' | 'holder'> & { pods: readonly string[] }) =>
    `Lease ${lease} is held by ${holder}, which fits ${pods.join(' and ')} equally`,
  'lease-not-held': ({ lease, status }: Text<'lease' | 'status'>) => `Lease ${lease} is ${status}`,
  'lease-unreadable': ({ lease }: Text<'lease'>) => `as published, until Lease ${lease} can be read`,
  'annotation-invalid': () => 'as published, until the annotation is fixed',
  'fallback-in-use': () => 'nothing ahead of it is ready',
  'fallback-idle': () => 'something ahead of it gets the traffic',
};

type Code = keyof typeof WORDS;
type FieldsOf<C extends Code> = (typeof WORDS)[C] extends (fields: infer Fields) => string ? Fields : never;

export type Reason = { [C in Code]: { readonly code: C } & FieldsOf<C> }[Code];

export function wordsFor(reason: Reason): string {
  return (WORDS[reason.code] as (fields: Reason) => string)(reason);
}

function unless(isReady: boolean): string {
  return isReady ? '' : ', which is not a ready pod of this Service';
}
