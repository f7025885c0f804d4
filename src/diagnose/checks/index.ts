import type { CallerCheck, Check, ClusterCheck, LinkCheck, ManifestCheck } from '../check.ts';
import { applyRefused } from './apply-refused.ts';
import { backendsUnreachable } from './backends-unreachable.ts';
import { clientBlocked } from './client-blocked.ts';
import { clusterDnsDown } from './cluster-dns-down.ts';
import { controllerDown } from './controller-down.ts';
import { endpointsOverwritten } from './endpoints-overwritten.ts';
import { externalName } from './external-name.ts';
import { extraAddress } from './extra-address.ts';
import { FAILED_CONNECTIONS } from './failed-connections.ts';
import { failingOpen } from './failing-open.ts';
import { fallbackUnready } from './fallback-unready.ts';
import { foreignSlice } from './foreign-slice.ts';
import { headlessPortMismatch } from './headless-port-mismatch.ts';
import { hintsWithheld } from './hints-withheld.ts';
import { hostnameNotPublished } from './hostname-not-published.ts';
import { ingressNotServed } from './ingress-not-served.ts';
import { invalidAnnotation } from './invalid-annotation.ts';
import { ipFamilyMismatch } from './ip-family-mismatch.ts';
import { loadBalancerPending } from './load-balancer-pending.ts';
import { missingSeparator } from './missing-separator.ts';
import { missingService } from './missing-service.ts';
import { missingServicePort } from './missing-service-port.ts';
import { networkPolicyBlocks } from './network-policy-blocks.ts';
import { noEndpoints } from './no-endpoints.ts';
import { noLocalEndpoint } from './no-local-endpoint.ts';
import { noMatchingPods } from './no-matching-pods.ts';
import { noReadyHosts } from './no-ready-hosts.ts';
import { noReadyPods } from './no-ready-pods.ts';
import { nodeMissing } from './node-missing.ts';
import { nodeNotReady } from './node-not-ready.ts';
import { notPublished } from './not-published.ts';
import { portNameMismatch } from './port-name-mismatch.ts';
import { portNotFound } from './port-not-found.ts';
import { proxyDown } from './proxy-down.ts';
import { rolloutDropsRequests } from './rollout-drops-requests.ts';
import { routeNotAccepted } from './route-not-accepted.ts';
import { routingDropped } from './routing-dropped.ts';
import { selectsJob } from './selects-job.ts';
import { selectsUnrelated } from './selects-unrelated.ts';
import { severalPrimaries } from './several-primaries.ts';
import { staleEndpoint } from './stale-endpoint.ts';
import { truncated } from './truncated.ts';
import { undeclaredPort } from './undeclared-port.ts';
import { unknownField } from './unknown-field.ts';
import { unpublishableAddress } from './unpublishable-address.ts';
import { unroutableBackend } from './unroutable-backend.ts';

/** Findings of one severity are printed in this order. */
export const CHECKS: readonly Check[] = [
  controllerDown,
  invalidAnnotation,
  routingDropped,
  unroutableBackend,
  endpointsOverwritten,
  unpublishableAddress,
  noMatchingPods,
  noReadyPods,
  noReadyHosts,
  severalPrimaries,
  backendsUnreachable,
  failingOpen,
  fallbackUnready,
  noEndpoints,
  notPublished,
  portNotFound,
  portNameMismatch,
  undeclaredPort,
  selectsJob,
  selectsUnrelated,
  ipFamilyMismatch,
  clientBlocked,
  networkPolicyBlocks,
  ...FAILED_CONNECTIONS,
  noLocalEndpoint,
  loadBalancerPending,
  externalName,
  nodeMissing,
  nodeNotReady,
  hostnameNotPublished,
  headlessPortMismatch,
  hintsWithheld,
  truncated,
  staleEndpoint,
  foreignSlice,
  extraAddress,
  rolloutDropsRequests,
];

export const CLUSTER_CHECKS: readonly ClusterCheck[] = [clusterDnsDown, proxyDown];

export const LINK_CHECKS: readonly LinkCheck[] = [missingService, missingServicePort];

export const CALLER_CHECKS: readonly CallerCheck[] = [routeNotAccepted, ingressNotServed];

export const MANIFEST_CHECKS: readonly ManifestCheck[] = [applyRefused, unknownField, missingSeparator];

export const FINDING_CODES = [
  ...CHECKS,
  ...CLUSTER_CHECKS,
  ...LINK_CHECKS,
  ...CALLER_CHECKS,
  ...MANIFEST_CHECKS,
].map(({ code }) => code);
