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
import { EventBacklog } from './event-backlog.ts';
import type { Resource } from './resource.ts';

const EVENTS: Resource = { apiVersion: 'v1', kind: 'Event', plural: 'events', project: metaOf };

/** A warning that stays true updates its Event's count at most this often. */
const REPEAT_MS = 10 * 60_000;
/** How many different warnings one object gets for one reason in that period. Further ones wait for the next period. */
const MESSAGES_PER_PERIOD = 5;
/** The same limit for Events about changes. Further ones are only logged. */
const CHANGES_PER_PERIOD = 25;
const MAX_SUBJECTS = 4_096;
const MAX_MESSAGE_LENGTH = 1_000;

interface Series {
  periodStart: number;
  readonly said: Set<string>;
  sent: number;
  count: number;
  last: { readonly message: string; readonly event: Meta } | undefined;
}

type Subject = Omit<Meta, 'resourceVersion'>;

interface Notice {
  readonly subject: Subject;
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
  /** The notice is about a change, and gets an Event of its own, so that the time of each change is kept. */
  readonly isNews: boolean;
}

export interface RecorderOptions extends CallOptions {
  /** An Event is dropped if its object is gone by the time that it would be sent. */
  readonly exists: (subject: Subject) => boolean;
}

/** Records and logs Events on objects of one kind, aggregated and rate-limited. It never delays its caller. */
export class EventRecorder {
  readonly #connection: Connection;
  readonly #subjects: Resource<unknown>;
  readonly #options: CallOptions;
  readonly #exists: RecorderOptions['exists'];
  readonly #limiter: RateLimiter;
  readonly #backlog = new EventBacklog<[Notice, Series]>();
  #isDraining = false;
  /** Each object's series by their reasons, under the object's key. */
  readonly #series = new LRUCache<string, { uid: string; byReason: Map<string, Series> }>({
    max: MAX_SUBJECTS,
  });

  constructor(connection: Connection, subjects: Resource<unknown>, { exists, ...options }: RecorderOptions) {
    this.#connection = connection;
    this.#subjects = subjects;
    this.#options = options;
    this.#exists = exists;
    this.#limiter = new RateLimiter(connection.clock, 5, 25);
  }

  /** Warns of a lasting problem. It may be called again and again for as long as the problem lasts. */
  warn(subject: Meta, reason: string, message: string): void {
    this.#record({ subject, type: 'Warning', reason, message, isNews: false });
  }

  /** Announces a change. It is sent even if the same change has happened before. */
  announce(subject: Meta, type: Notice['type'], reason: string, message: string): void {
    this.#record({ subject, type, reason, message, isNews: true });
  }

  /** To be called when a problem has ended, so that the same warning is sent at once if it returns. */
  forget(subject: Meta, reason: string): void {
    this.#series.get(keyOf(subject))?.byReason.get(reason)?.said.clear();
  }

  /** Frees what is remembered about a deleted object. */
  deleted(key: string): void {
    this.#series.delete(key);
  }

  #record(notice: Notice): void {
    const { subject, type, reason, isNews } = notice;
    const message = notice.message.slice(0, MAX_MESSAGE_LENGTH);
    const series = this.#seriesOf(subject, reason);
    series.count++;
    if (!isNews && (series.said.has(message) || series.sent >= MESSAGES_PER_PERIOD)) return;
    const fields = { [this.#subjects.kind.toLowerCase()]: keyOf(subject), reason };
    this.#connection.log[type === 'Warning' ? 'warn' : 'info'](message, fields);
    if (series.sent >= CHANGES_PER_PERIOD) return;
    series.said.add(message);
    series.sent++;
    // Only the subject's identity is kept, because a whole object can be large and may be deleted while the Event waits.
    const { namespace, name, uid } = subject;
    const dropped = this.#backlog.add(namespace, [
      { subject: { namespace, name, uid }, type, reason, message, isNews },
      series,
    ]);
    if (dropped) allowRetry(...dropped);
    void this.#drain();
  }

  /** Sends the waiting Events at the permitted rate. It does not wait for replies, so one that hangs delays no other. */
  async #drain(): Promise<void> {
    if (this.#isDraining) return;
    this.#isDraining = true;
    while (this.#backlog.size > 0 && !this.#options.signal?.aborted) {
      await this.#limiter.take('', this.#options.signal);
      const next = this.#backlog.take();
      if (next && this.#exists(next[0].subject)) void this.#send(...next);
      else this.#limiter.refund();
    }
    this.#isDraining = false;
  }

  #seriesOf(subject: Subject, reason: string): Series {
    const now = this.#connection.clock.now();
    let known = this.#series.get(keyOf(subject));
    if (known?.uid !== subject.uid)
      this.#series.set(keyOf(subject), (known = { uid: subject.uid, byReason: new Map() }));
    const series = known.byReason.get(reason) ?? {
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
    known.byReason.set(reason, series);
    return series;
  }

  async #send(notice: Notice, series: Series): Promise<void> {
    const { message, isNews } = notice;
    const { api, log } = this.#connection;
    try {
      const earlier = !isNews && series.last?.message === message ? series.last.event : undefined;
      if (earlier && (await this.#bump(earlier, series.count))) return;
      series.count = 1;
      series.last = {
        message,
        event: await api.create(EVENTS, newEvent(this.#subjects, notice), this.#options),
      };
    } catch (error) {
      // A refused Event would be refused again. After any other failure, the next sync may retry.
      const isRefused = hasCode(error, 403, 422) || isNamespaceTerminating(error);
      if (!isRefused) allowRetry(notice, series);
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

function allowRetry({ message }: Notice, series: Series): void {
  if (series.said.delete(message)) series.sent--;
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
