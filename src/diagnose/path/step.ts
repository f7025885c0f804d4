import type { Reference } from '../../inventory/model/references.ts';
import type { Destination } from '../../inventory/path/parties.ts';
import { groupBy } from '../../model/group.ts';
import { type Problem, some } from '../finding.ts';

/** One step on a request's way, in the shape of `explain -o json`. */
export interface StepReport {
  readonly step:
    | 'dns'
    | 'kube-proxy'
    | 'egress'
    | 'ingress'
    | 'plugin-policies'
    | 'resolve'
    | 'cluster-ip'
    | 'backend'
    | 'listening';
  readonly target: string;
  /** `unknown` makes the answer partial. `skipped` does not. */
  readonly result: 'ok' | 'failed' | 'unknown' | 'skipped';
  readonly detail: string;
}

export interface Step extends StepReport {
  /** The finding that a failed step gives. It is missing if another step or check reports the cause. */
  readonly fault?: Fault | undefined;
}

export interface Fault {
  readonly code: string;
  /** The message begins with these words, and goes on with the steps' targets and their detail. */
  readonly lead: string;
  readonly fix: string;
  readonly culprits?: readonly Reference[];
}

export function targetOf({ id, port }: Destination): string {
  return `${id}:${port.port}/${port.protocol}`;
}

/** Makes one problem of all the steps that failed alike. */
export function problemsIn(steps: readonly Step[], code: string, severity: Problem['severity']): Problem[] {
  const failed = steps.flatMap(({ fault, target, detail }) =>
    fault?.code === code ? { ...fault, target, detail } : [],
  );
  const groups = groupBy(failed, ({ lead, detail, fix }) => [lead, detail, fix].join('\n'));
  return [...groups.values()].map((group) => {
    const [{ lead, detail, fix, culprits = [] }] = group;
    return {
      severity,
      message: `${lead} ${some(group.map(({ target }) => target))}: ${detail}.`,
      fix,
      culprits,
    };
  });
}
