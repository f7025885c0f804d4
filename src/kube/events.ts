import { randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { metaOf } from '../model/fields.ts';
import { OUR_WRITER } from '../model/keys.ts';
import { keyOf, type Meta } from '../model/objects.ts';
import { messageOf } from '../runtime/errors.ts';
import { RateLimiter } from '../runtime/rate-limiter.ts';
import type { CallOptions } from './client/api.ts';
import type { Connection } from './connection.ts';
import { hasCode, ignoreNotFound, isNamespaceTerminating } from './errors.ts';
import type { Resource } from './resource.ts';

const EVENTS: Resource = { apiVersion: 'v1', kind: 'Event', plural: 'events', project: metaOf };

/** A warning that stays true updates its Event's count at most this often. */
const REPEAT_MS = 10 * 60_000;
/** How many different warnings one object gets for one reason in that period. Further ones wait for the next period. */
const MESSAGES_PER_PERIOD = 5;
/** The same limit for Events about changes. Further ones are only logged. */
const CHANGES_PER_PERIOD = 25;
const MAX_SERIES = 4_096;
/** How many Events of one namespace may wait to be sent. Further ones are only logged. */
const MAX_WAITING = 1_000;
const MAX_MESSAGE_LENGTH = 1_000;

interface Series {
  periodStart: number;
  readonly said: Set<string>;
  sent: number;
  count: number;
  last: { readonly message: string; readonly event: Meta } | undefined;
}

interface Notice {
  readonly subject: Meta;
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
}

/** Records and logs Events on objects of one kind, aggregated and rate-limited. It never delays its caller. */
export class EventRecorder {
  readonly #connection: Connection;
  readonly #subjects: Resource<unknown>;
  readonly #options: CallOptions;
  readonly #limiter: RateLimiter;
  readonly #series = new LRUCache<string, Series>({ max: MAX_SERIES });

  constructor(connection: Connection, subjects: Resource<unknown>, options: CallOptions) {
    this.#connection = connection;
    this.#subjects = subjects;
    this.#options = options;
    this.#limiter = new RateLimiter(connection.clock, 5, 25);
  }

  /** Warns of a lasting problem. It may be called again and again for as long as the problem lasts. */
  warn(subject: Meta, reason: string, message: string): void {
    this.#record({ subject, type: 'Warning', reason, message }, false);
  }

  /** Announces a change. It is sent even if the same change has happened before. */
  announce(subject: Meta, type: Notice['type'], reason: string, message: string): void {
    this.#record({ subject, type, reason, message }, true);
  }

  /** To be called when a problem has ended, so that the same warning is sent at once if it returns. */
  forget(subject: Meta, reason: string): void {
    this.#series.get(`${subject.uid} ${reason}`)?.said.clear();
  }

  #record(notice: Notice, isNews: boolean): void {
    const { subject, type, reason } = notice;
    const message = notice.message.slice(0, MAX_MESSAGE_LENGTH);
    const series = this.#seriesOf(`${subject.uid} ${reason}`);
    series.count++;
    if (!isNews && (series.said.has(message) || series.sent >= MESSAGES_PER_PERIOD)) return;
    const fields = { [this.#subjects.kind.toLowerCase()]: keyOf(subject), reason };
    this.#connection.log[type === 'Warning' ? 'warn' : 'info'](message, fields);
    if (series.sent >= CHANGES_PER_PERIOD) return;
    series.said.add(message);
    series.sent++;
    if (this.#limiter.waitingIn(subject.namespace) < MAX_WAITING)
      void this.#send({ ...notice, message }, series);
  }

  #seriesOf(key: string): Series {
    const now = this.#connection.clock.now();
    const series = this.#series.get(key) ?? {
      periodStart: now,
      said: new Set(),
      sent: 0,
      count: 0,
      last: undefined,
    };
    if (now - series.periodStart >= REPEAT_MS) {
      series.periodStart = now;
      series.said.clear();
      series.sent = 0;
    }
    this.#series.set(key, series);
    return series;
  }

  async #send(notice: Notice, series: Series): Promise<void> {
    const { message } = notice;
    const { api, log } = this.#connection;
    await this.#limiter.take(notice.subject.namespace, this.#options.signal);
    try {
      if (series.last?.message === message && (await this.#bump(series.last.event, series.count))) return;
      series.count = 1;
      series.last = {
        message,
        event: await api.create(EVENTS, newEvent(this.#subjects, notice), this.#options),
      };
    } catch (error) {
      // A refused Event would be refused again. After any other failure, the next sync may retry.
      const isRefused = hasCode(error, 403, 422) || isNamespaceTerminating(error);
      if (!isRefused && series.said.delete(message)) series.sent--;
      log[hasCode(error, 403) && !error.isNamespaceTerminating ? 'warn' : 'debug']('cannot record an Event', {
        error: messageOf(error),
      });
    }
  }

  /** Raises an Event's count. Resolves to false if the Event has expired. */
  async #bump(event: Meta, count: number): Promise<boolean> {
    const patching = this.#connection.api.patch(
      EVENTS,
      event,
      { count, lastTimestamp: new Date() },
      this.#options,
    );
    return (await patching.catch(ignoreNotFound)) !== undefined;
  }
}

function newEvent(
  { apiVersion, kind }: Resource<unknown>,
  { subject, type, reason, message }: Notice,
): object {
  const { namespace, name, uid } = subject;
  const now = new Date();
  return {
    apiVersion: EVENTS.apiVersion,
    kind: EVENTS.kind,
    metadata: { namespace, name: `${name}.${randomBytes(8).toString('hex')}` },
    involvedObject: { apiVersion, kind, namespace, name, uid },
    type,
    reason,
    message,
    count: 1,
    firstTimestamp: now,
    lastTimestamp: now,
    source: { component: OUR_WRITER },
    reportingComponent: OUR_WRITER,
  };
}
