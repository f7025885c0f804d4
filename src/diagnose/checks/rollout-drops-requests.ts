import type { WireContainerDetail } from '../../inventory/model/wire-details.ts';
import type { Check } from '../check.ts';
import { titleOf } from '../finding.ts';

const SAFEGUARDS = [
  {
    isIn: ({ readinessProbe }: WireContainerDetail) => readinessProbe,
    lack: 'no readiness probe, so a new pod gets requests before it listens',
    remedy: 'a readinessProbe',
  },
  {
    isIn: ({ lifecycle }: WireContainerDetail) => lifecycle?.preStop,
    lack: 'no preStop hook, so an old pod can stop while requests still reach it',
    remedy: 'a preStop sleep of a few seconds',
  },
];

export const rolloutDropsRequests: Check = {
  code: 'rollout-drops-requests',
  *find({ service, workloads, callers }) {
    // Most workloads lack a preStop hook, and it matters most where clients outside the cluster would see the errors.
    const isPublic =
      service.type === 'LoadBalancer' ||
      callers.some(({ caller }) => ['ingress', 'route'].includes(caller.is));
    if (!isPublic) return;
    for (const workload of workloads) {
      const { kind, replicas, template } = workload;
      if (kind !== 'Deployment' || replicas === 0) continue;
      const containers = template?.spec?.containers ?? [];
      const lacks = SAFEGUARDS.filter(({ isIn }) => !containers.some(isIn));
      // Whoever runs a single replica has already accepted short gaps, so the hook alone is not worth a note there.
      if (lacks.length === 0 || (replicas === 1 && containers.some(({ readinessProbe }) => readinessProbe)))
        continue;
      yield {
        severity: 'note',
        message: `${titleOf(workload)} has ${lacks.map(({ lack }) => lack).join('; and ')}.`,
        fix: `For rollouts that drop no request, add ${lacks.map(({ remedy }) => remedy).join(' and ')}.`,
        culprits: [workload],
      };
    }
  },
};
