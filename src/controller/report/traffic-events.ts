// Says when a Service's traffic moves: to another active backend, or to a fallback and back.
import type { EventRecorder } from '../../kube/events.ts';
import type { Service } from '../../model/objects.ts';
import { identityOf } from '../../model/published.ts';
import type { ManagedAssessment } from '../../plan/assess.ts';
import { type Backend, isSameHost, titleOfBackend } from '../../plan/backend.ts';
import { wordsFor } from '../../plan/reason.ts';
import { isExclusive, isGapless, type Routing } from '../../plan/routing.ts';
import { isServing, type Verdict } from '../../plan/verdict.ts';

type Host = Pick<Backend, 'id' | 'target' | 'entries'>;

interface Traffic {
  /** Undefined while no host gets the traffic alone. */
  readonly active: Host | undefined;
  /** Undefined while nothing has ever got traffic. */
  readonly tier: number | undefined;
  readonly isFailingOpen: boolean;
}

interface News {
  readonly type: 'Normal' | 'Warning';
  readonly reason: 'ActiveChanged' | 'FallbackChanged' | 'StoppedFailingOpen';
  readonly message: string;
}

export function movesTraffic(routing: Routing): boolean {
  return isExclusive(routing) || isGapless(routing);
}

/** Describes a move when it is first planned, because its cause may have passed by the time that it is published. */
export class TrafficEvents {
  #published: Traffic;
  #planned: Traffic;
  #news: readonly News[] = [];

  /** Starts from what is published, so that a new leader announces nothing twice. */
  constructor(assessment: ManagedAssessment) {
    this.#published = this.#planned = publishedTraffic(assessment);
  }

  planned(assessment: ManagedAssessment): void {
    const traffic = plannedTraffic(assessment, this.#published);
    if (!sameTraffic(traffic, this.#planned)) this.#news = newsOf(this.#published, traffic, assessment);
    this.#planned = traffic;
  }

  /** To be called once the last plan has been written in full. Returns whether another backend has become active. */
  announce(events: EventRecorder, service: Service): boolean {
    const [before, after, news] = [this.#published, this.#planned, this.#news];
    this.#published = after;
    this.#news = [];
    for (const { type, reason, message } of news) events.announce(service, type, reason, message);
    if (after.active && !sameActive(before, after)) events.forget(service, 'NoActivePod');
    if (before.isFailingOpen && !after.isFailingOpen) events.forget(service, 'FailingOpen');
    return news.some(({ reason }) => reason === 'ActiveChanged');
  }
}

function publishedTraffic({ published, verdicts }: ManagedAssessment): Traffic {
  const serving = new Map(published.serving.map((one) => [identityOf(one), one]));
  const hosts = [...serving].map(([id, one]) => ({
    id,
    target: one.target,
    entries: published.namesOfAddress(one),
  }));
  const tier = tierAmong(verdicts.filter(({ backend }) => serving.has(backend.id)));
  return { active: onlyHostAmong(hosts), tier, isFailingOpen: false };
}

function plannedTraffic({ verdicts, routing }: ManagedAssessment, published: Traffic): Traffic {
  const serving = verdicts.filter(isServing);
  return {
    active: isExclusive(routing) ? onlyHostAmong(serving.map((verdict) => verdict.backend)) : undefined,
    tier: tierAmong(serving) ?? published.tier,
    isFailingOpen: serving.some(({ backend }) => backend.failsOpen),
  };
}

/** Beside a selector, stock's terminating pods still count as serving while a fallback has the traffic. */
function tierAmong(serving: readonly Verdict[]): number | undefined {
  return (serving.find(({ backend }) => !backend.bySpec) ?? serving[0])?.backend.tier;
}

function onlyHostAmong(hosts: readonly Host[]): Host | undefined {
  const [first] = hosts;
  return first && hosts.every((host) => isSameHost(host, first)) ? first : undefined;
}

function sameActive({ active: a }: Traffic, { active: b }: Traffic): boolean {
  return a && b ? isSameHost(a, b) && a.target?.uid === b.target?.uid : a === b;
}

function sameTraffic(a: Traffic, b: Traffic): boolean {
  return sameActive(a, b) && a.tier === b.tier && a.isFailingOpen === b.isFailingOpen;
}

function newsOf(before: Traffic, after: Traffic, { verdicts }: ManagedAssessment): News[] {
  const news: News[] = [];
  const chosen = verdicts.find(isServing)?.backend;
  if (chosen && after.active && !sameActive(before, after)) {
    const predecessor = before.active ? `, in place of ${fateOf(before.active, verdicts)}` : '';
    const because = chosen.choiceReason ? `: ${wordsFor(chosen.choiceReason)}` : '';
    const message = `Now ${titleOfBackend(chosen)} is active${predecessor}${because}.`;
    news.push({ type: 'Normal', reason: 'ActiveChanged', message });
  }
  const [from, to] = [before.tier ?? 0, after.tier ?? 0];
  if (to > from) {
    const message = `Fallback ${to} gets the traffic, as nothing ahead of it is ready.`;
    news.push({ type: 'Warning', reason: 'FallbackChanged', message });
  } else if (to < from) {
    const message = `Fallback ${from} gives the traffic back to ${to > 0 ? `fallback ${to}` : "the Service's own backends"}.`;
    news.push({ type: 'Normal', reason: 'FallbackChanged', message });
  }
  if (before.isFailingOpen && !after.isFailingOpen) {
    const message = `The Service no longer fails open${chosen ? `: ${titleOfBackend(chosen)} is ready` : ', and nothing gets traffic'}.`;
    news.push({ type: 'Normal', reason: 'StoppedFailingOpen', message });
  }
  return news;
}

/** Names the backend that was active, and what is wrong with it. */
function fateOf({ id, target }: Host, verdicts: readonly Verdict[]): string {
  const verdict = verdicts.find(({ backend }) => backend.id === id && backend.target?.uid === target?.uid);
  // A healthy backend's health reason is left out, because it would not explain why the traffic moved.
  const trouble =
    verdict?.backend.healthy && verdict.state !== 'left-out'
      ? verdict.reasons.find(({ code }) => code === 'terminating' || code === 'role')
      : verdict?.reasons[0];
  const text = verdict ? trouble && wordsFor(trouble) : 'it is gone, or no longer selected';
  return titleOfBackend({ id, target }) + (text ? ` (${text})` : '');
}
