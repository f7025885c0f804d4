// Turns a query into answers: it reads the Secrets, opens the connection, and keeps that open where the protocol allows.
import type { Secrets } from '../cluster/secrets.ts';
import type { BackendQuery, Observation, SecretKey } from '../model/polling.ts';
import type { Poll } from './poller.ts';
import { Link, NoAnswer, WRONG_PASSWORD } from './protocols/link.ts';
import type { Ask, Protocol, Target } from './protocols/protocol.ts';

/** A tenant decides how many backends its Services have, and each open connection takes memory and a file descriptor. */
const MAX_CONNECTIONS_IN_NAMESPACE = 1_000;

export type ProbeObserver = (
  protocol: BackendQuery['protocol'],
  observation: Observation,
  seconds: number,
) => void;

interface Session {
  readonly link: Link;
  readonly target: Target;
  ask?: Ask;
  answers: number;
}

export class Dialer {
  readonly #secrets: Pick<Secrets, 'read'>;
  readonly #observe: ProbeObserver;
  /** How many connections each namespace keeps open, for as long as it has any. */
  readonly #connections = new Map<string, number>();

  constructor(secrets: Pick<Secrets, 'read'>, observe: ProbeObserver) {
    this.#secrets = secrets;
    this.#observe = observe;
  }

  /** The returned function never rejects: whatever goes wrong makes the backend `unreachable`. */
  asking(poll: Poll<BackendQuery>, load: () => Promise<Protocol>, defaultTimeoutMs: number): Ask {
    const { query, stopped } = poll;
    let loading: Promise<Protocol> | undefined;
    let session: Session | undefined;
    stopped.addEventListener('abort', () => session?.link.close());

    const exchange = async (protocol: Protocol): Promise<Observation> => {
      const target = await this.#targetOf(query, protocol);
      if (stopped.aborted) throw new NoAnswer('stopped');
      if (target.password !== session?.target.password || target.ca !== session?.target.ca)
        session?.link.close();
      const current = (session = session?.link.isOpen ? session : this.#open(poll, protocol, target));
      const { link } = current;
      const work = async (): Promise<Observation> => (current.ask ??= await protocol.open(target, link))();
      const answer = await link.exchange(query.options.timeoutMs ?? defaultTimeoutMs, work);
      current.answers++;
      if (!protocol.logsIn) link.close();
      return answer;
    };

    return async () => {
      const protocol = await (loading ??= load());
      const began = performance.now();
      const observation = await exchange(protocol).catch((error: unknown) =>
        unreachable(error, query, session?.target),
      );
      if (!stopped.aborted) this.#observe(query.protocol, observation, (performance.now() - began) / 1000);
      return observation;
    };
  }

  async #targetOf(query: BackendQuery, { logsIn, tls }: Protocol): Promise<Target> {
    const { namespace, ip, port, subject, options } = query;
    const read = async (key: SecretKey): Promise<string> => {
      const result = await this.#secrets.read(namespace, key);
      if ('problem' in result) throw new NoAnswer(result.problem);
      return result.value;
    };
    const usesTls = tls ?? options.tls ?? options.ca !== undefined;
    const password = logsIn && options.password ? await read(options.password) : undefined;
    const ca = usesTls && options.ca ? await read(options.ca) : undefined;
    const { host = ip, user, database } = options;
    return { ip, port, subject, host, user, database, password, usesTls, ca };
  }

  #open(poll: Poll<BackendQuery>, { logsIn, maxReplyBytes }: Protocol, target: Target): Session {
    const session = { link: new Link(maxReplyBytes), target, answers: 0 };
    // A connection that ends with its one question needs no limit of its own: the rate and the timeout bound those.
    if (!logsIn) return session;
    const { namespace } = poll.query;
    const count = (change: number): void => {
      const open = (this.#connections.get(namespace) ?? 0) + change;
      if (open > 0) this.#connections.set(namespace, open);
      else this.#connections.delete(namespace);
    };
    if ((this.#connections.get(namespace) ?? 0) >= MAX_CONNECTIONS_IN_NAMESPACE)
      throw new NoAnswer(`the namespace is at its limit of ${MAX_CONNECTIONS_IN_NAMESPACE} connections`);
    count(1);
    session.link.onClose(() => {
      count(-1);
      // A server drops its clients when it dies or changes its role. A server that drops them after every answer is not asked sooner.
      if (session.answers > 1) poll.wake();
    });
    return session;
  }
}

/** A library's error is never quoted, because it may repeat what the server sent, and a server may repeat the password. */
function unreachable(error: unknown, { protocol }: BackendQuery, target: Target | undefined): Observation {
  const cause = error instanceof NoAnswer ? error.message : `the reply is not valid for ${protocol}`;
  const hasLineBreak = cause === WRONG_PASSWORD && target?.password?.endsWith('\n');
  return {
    outcome: 'unreachable',
    detail: hasLineBreak ? `${cause}; remove the line break at the end of the Secret's value` : cause,
  };
}
