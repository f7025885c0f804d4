// What backends have said about the primary, and the queries that keep asking them.
import type { BackendQuery, Observation, RoleProtocol, RoleResult } from '../../model/polling.ts';
import { type Backend, titleOfBackend } from '../backend.ts';
import { observedKey } from '../observed.ts';
import type { RuleContext } from '../phases.ts';
import { queryFor, type Question } from '../question.ts';

export type RoleQuestion = Question<RoleProtocol>;

export interface Answer<B extends Backend = Backend> extends Omit<RoleResult, 'observation'> {
  readonly backend: B;
  readonly query: BackendQuery<RoleProtocol> | undefined;
  /** This process's own result, or else the recorded one. Undefined if there is neither. */
  readonly observation: Observation | undefined;
  /** The leader has not asked the backend yet. A recorded answer may be old, and so gives no backend the traffic. */
  readonly isPending: boolean;
}

export function answerOf<B extends Backend>(
  backend: B,
  question: RoleQuestion,
  context: RuleContext,
): Answer<B> {
  const { service, view, published } = context;
  const query = queryFor(backend, question, context);
  if (typeof query === 'string') {
    const observation = { outcome: 'unreachable', detail: query } as const;
    return { backend, query: undefined, observation, isSilent: true, isSettled: true, isPending: false };
  }
  const result = query && view.roleResult(service, query.id);
  if (result) return { ...result, backend, query, isPending: false };
  const recorded = published.observed.get(observedKey({ about: 'role', backend: backend.id }));
  const observation = recorded && {
    outcome: recorded.outcome,
    detail: recorded.detail,
    timeline: recorded.timeline,
  };
  const isPending = view.polls && query !== undefined;
  return {
    backend,
    query,
    observation,
    isSilent: recorded?.outcome === 'unreachable',
    isSettled: true,
    isPending,
  };
}

/** Whether the backend gave this answer to the latest question. */
export function says({ observation, isSilent, isPending }: Answer, outcome: Observation['outcome']): boolean {
  return observation?.outcome === outcome && !isSilent && !isPending;
}

export function isUnreachable({ observation }: Answer): boolean {
  return observation?.outcome === 'unreachable';
}

/** Records the answers, and has the leader go on asking. `urgency` is described at `RoleQuery`. */
export function keepAsking(
  answers: readonly Answer[],
  urgency: string,
  { queries, observed }: RuleContext,
): void {
  for (const { backend, query, observation } of answers) {
    if (query) queries.roles.push({ ...query, recorded: observation, urgency });
    if (observation) observed.push({ ...observation, about: 'role', backend: backend.id });
  }
}

export function warnOfUnreachable(
  { text }: RoleQuestion,
  answers: readonly Answer[],
  { warnings }: RuleContext,
): void {
  const causes = answers
    .map(({ backend, observation }) => `${titleOfBackend(backend)} (${observation?.detail})`)
    .sort();
  const others = causes.length > 3 ? ` and ${causes.length - 3} more` : '';
  const message = `${text} gets no answer from ${causes.slice(0, 3).join(', ')}${others}. The traffic stays where it is.`;
  warnings.push({ reason: 'BackendsUnreachable', message });
}
