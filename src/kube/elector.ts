import { OUR_PREFIX } from '../model/keys.ts';
import type { WireLease } from '../model/wire.ts';
import { type Clock, sleep } from '../runtime/clock.ts';
import { messageOf, UserError } from '../runtime/errors.ts';
import type { Logger } from '../runtime/logger.ts';
import { hasCode, isConflict, isNamespaceTerminating } from './errors.ts';
import type { Lock } from './lease-lock.ts';

export interface ElectionOptions {
  readonly identity: string;
  readonly leaseDurationMs: number;
  readonly renewDeadlineMs: number;
  readonly retryPeriodMs: number;
}

/** One unbroken stretch of leadership. */
export interface Term {
  /** Another leader may have written from a newer view of the cluster than ours. */
  readonly hasPredecessor: boolean;
  /** The checkpoints that the previous leader left on the Lease when it released it. */
  readonly handOver: string | undefined;
  readonly lost: AbortSignal;
  /** Reads the clock each time, so the answer is right even just after the process was frozen. */
  isValid(): boolean;
  unrenewedForMs(): number;
  /** Stops renewing, and releases the Lease with this hand-over if we still hold it. */
  release(handOver: string): Promise<void>;
}

/** The value is the time of the release, a space, and the hand-over. The time tells a hand-over that is out of date. */
const HAND_OVER = `${OUR_PREFIX}hand-over`;

export function checkTimings(timings: Omit<ElectionOptions, 'identity'>): void {
  const { leaseDurationMs, renewDeadlineMs, retryPeriodMs } = timings;
  const refuse = (problem: string): never => {
    throw new UserError(`inconsistent leader election timings: ${problem}`);
  };
  if (retryPeriodMs <= 0) refuse('the retry period must be longer than 0s');
  if (leaseDurationMs <= renewDeadlineMs) {
    refuse(
      `the lease duration (${leaseDurationMs} ms) must exceed the renew deadline (${renewDeadlineMs} ms)`,
    );
  }
  if (renewDeadlineMs <= retryPeriodMs * 1.2) {
    refuse(
      `the renew deadline (${renewDeadlineMs} ms) must exceed 1.2 retry periods (of ${retryPeriodMs} ms)`,
    );
  }
}

/**
 * Leader election on a Lease. No two clocks are compared: a holder has expired once this process has seen its record
 * unchanged for the Lease's duration, or is known to have ended. A leader stops at its renew deadline, before any standby
 * can take over. This is not fencing: a request that has already been sent can still arrive later.
 */
export class Elector {
  readonly #lock: Lock;
  readonly #options: ElectionOptions;
  readonly #clock: Clock;
  readonly #log: Logger;
  /** The last Lease seen. It is kept when the Lease is deleted, because its holder may still be writing. */
  #observed: { readonly lease: WireLease; readonly record: string; readonly since: number } | undefined;
  #wake = new AbortController();
  #hasCampaigned = false;
  /** We have led, and have not seen the Lease held by another replica, or released, since then. */
  #isLatestLeader = false;
  #endedHolder: string | undefined;

  constructor(lock: Lock, options: ElectionOptions, { clock, log }: { clock: Clock; log: Logger }) {
    this.#lock = lock;
    this.#options = options;
    this.#clock = clock;
    this.#log = log;
  }

  /** Makes a standby look at the Lease now. Every decision still rests on a fresh read. */
  wake(): void {
    this.#wake.abort();
  }

