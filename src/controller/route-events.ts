// Says when a Service's traffic moves: to another active backend, or to a fallback and back.
import type { EventRecorder } from '../kube/events.ts';
import type { Address, Service } from '../model/objects.ts';
import { identityOf } from '../model/published.ts';
import type { Assessment, ManagedAssessment } from '../plan/assess.ts';
import { titleOfBackend } from '../plan/backend.ts';
import { PublishedRecord } from '../plan/record.ts';
import { isExclusive, isGapless } from '../plan/routing.ts';
import { hasReason, isServing, type Verdict } from '../plan/verdict.ts';

interface Route {
  /** Undefined while no backend gets the traffic alone. */
  readonly active: Pick<Address, 'ip' | 'target'> | undefined;
  /** Undefined while nothing has ever got traffic. */
  readonly tier: number | undefined;
  readonly isFailingOpen: boolean;
}

interface News {
  readonly type: 'Normal' | 'Warning';
  readonly reason: 'ActiveChanged' | 'FallbackChanged' | 'StoppedFailingOpen';
  readonly message: string;
}

/** A move is described when it is planned, as its cause may have passed by the time that it is published. */
export class RouteEvents {
  readonly #uid: string;
  #published: Route;
  #planned: Route;
  #news: readonly News[] = [];

  /** It starts from what is published, so that a new leader announces nothing twice. */
  private constructor(assessment: ManagedAssessment) {
    this.#uid = assessment.service.uid;
    this.#published = this.#planned = publishedRoute(assessment);
  }

  /** Notes what a sync is about to publish. Undefined for a Service with no rule that moves its traffic. */
  static planned(assessment: Assessment, known: RouteEvents | undefined): RouteEvents | undefined {
    if (assessment.action !== 'manage' || !(isExclusive(assessment.routing) || isGapless(assessment.routing)))
      return undefined;
    const events = known && known.#uid === assessment.service.uid ? known : new RouteEvents(assessment);
    const route = plannedRoute(assessment, events.#published);
    if (!sameRoute(route, events.#planned)) {
      events.#planned = route;
      events.#news = newsOf(events.#published, route, assessment);
    }
    return events;
  }

  /** The last plan has been written in full. Returns whether another backend has become active. */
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

function publishedRoute({ world, service, settings, verdicts }: ManagedAssessment): Route {
  const routed = new Map(
    new PublishedRecord(world, service, settings).routed.map((one) => [identityOf(one), one]),
  );
  const [first] = routed.values();
  const tier = verdicts.find(({ backend }) => routed.has(backend.id))?.backend.tier;
  return { active: routed.size === 1 ? first : undefined, tier, isFailingOpen: false };
}

function plannedRoute({ verdicts, routing }: ManagedAssessment, published: Route): Route {
  const serving = verdicts.filter(isServing);
  const backend = serving[0]?.backend;
  const isAlone = backend && serving.length === 1 && isExclusive(routing);
  return {
    active: isAlone ? { ip: backend.ipv4 || backend.ipv6, target: backend.target } : undefined,
    tier: backend?.tier ?? published.tier,
    isFailingOpen: serving.some((verdict) => hasReason(verdict, 'failing-open')),
  };
}

function sameActive({ active: a }: Route, { active: b }: Route): boolean {
  return a && b ? identityOf(a) === identityOf(b) && a.target?.uid === b.target?.uid : a === b;
}

function sameRoute(a: Route, b: Route): boolean {
  return sameActive(a, b) && a.tier === b.tier && a.isFailingOpen === b.isFailingOpen;
}

function newsOf(before: Route, after: Route, { verdicts }: ManagedAssessment): News[] {
  const news: News[] = [];
  const chosen = verdicts.find(isServing)?.backend;
  if (chosen && after.active && !sameActive(before, after)) {
    const predecessor = before.active ? `, in place of ${fateOf(before.active, verdicts)}` : '';
    const because = chosen.note?.text.replace(/^[^:]*/, '') ?? '';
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
function fateOf(former: Pick<Address, 'ip' | 'target'>, verdicts: readonly Verdict[]): string {
  const { target } = former;
  const id = identityOf(former);
  const verdict = verdicts.find(({ backend }) => backend.id === id && backend.target?.uid === target?.uid);
  const [trouble] = verdict?.reasons.filter(({ code }) => code !== 'standby') ?? [];
  const text = verdict
    ? trouble?.code === 'unhealthy'
      ? 'it is not ready'
      : trouble?.text
    : 'it is gone, or no longer selected';
  return titleOfBackend({ id, target }) + (text ? ` (${text})` : '');
}
