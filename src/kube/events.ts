import { randomBytes } from 'node:crypto';
import { metaOf } from '../model/fields.ts';
import { OUR_WRITER } from '../model/keys.ts';
import { keyOf, type Meta } from '../model/objects.ts';
import { messageOf } from '../runtime/errors.ts';
import { RateLimiter } from '../runtime/rate-limiter.ts';
import type { CallOptions } from './client/api.ts';
import { hasCode } from './errors.ts';
import type { Connection } from './informer.ts';
import type { Resource } from './resources.ts';

const EVENTS: Resource = { apiVersion: 'v1', kind: 'Event', plural: 'events', project: metaOf };

/** A warning that stays true updates its Event's count at most this often. */
const REPEAT_MS = 10 * 60_000;
/** New messages for one Service and reason in that period. Further ones wait for the next. */
const MESSAGES_PER_PERIOD = 5;
const MAX_SERIES = 4_096;
const MAX_MESSAGE_LENGTH = 1_000;

interface Series {
  periodStart: number;
  readonly said: Set<string>;
  count: number;
  last: { readonly message: string; readonly event: Meta } | undefined;
}

/** Warning Events on Services, aggregated and rate-limited. Each is logged too. It never delays its caller. */
export class EventRecorder {
  readonly #connection: Connection;
  readonly #options: CallOptions;
  readonly #limiter: RateLimiter;
  readonly #series = new Map<string, Series>();
  #waiting = 0;

  constructor(connection: Connection, options: CallOptions) {
    this.#connection = connection;
    this.#options = options;
    this.#limiter = new RateLimiter(connection.clock, 5, 25);
  }

  warn(service: Meta, reason: string, fullMessage: string): void {
    const message = fullMessage.slice(0, MAX_MESSAGE_LENGTH);
    const series = this.#seriesOf(`${service.uid} ${reason}`);
    series.count++;
    if (series.said.has(message) || series.said.size >= MESSAGES_PER_PERIOD) return;
    series.said.add(message);
    this.#connection.log.warn(message, { service: keyOf(service), reason });
    if (this.#waiting < MAX_SERIES) void this.#send(service, reason, message, series);
  }

  #seriesOf(key: string): Series {
    const now = this.#connection.clock.now();
    const series = this.#series.get(key) ?? { periodStart: now, said: new Set(), count: 0, last: undefined };
    if (now - series.periodStart >= REPEAT_MS) {
      series.periodStart = now;
      series.said.clear();
    }
    // Inserting anew keeps the Map in order of use, so the first entry is the one to forget.
    this.#series.delete(key);
    this.#series.set(key, series);
    const [oldest = ''] = this.#series.keys();
    if (this.#series.size > MAX_SERIES) this.#series.delete(oldest);
    return series;
  }

  async #send(service: Meta, reason: string, message: string, series: Series): Promise<void> {
    const { api, log } = this.#connection;
    this.#waiting++;
    await this.#limiter.take(this.#options.signal);
    this.#waiting--;
    try {
      if (series.last?.message === message && (await this.#bump(series.last.event, series.count))) return;
      series.count = 1;
      series.last = {
        message,
        event: await api.create(EVENTS, newEvent(service, reason, message), this.#options),
      };
    } catch (error) {
      // A refusal would only repeat. After anything else, the next sync may try again.
      if (!hasCode(error, 403, 404, 422)) series.said.delete(message);
      log[hasCode(error, 403) && !error.namespaceTerminating ? 'warn' : 'debug']('cannot record an Event', {
        error: messageOf(error),
      });
    }
  }

  /** False when the Event has expired. */
  async #bump(event: Meta, count: number): Promise<boolean> {
    try {
      await this.#connection.api.patch(EVENTS, event, { count, lastTimestamp: new Date() }, this.#options);
      return true;
    } catch (error) {
      if (hasCode(error, 404)) return false;
      throw error;
    }
  }
}

function newEvent({ namespace, name, uid }: Meta, reason: string, message: string): object {
  const now = new Date();
  return {
    apiVersion: EVENTS.apiVersion,
    kind: EVENTS.kind,
    metadata: { namespace, name: `${name}.${randomBytes(8).toString('hex')}` },
    involvedObject: { apiVersion: 'v1', kind: 'Service', namespace, name, uid },
    type: 'Warning',
    reason,
    message,
    count: 1,
    firstTimestamp: now,
    lastTimestamp: now,
    source: { component: OUR_WRITER },
    reportingComponent: OUR_WRITER,
  };
}
