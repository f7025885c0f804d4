import { SERVICES } from '../../cluster/resources.ts';
import { EventRecorder } from '../../kube/events.ts';
import type { Family } from '../../model/ip.ts';
import { OUR_WRITER } from '../../model/keys.ts';
import { fromKey, type Service } from '../../model/objects.ts';
import type { Planned } from '../../plan/incremental.ts';
import { WARNING_REASONS } from '../../plan/warning.ts';
import { messageOf } from '../../runtime/errors.ts';
import type { Disturber } from '../contention.ts';
import { ENDPOINTS_KIND, type PublishedKind, SLICE_KIND } from '../kinds.ts';
import type { Permit } from '../leadership.ts';
import { isComplete, isOptedIn, isRoutine, keepsFailing, type SyncResult } from '../sync.ts';
import type { Parts } from '../worker.ts';
import { BackendEvents } from './backend-events.ts';
import { reportHints } from './hint-events.ts';
import { OutageEvents } from './outage-events.ts';
import { routingChangeOf } from './routing-change.ts';
import { movesTraffic, TrafficEvents } from './traffic-events.ts';

/** What has been announced about a managed Service, so that only changes are announced. */
interface Announced {
  readonly uid: string;
  /** The families that have Auto hints. Undefined before the first successful sync. */
  hintedFamilies?: readonly Family[];
  traffic?: TrafficEvents | undefined;
  backends?: BackendEvents | undefined;
  outages?: OutageEvents | undefined;
}

/** Makes the Events, metrics and log lines of one term of leadership from the results of its syncs. */
export class Reporter {
  readonly #parts: Parts;
  readonly #permit: Permit;
  readonly #events: EventRecorder;
  /** Only this kind's syncs report on the Service as a whole, or each Event would be sent twice. */
  readonly #mainKind: PublishedKind;
  readonly #announced = new Map<string, Announced>();
  /** The keys of the Services for which a terminating namespace has been logged. */
  readonly #terminating = new Set<string>();

  constructor(parts: Parts, permit: Permit) {
    const { connection, settings } = parts;
    this.#parts = parts;
    this.#permit = permit;
    this.#events = new EventRecorder(connection, SERVICES, {
      beforeSend: permit.check,
      signal: permit.ended,
      exists: (subject) => parts.cluster.service(subject)?.uid === subject.uid,
    });
    this.#mainKind = settings.maintainsSlices ? SLICE_KIND : ENDPOINTS_KIND;
    const unsubscribe = parts.cluster.stores.services.subscribe((before, after) => {
      if (before && before.uid === after?.uid) this.#reportEdit(before, after);
    });
    permit.ended.addEventListener('abort', unsubscribe);
  }

  /** Never throws, because an error in a report must not end the process. */
  synced(result: SyncResult): void {
    const [{ log, clock }, { metrics }] = [this.#parts.connection, this.#parts];
    const { task, planned, accepted, errors } = result;
    try {
      for (const { verb, object } of accepted)
        log.debug(verb, { kind: object.kind, namespace: object.namespace, name: object.name });
      if (planned && task.kind === this.#mainKind) this.#reportService(result, planned);
      // Requests fail when the term ends, and those failures mean nothing.
      if (errors.length > 0 && this.#permit.ended.aborted) return;
      metrics.synced(result, clock.now());
      if (errors.length > 0) this.#reportFailure(result);
      else this.#reportSuccess(result);
    } catch (error) {
      log.error('cannot report a sync', { service: task.key, error: messageOf(error) });
    }
  }

  contended(service: Service, kind: PublishedKind, writer: string, by: Disturber): void {
    if (!writer || writer === OUR_WRITER) return;
    const problem =
      by === 'stock'
        ? 'manages this Service too. Turn off its endpoints and endpointslice controllers, or run endpointer with --scope annotated.'
        : `keeps changing the ${kind.name}.`;
    this.#events.warn(service, 'OtherWriter', `Another writer, ${writer}, ${problem}`);
  }

  #reportService(result: SyncResult, { assessment, plan }: Planned): void {
    const [{ key }, { service, warnings }] = [result.task, assessment];
    this.#parts.metrics.services.assessed(key, assessment);
    if (service) for (const { reason, message } of warnings) this.#events.warn(service, reason, message);
    else this.#events.deleted(key);
    if (assessment.action !== 'manage') return void this.#announced.delete(key);

    const { uid } = assessment.service;
    let announced = this.#announced.get(key);
    if (announced?.uid !== uid) this.#announced.set(key, (announced = { uid }));
    announced.traffic = movesTraffic(assessment.routing)
      ? (announced.traffic ?? new TrafficEvents(assessment))
      : undefined;
    announced.traffic?.planned(assessment);
    announced.backends =
      assessment.observed.length > 0 ? (announced.backends ?? new BackendEvents(assessment)) : undefined;
    announced.backends?.announce(assessment, this.#events, this.#parts.connection.log);
    if (result.errors.length === 0 && plan.autoHints)
      announced.hintedFamilies = reportHints(
        this.#events,
        assessment.service,
        plan.autoHints,
        announced.hintedFamilies,
      );
    if (isComplete(result) && announced.traffic?.announce(this.#events, assessment.service))
      this.#parts.metrics.activeChanges.inc();
    announced.outages = isOptedIn(assessment)
      ? (announced.outages ?? new OutageEvents(assessment))
      : undefined;
    if (isComplete(result) && announced.outages?.announce(assessment, this.#events))
      this.#forgetWarnings(assessment.service);
  }

  #reportEdit(before: Service, after: Service): void {
    const change = routingChangeOf(before, after);
    if (!change) return;
    this.#events.announce(after, 'Normal', 'RoutingChanged', change);
    this.#forgetWarnings(after);
  }

  /** `explain` quotes no warning from before `RoutingChanged` or `ReadyAgain`, so those that still apply are sent anew. */
  #forgetWarnings(service: Service): void {
    for (const reason of WARNING_REASONS) this.#events.forget(service, reason);
  }

  #reportSuccess(result: SyncResult): void {
    const [{ log, clock }, { key, kind }] = [this.#parts.connection, result.task];
    if (keepsFailing(result.task, clock.now()))
      log.info('sync works again', { service: key, kind: kind.name });
    if (result.planned?.assessment.action !== 'manage') this.#terminating.delete(key);
    if (!result.isNamespaceTerminating || this.#terminating.has(key)) return;
    this.#terminating.add(key);
    log.info('the namespace is being deleted, so nothing is created in it', { service: key });
  }

  #reportFailure({ task, errors: [error] }: SyncResult): void {
    const [{ log, clock }, { key, kind, firstFailure }] = [this.#parts.connection, task];
    const level = firstFailure || isRoutine(error) ? 'debug' : 'warn';
    log[level]('sync failed; retrying', { service: key, kind: kind.name, error: messageOf(error) });
    const service = this.#parts.cluster.service(fromKey(key));
    if (service && keepsFailing(task, clock.now()))
      this.#events.warn(service, kind.failureReason, `Cannot write the ${kind.name}: ${messageOf(error)}`);
  }
}
