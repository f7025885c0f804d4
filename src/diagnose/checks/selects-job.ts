import { isBatch } from '../../inventory/model/workload.ts';
import { lacksPorts } from '../../plan/backend.ts';
import { hasReason } from '../../plan/verdict.ts';
import { type Check, isTransient, ownersOf } from '../check.ts';
import { podsOfOwners, some, titleOf } from '../finding.ts';

export const selectsJob: Check = {
  code: 'selects-job',
  *find({ service, pods, workloads }) {
    const jobPods = pods.filter(isTransient);
    const culprits = [...ownersOf(jobPods), ...workloads.filter(isBatch)];
    const others = [
      ...ownersOf(pods.filter((verdict) => !isTransient(verdict))),
      ...workloads.filter((workload) => !isBatch(workload)),
    ];
    if (culprits.length === 0 || others.length === 0) return;
    const [batch, lasting] = [podsOfOwners(culprits), some(others.map(titleOf))];
    // A pod that is still starting counts: it gets traffic as soon as it is ready.
    const takesTraffic = jobPods.some(
      (verdict) => !hasReason(verdict, 'finished') && !lacksPorts(verdict.backend, service),
    );
    // A headless Service is harmed even by a pod without its ports, because DNS lists all of its pods.
    const isHarmless =
      service.clusterIP !== 'None' &&
      jobPods.length > 0 &&
      jobPods.every(({ backend }) => lacksPorts(backend, service));
    yield {
      severity: takesTraffic ? 'error' : isHarmless ? 'note' : 'warning',
      message: `The selector matches not only ${lasting} but also ${batch}.${takesTraffic ? ' Traffic goes to both.' : ''}`,
      fix: `Give ${batch} other labels, or select on one that only ${lasting} has.`,
      culprits,
    };
  },
};