  /** Lets a standby take the Lease from this holder at once. The caller must have proof that its process has ended. */
  noteEnded(holder: string): void {
    if (holder !== this.#endedHolder) this.#log.info("the leader's container has ended", { leader: holder });
    this.#endedHolder = holder;
    this.wake();
  }

  /** Waits for leadership, and takes it only while `isFit` holds. Resolves to undefined if `stop` aborts first. */
  async campaign(isFit: () => boolean, stop: AbortSignal): Promise<Term | undefined> {
    const [clock, log] = [this.#clock, this.#log];
    const interrupt = (): void => this.wake();
    stop.addEventListener('abort', interrupt);
    let lastError = '';
    try {
      while (!stop.aborted) {
        const { signal } = (this.#wake = new AbortController());
        try {
          const term = await this.#tryToAcquire(isFit, stop);
          if (term) return term;
        } catch (error) {
          if (stop.aborted) break;
          if ((hasCode(error, 403, 422) || isNamespaceTerminating(error)) && !this.#hasCampaigned)
            throw error;
          if (!hasCode(error, 409) && messageOf(error) !== lastError) {
            log.warn('cannot read or take the Lease; retrying', { error: (lastError = messageOf(error)) });
          }
        }
        this.#hasCampaigned = true;
        const remaining = this.#heldForMs();
        await sleep(
          clock,
          Math.min(this.#options.retryPeriodMs, remaining > 0 ? remaining : Infinity),
          signal,
        );
      }
      return undefined;
    } finally {
      stop.removeEventListener('abort', interrupt);
    }
  }

  async #tryToAcquire(isFit: () => boolean, stop: AbortSignal): Promise<Term | undefined> {
    const lease = await this.#read(stop);
    if (this.#heldForMs() > 0 || !isFit()) return undefined;
    // The Lease can name us although we have never led, if the reply to an earlier attempt was lost.
    const hasPredecessor =
      this.#observed !== undefined && !(lease && this.#isOurs(lease) && this.#isLatestLeader);
    const sent = this.#clock.now();
    const transitions = lease?.spec?.leaseTransitions ?? 0;
    await this.#write(lease, {
      acquireTime: microTime(this.#clock),
      leaseTransitions: lease && !this.#isOurs(lease) ? transitions + 1 : transitions,
    });
    this.#hasCampaigned = this.#isLatestLeader = true;
    return { ...this.#startTerm(sent), hasPredecessor, handOver: lease && handOverIn(lease) };
  }

  #startTerm(acquired: number): Omit<Term, 'hasPredecessor' | 'handOver'> {
    const [clock, log] = [this.#clock, this.#log];
    const { renewDeadlineMs, retryPeriodMs } = this.#options;
    const lost = new AbortController();
    let deadline = acquired + renewDeadlineMs;
    let cancelExpiry = clock.after(deadline - clock.now(), () => lost.abort());
    const isValid = (): boolean => !lost.signal.aborted && clock.now() < deadline;

    const renewing = (async (): Promise<void> => {
      for (let sent = acquired; ;) {
        await sleep(clock, sent + retryPeriodMs - clock.now(), lost.signal);
        if (!isValid()) break;
        sent = clock.now();
        try {
          if (!(await this.#writeIfOurs({})) || !isValid()) break;
          // The deadline counts from when the request was sent, because a standby may have seen the renewal any time since.
          deadline = sent + renewDeadlineMs;
          cancelExpiry();
          cancelExpiry = clock.after(deadline - clock.now(), () => lost.abort());
        } catch (error) {
          log.warn('cannot renew the Lease', { error: messageOf(error) });
        }
      }
      cancelExpiry();
      lost.abort();
    })();

    const release = async (handOver: string): Promise<void> => {
      const held = isValid();
      lost.abort();
      await renewing;
      if (!held) return;
      await this.#writeIfOurs({ holderIdentity: '', leaseDurationSeconds: 1 }, handOver).catch(
        (error: unknown) => log.warn('cannot release the Lease; it will expire', { error: messageOf(error) }),
      );
    };
    const unrenewedForMs = (): number => clock.now() - deadline + renewDeadlineMs;
    return { lost: lost.signal, isValid, unrenewedForMs, release };
  }

  async #writeIfOurs(spec: WireLease['spec'], handOver?: string): Promise<boolean> {
    try {
      await this.#write(this.#observed?.lease, spec, handOver);
    } catch (error) {
      // The conflict may be with a write of ours whose reply was lost.
      if (!isConflict(error)) throw error;
      const lease = await this.#read();
      if (lease && !this.#isOurs(lease)) return false;
      await this.#write(lease, spec, handOver);
    }
    return true;
  }

  async #read(signal?: AbortSignal): Promise<WireLease | undefined> {
    const lease = await this.#lock.read(signal);
    if (lease) this.#observe(lease);
    return lease;
  }

  async #write(current: WireLease | undefined, changes: WireLease['spec'], handOver?: string): Promise<void> {
    const { identity, leaseDurationMs } = this.#options;
    const ours = { holderIdentity: identity, leaseDurationSeconds: Math.ceil(leaseDurationMs / 1000) };
    const spec = { ...current?.spec, ...ours, renewTime: microTime(this.#clock), ...changes };
    const annotations = { ...current?.metadata?.annotations };
    if (handOver) annotations[HAND_OVER] = `${spec.renewTime} ${handOver}`;
    else delete annotations[HAND_OVER];
    this.#observe(await this.#lock.write(current, spec, annotations));
  }

  #observe(lease: WireLease): void {
    const record = JSON.stringify(lease.spec);
    const before = this.#observed;
    this.#observed = {
      lease,
      record,
      since: before?.record === record ? before.since : this.#clock.now(),
    };
    this.#isLatestLeader &&= this.#isOurs(lease);
    const holder = lease.spec?.holderIdentity;
    if (holder && !this.#isOurs(lease) && holder !== before?.lease.spec?.holderIdentity) {
      this.#log.info('standing by', { leader: holder });
    }
  }

  #isOurs(lease: WireLease): boolean {
    return lease.spec?.holderIdentity === this.#options.identity;
  }

  /** How many more milliseconds must pass before another holder's Lease has expired. */
  #heldForMs(): number {
    const observed = this.#observed;
    const holder = observed?.lease.spec?.holderIdentity;
    if (!holder || holder === this.#endedHolder || this.#isOurs(observed.lease)) return 0;
    const durationMs =
      (observed.lease.spec?.leaseDurationSeconds ?? 0) * 1000 || this.#options.leaseDurationMs;
    return observed.since + durationMs - this.#clock.now();
  }
}

function handOverIn({ metadata, spec }: WireLease): string | undefined {
  const [text, stamp] = [metadata?.annotations?.[HAND_OVER], `${spec?.renewTime} `];
  return !spec?.holderIdentity && text?.startsWith(stamp) ? text.slice(stamp.length) : undefined;
}

function microTime(clock: Clock): string {
  return new Date(clock.wallTime()).toISOString().replace('Z', '000Z');
}
