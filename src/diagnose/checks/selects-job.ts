import { hasReason, lacksPorts } from '../../plan/verdict.ts';
import { type Check, isBatch, type PodVerdict } from '../check.ts';
import { some, titleOf } from '../finding.ts';

export const selectsJob: Check = {
  code: 'selects-job',
  *find({ service, pods, workloads }) {
    const isJobPod = ({ pod }: PodVerdict): boolean =>
      pod.controller !== undefined && isBatch(pod.controller);
    const jobPods = pods.filter(isJobPod);
    const batch = [...jobPods.map(({ owner }) => owner), ...workloads.filter(isBatch).map(titleOf)];
    const lasting = [
      ...pods.filter((verdict) => !isJobPod(verdict)).map(({ owner }) => owner),
      ...workloads.filter((workload) => !isBatch(workload)).map(titleOf),
    ];
    if (batch.length === 0 || lasting.length === 0) return;
    // A pod that is still starting counts: it gets traffic as soon as it is ready.
    const takesTraffic = jobPods.some(
      (verdict) => !hasReason(verdict, 'finished') && !lacksPorts(verdict.backend, service),
    );
    yield {
      severity: takesTraffic ? 'error' : 'warning',
      message: `Beside ${some(lasting)}, the selector catches the pods of ${some(batch)}.${takesTraffic ? ' They get traffic too.' : ''}`,
      fix: `Give the pods of ${some(batch)} other labels, or select on one that only ${some(lasting)} has.`,
    };
  },
};
