// Redis and Valkey, and their Sentinels.
import debug from 'debug';
import { AbstractConnector, Redis } from 'ioredis';
import { canonicalIp } from '../../model/ip.ts';
import { isDnsName } from '../../model/selector-parser.ts';
import { type Link, NoAnswer, PASSWORD_NEEDED, WRONG_PASSWORD } from './link.ts';
import type { Protocol, Target } from './protocol.ts';

// If the environment sets DEBUG, ioredis prints each command, and so the password.
debug.disable();

type Call = (command: string, ...args: string[]) => Promise<unknown>;

export const redis: Protocol = {
  logsIn: true,
  async open(target, link) {
    const call = await logIn(target, link);
    return async () => {
      const [role] = (await call('ROLE')) as unknown[];
      if (role === 'master') return { outcome: 'primary' };
      if (role === 'slave' || role === 'replica') return { outcome: 'not-primary', detail: 'is a replica' };
      throw new NoAnswer(role === 'sentinel' ? 'it is a Sentinel' : 'the reply names no role');
    };
  },
};

export const sentinel: Protocol = {
  logsIn: true,
  async open(target, link) {
    const call = await logIn(target, link);
    return async () => {
      const address = (await call('SENTINEL', 'get-master-addr-by-name', target.subject)) as [string] | null;
      if (!address) return { outcome: 'unreachable', detail: 'it knows no master of that name' };
      const host = canonicalIp(address[0]) || address[0].toLowerCase().replace(/\.$/, '');
      if (canonicalIp(host) || isDnsName(host)) return { outcome: 'names', detail: host };
      throw new NoAnswer('it names neither an IP nor a host');
    };
  },
};

async function logIn(target: Target, link: Link): Promise<Call> {
  class LinkConnector extends AbstractConnector {
    override connect(): ReturnType<AbstractConnector['connect']> {
      const socket = link.connect(target, lengthOfLine);
      return Promise.resolve((this.stream = socket));
    }
  }
  // Everything is off by which the client would send commands of its own, reconnect, or follow the server elsewhere.
  const client = new Redis({
    Connector: LinkConnector as never,
    protocol: 2,
    maintNotifications: 'disabled',
    disableClientInfo: true,
    enableReadyCheck: false,
    retryStrategy: null,
    connectTimeout: 0,
  });
  client.on('error', (error) => link.close(error));
  const call: Call = (command, ...args) => client.call(command, args).catch(explain);
  const { user, password } = target;
  if (user !== undefined || password !== undefined) {
    await client
      .call('AUTH', user === undefined ? [password ?? ''] : [user, password ?? ''])
      .catch((error: Error) => {
        if (!/without any password|no password is set/.test(error.message)) explain(error);
      });
  }
  return call;
}

const ERRORS: readonly [RegExp, string][] = [
  [/^WRONGPASS|^ERR invalid password/, WRONG_PASSWORD],
  [/^NOAUTH/, PASSWORD_NEEDED],
  [/^NOPERM/, 'the user may not run the command'],
  [/^ERR unknown command/, 'the server does not know the command'],
  [/^ERR max number of clients/, 'too many connections'],
  [/^DENIED/, 'the server is in protected mode'],
  [/^LOADING/, 'the server is loading its data'],
  [/^BUSY/, 'the server is busy with a script'],
];

function explain(error: Error): never {
  const [, cause] = ERRORS.find(([pattern]) => pattern.test(error.message)) ?? [];
  throw cause ? new NoAnswer(cause) : error;
}

/** The client allocates an array as soon as it reads its length, so a few bytes could take all of our memory. */
function lengthOfLine(bytes: Buffer): number {
  const end = bytes.indexOf('\r\n');
  if (end < 0) return 0;
  const line = bytes.toString('latin1', 0, end);
  if (/^(?:[+-][^\r]*|:-?\d{1,19}|[*$]-1|\*\d{1,2})$/.test(line)) return end + 2;
  if (!/^\$\d{1,5}$/.test(line)) throw new NoAnswer('the reply is not from Redis, or has over 99 entries');
  const length = end + 2 + Number(line.slice(1)) + 2;
  return length <= bytes.length ? length : 0;
}
