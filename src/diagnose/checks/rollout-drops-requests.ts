import type { Check } from '../check.ts';
import { titleOf } from '../finding.ts';

export const rolloutDropsRequests: Check = {
  code: 'rollout-drops-requests',
  *find({ workloads }) {
    for (const workload of workloads) {
      const { kind, replicas, template } = workload;
      if (kind !== 'Deployment' || replicas === 0) continue;
      const containers = template?.spec?.containers ?? [];
      const waitsForStart = containers.some(({ readinessProbe }) => readinessProbe);
      const waitsForProxies = containers.some(({ lifecycle }) => lifecycle?.preStop);
      const lacks = [
        ...(waitsForStart
          ? []
          : [['no readiness probe, so a new pod gets requests before it listens', 'a readinessProbe']]),
        ...(waitsForProxies
          ? []
          : [
              [
                'no preStop hook, so an old pod can stop while requests still reach it',
                'a preStop sleep of a few seconds',
              ],
            ]),
      ];
      if (lacks.length === 0) continue;
      yield {
        severity: 'note',
        message: `${titleOf(workload)} has ${lacks.map(([problem]) => problem).join('; and ')}.`,
        fix: `For rollouts that drop no request, add ${lacks.map(([, remedy]) => remedy).join(' and ')}.`,
        culprits: [workload],
      };
    }
  },
};
