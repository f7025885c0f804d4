// Why a backend gets traffic, or gets none. Code looks only at a reason's code and fields. People get `wordsFor` it.
import type { Family } from '../model/ip.ts';
import { Annotation } from '../model/keys.ts';
import {
  MAX_STATUS_ADDRESSES,
  MAX_STATUS_LENGTH,
  type NetworkStatusProblem,
} from '../model/network-status.ts';
import type { Observation } from '../model/polling.ts';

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
  'listed-by-stock': () => 'spec.selector already yields its address',
  'lender-missing': () => 'it does not exist, or does not share with this namespace',
  'lender-empty': () => 'nothing is published for it',
  'lender-unread': () => 'what is published for it cannot be read',
  'not-shared': ({ service }: Text<'service'>) =>
    `Service ${service} has it from a Service that does not share with this namespace`,
  'pod-unknown': () => 'a rule needs the pod itself, which is not in this namespace',
  frozen: () => 'nothing is added while an annotation is invalid',
  'peer-undecided': ({ service }: Text<'service'>) =>
    `nothing is added until Service ${service} can choose its active backend`,
  'active-elsewhere': ({ service }: Text<'service'>) => `it is active for Service ${service}`,
  'claims-role': () => 'it claims to be the primary, so it is no standby',
  'role-unknown': () => 'it does not answer, so it is not known to be a standby',

  // Why a backend is healthy, or is not.
  unhealthy: () => 'it is not ready',
  terminating: () => 'it is terminating',
  'failing-open': () => 'failing open, as nothing is ready',
  'itself-not-ready': () => 'it is not Ready',
  'node-not-ready': ({ node }: Text<'node'>) => `Node ${node} is not Ready`,
  'nodes-unreadable': () => 'as published, because Nodes cannot be read',
  borrowed: ({ service }: Text<'service'>) => `as published for Service ${service}`,
  'borrowed-unread': ({ service }: Text<'service'>) => `as published, until Service ${service} can be read`,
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
  'probe-excused': ({ probe }: Text<'probe'>) => `judged by its readiness, as probe ${probe} reaches no pod`,
  role: wordsForRole,

  // Why a backend is chosen for the traffic, or stands by.
  incumbent: ({ id }: Text<'id'>) => `${id} was chosen earlier and is still ready`,
  preferred: ({ id, kind, forItsPorts }: { id: string; kind: string | undefined; forItsPorts: boolean }) =>
    `${id} is the ${kind ? `oldest ready ${kind === 'Pod' ? 'pod' : kind}` : 'first ready address'}${forItsPorts ? " with all of the Service's ports" : ''}`,
  draining: ({ id }: Text<'id'>) => `${id} serves until it has a successor`,
  'awaiting-answer': ({ title }: Text<'title'>) => `${title} is still being tried`,
  'none-ready': () => 'no backend is ready',
  'no-backends': () => 'the Service has no backend',
  pinned: ({ kind, name, isReady }: Text<'kind' | 'name'> & { isReady: boolean }) =>
    `the Service is pinned to ${name}${unless(isReady, kind)}`,
  primary: ({ id, isReady }: { id: string; isReady: boolean }) =>
    `the primary is ${id}${isReady ? '' : ', which is not ready'}`,
  'newest-timeline': ({ id, timeline }: { id: string; timeline: number }) =>
    `${id} has the newest timeline, ${timeline}`,
  'incumbent-contested': ({ id }: Text<'id'>) => `${id} had the traffic first, and has not given up the role`,
  'primary-unknown': () => 'as published, while no answer shows which backend is the primary',
  'no-primary': () => 'no backend says that it is the primary',
  'several-primaries': ({ ids }: { ids: readonly string[] }) =>
    `${ids.join(' and ')} claim to be the primary`,
  'sentinels-name': ({
    host,
    votes,
    total,
    isReady,
  }: {
    host: string;
    votes: number;
    total: number;
    isReady: boolean;
  }) => `${votes} of ${total} Sentinels name ${host}${unless(isReady, 'backend')}`,
  'master-unresolved': ({ host }: Text<'host'>) =>
    `as published: the Sentinels name ${host}, whose IP is not known`,
  'no-majority': () => 'as published, while no majority of the Sentinels names a master',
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

/** The exclusions of backends that could be published, but for a rule. */
export const BY_A_RULE: readonly Code[] = [
  'frozen',
  'peer-undecided',
  'active-elsewhere',
  'claims-role',
  'role-unknown',
];

function unless(isReady: boolean, kind = 'pod'): string {
  return isReady ? '' : `, which is not a ready ${kind} of this Service`;
}

function wordsForRole({ outcome, detail = '', timeline }: Observation): string {
  if (outcome === 'primary') return `it answers as the primary${timeline ? `, on timeline ${timeline}` : ''}`;
  if (outcome === 'names') return `its Sentinel names ${detail}`;
  return outcome === 'unreachable' ? `it does not give its role: ${detail}` : `it ${detail}`;
}
