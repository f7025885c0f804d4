import type { Check, LinkCheck, ManifestCheck } from '../check.ts';
import { backendsUnreachable } from './backends-unreachable.ts';
import { controllerDown } from './controller-down.ts';
import { externalName } from './external-name.ts';
import { failingOpen } from './failing-open.ts';
import { fallbackUnready } from './fallback-unready.ts';
import { foreignSlice } from './foreign-slice.ts';
import { headlessPortMismatch } from './headless-port-mismatch.ts';
import { hintsWithheld } from './hints-withheld.ts';
import { hostnameNotPublished } from './hostname-not-published.ts';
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
import { rolloutDropsRequests } from './rollout-drops-requests.ts';
import { selectsJob } from './selects-job.ts';
import { selectsUnrelated } from './selects-unrelated.ts';
import { severalPrimaries } from './several-primaries.ts';
import { staleEndpoint } from './stale-endpoint.ts';
import { truncated } from './truncated.ts';
import { undeclaredPort } from './undeclared-port.ts';
import { unknownField } from './unknown-field.ts';
import { unpublishableAddress } from './unpublishable-address.ts';

/** Findings of one severity are printed in this order. */
export const CHECKS: readonly Check[] = [
  controllerDown,
  invalidAnnotation,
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
  networkPolicyBlocks,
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
  rolloutDropsRequests,
];

export const LINK_CHECKS: readonly LinkCheck[] = [missingService, missingServicePort];

export const MANIFEST_CHECKS: readonly ManifestCheck[] = [unknownField, missingSeparator];

export const FINDING_CODES = [...CHECKS, ...LINK_CHECKS, ...MANIFEST_CHECKS].map(({ code }) => code);
