import type { Check } from '../check.ts';
import { foreignSlice } from './foreign-slice.ts';
import { hintsWithheld } from './hints-withheld.ts';
import { hostnameNotPublished } from './hostname-not-published.ts';
import { invalidAnnotation } from './invalid-annotation.ts';
import { ipFamilyMismatch } from './ip-family-mismatch.ts';
import { noMatchingPods } from './no-matching-pods.ts';
import { noReadyPods } from './no-ready-pods.ts';
import { nodeMissing } from './node-missing.ts';
import { nodeNotReady } from './node-not-ready.ts';
import { portNotFound } from './port-not-found.ts';
import { selectsJob } from './selects-job.ts';
import { staleEndpoint } from './stale-endpoint.ts';
import { truncated } from './truncated.ts';
import { undeclaredPort } from './undeclared-port.ts';
import { unpublishableAddress } from './unpublishable-address.ts';

/** Findings of one severity are printed in this order. */
export const CHECKS: readonly Check[] = [
  invalidAnnotation,
  unpublishableAddress,
  noMatchingPods,
  noReadyPods,
  portNotFound,
  undeclaredPort,
  selectsJob,
  ipFamilyMismatch,
  nodeMissing,
  nodeNotReady,
  hostnameNotPublished,
  hintsWithheld,
  truncated,
  staleEndpoint,
  foreignSlice,
];

export const FINDING_CODES = CHECKS.map(({ code }) => code);
