// What a pod's status says about why it is not Ready.
import { conditionOf } from './fields.ts';
import { longRunningContainers } from './project.ts';
import type { WireContainerStatusDetail, WireExit, WirePodDetail, WireReportedPod } from './wire-details.ts';
import type { Loose } from './wire.ts';

const MAX_MESSAGE_LENGTH = 400;

/** The reason and message of a condition, a state or an Event, on one line. */
export function causeText(cause: Loose<{ reason: string; message: string }> | undefined): string {
  const message = (cause?.message ?? '').replace(/\s+/g, ' ').trim().replace(/\.$/, '');
  const cut = message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH)}…` : message;
  return [cause?.reason, cut].filter(Boolean).join(': ');
}

export function whyUnready(pod: WirePodDetail | WireReportedPod): string {
  const { spec, status } = pod;
  const explained = (type: string | null | undefined): string => {
    const text = causeText(conditionOf(status?.conditions, type));
    return text && ` (${text})`;
  };
  if (conditionOf(status?.conditions, 'PodScheduled')?.status === 'False') {
    return `it is not scheduled${explained('PodScheduled')}`;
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
  return reasons.join('; ') || `its Ready condition is not True${explained('Ready')}`;
}

function containerProblem({ name, state, lastState }: WireContainerStatusDetail): string {
  if (state?.terminated) return `container ${name} ${exitText(state.terminated)}`;
  if (!state?.waiting) return `container ${name} is not ready: its probes have not passed`;
  // The message of a crash loop tells only how long the back-off is.
  const cause =
    state.waiting.reason === 'CrashLoopBackOff' && lastState?.terminated
      ? `CrashLoopBackOff, after it ${exitText(lastState.terminated)}`
      : causeText(state.waiting);
  return `container ${name} is waiting: ${cause || 'no reason given'}`;
}

/** Without the termination message, which can be the end of the container's log. */
function exitText({ exitCode, reason }: WireExit): string {
  return `exited with code ${exitCode}${reason ? ` (${reason})` : ''}`;
}
