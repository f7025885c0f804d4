// What a pod's status says about why it is not Ready.
import { conditionOf } from '../../model/fields.ts';
import { longRunningContainers } from '../../model/project.ts';
import type { Loose } from '../../model/wire.ts';
import type { WireContainerStatusDetail, WireExit, WirePodDetail, WireReportedPod } from './wire-details.ts';

const MAX_MESSAGE_LENGTH = 400;

/** The reason and message of a condition, a state or an Event, on one line. */
export function causeText(cause: Loose<{ reason: string; message: string }> | undefined): string {
  const message = (cause?.message ?? '').replace(/\s+/g, ' ').trim().replace(/\.$/, '');
  const cut = message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH)}…` : message;
  return [cause?.reason, cut].filter(Boolean).join(': ');
}

export interface Unreadiness {
  /** '' for a Ready pod. */
  readonly whyUnready: string;
  /** Set for the causes that `explain` has particular advice for. */
  readonly unreadyCause: 'crash-loop' | 'probes' | undefined;
}

export const READY: Unreadiness = { whyUnready: '', unreadyCause: undefined };

export function unreadinessOf(pod: WirePodDetail | WireReportedPod): Unreadiness {
  const { spec, status } = pod;
  const explained = (type: string | null | undefined): string => {
    const text = causeText(conditionOf(status?.conditions, type));
    return text && ` (${text})`;
  };
  if (conditionOf(status?.conditions, 'PodScheduled')?.status === 'False') {
    return { whyUnready: `it is not scheduled${explained('PodScheduled')}`, unreadyCause: undefined };
  }
  const running = new Set(longRunningContainers(pod).map(({ name }) => name));
  const initialising = (status?.initContainerStatuses ?? []).filter(
    ({ name, ready, state }) => !ready && (running.has(name) || state?.terminated?.exitCode !== 0),
  );
  const unready = (status?.containerStatuses ?? []).filter(({ ready }) => !ready);
  const gates = (spec?.readinessGates ?? []).flatMap(({ conditionType: type }) => {
    const gate = conditionOf(status?.conditions, type);
    return gate?.status === 'True'
      ? []
      : [`readiness gate ${type} is ${gate?.status ?? 'not set'}${explained(type)}`];
  });
  const reasons = [
    ...initialising.map((container) => `init ${containerProblem(container)}`),
    ...unready.map(containerProblem),
    ...gates,
  ];
  const states = [...initialising, ...unready].map(({ state }) => state);
  const isCrashing = states.some((state) => state?.waiting?.reason === 'CrashLoopBackOff');
  const failsProbes = states.some((state) => !state?.waiting && !state?.terminated);
  return {
    whyUnready: reasons.join('; ') || `its Ready condition is not True${explained('Ready')}`,
    unreadyCause: isCrashing ? 'crash-loop' : failsProbes ? 'probes' : undefined,
  };
}

function containerProblem({ name, state, lastState }: WireContainerStatusDetail): string {
  if (state?.terminated) return `container ${name} ${exitText(state.terminated)}`;
  if (!state?.waiting) return `container ${name} is not ready: its probes have not passed`;
  // For a crash loop the last exit is shown, because the message says only how long the back-off is.
  const cause =
    state.waiting.reason === 'CrashLoopBackOff' && lastState?.terminated
      ? `CrashLoopBackOff, after it ${exitText(lastState.terminated)}`
      : causeText(state.waiting);
  return `container ${name} is waiting: ${cause || 'no reason given'}`;
}

/** Leaves out the termination message, which can be the end of the container's log and so hold anything. */
function exitText({ exitCode, reason }: WireExit): string {
  return `exited with code ${exitCode}${reason ? ` (${reason})` : ''}`;
}
