// Plans both kinds at once, for the dry run and the read-only commands.
import type { Published } from '../model/objects.ts';
import type { Assessment } from './assess.ts';
import { desiredEndpoints, planEndpoints } from './endpoints/plan.ts';
import { sharesOf } from './shares.ts';
import { desiredSlices, planSlices } from './slices/plan.ts';
import type { Write } from './write.ts';

/** The Service's objects as they would be created. */
export function desiredObjects(assessment: Assessment): Published[] {
  return [
    ...sharesOf(assessment, 'Endpoints').map(desiredEndpoints),
    ...sharesOf(assessment, 'EndpointSlice').flatMap(desiredSlices),
  ];
}

/** What the controller would write now. */
export function pendingWrites(assessment: Assessment): Write[] {
  return [...planEndpoints(assessment).writes, ...planSlices(assessment).writes];
}
