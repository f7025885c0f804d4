import { Socket } from 'node:net';
import Client from 'pg/lib/client.js';
import { type Framing, NoAnswer, PASSWORD_NEEDED, tlsOptionsFor, WRONG_PASSWORD } from './link.ts';
import type { Protocol } from './protocol.ts';

const IS_IN_RECOVERY = 'SELECT pg_catalog.pg_is_in_recovery()';
/** The name begins with the timeline. Unlike the control file's timeline, it changes at the very moment of a promotion. */
const WAL_FILE = 'SELECT pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn())';

/** The library would add what PGOPTIONS and other variables of the environment say. */
class PlainClient extends Client {
  override getStartupConf(): Record<string, string | undefined> {
    return { user: this.user, database: this.database, application_name: 'endpointer' };
  }
}

export const postgres: Protocol = {
  logsIn: true,
  async open(target, link) {
    const { ip, port, user = 'postgres', database = 'postgres', password, usesTls } = target;
    const client = new PlainClient({
      host: ip,
      port,
      user,
      database,
      // Without a function here, the library would look in PGPASSWORD and ~/.pgpass.
      password: () => password ?? Promise.reject(new NoAnswer(PASSWORD_NEEDED)),
      ssl: usesTls && tlsOptionsFor(target),
      sslnegotiation: 'postgres',
      stream: () => link.guard(new Socket(), usesTls ? undefined : messageFraming()),
    });
    client.on('error', (error) => link.close(explained(error)));
    client.connection.on('sslconnect', () =>
      link.guard(client.connection.stream as Socket, messageFraming()),
    );
    const explain = (error: Error): never => {
      throw explained(error);
    };
    const valueOf = async (text: string): Promise<unknown> =>
      (await client.query({ text, rowMode: 'array' })).rows[0]?.[0];
    await client.connect().catch(explain);

    let hasTimeline = true;
    return async () => {
      const isInRecovery = await valueOf(IS_IN_RECOVERY).catch(explain);
      if (isInRecovery === true) return { outcome: 'not-primary', detail: 'is a replica' };
      if (isInRecovery !== false) throw new NoAnswer('the reply names no role');
      // Some servers that speak this protocol have no WAL to show. One refusal is enough for their logs.
      const walFile = hasTimeline && (await valueOf(WAL_FILE).catch(() => (hasTimeline = false)));
      const [timeline] = /^[\dA-F]{8}/.exec(typeof walFile === 'string' ? walFile : '') ?? [];
      return { outcome: 'primary', timeline: timeline === undefined ? undefined : parseInt(timeline, 16) };
    };
  },
};

const SQL_STATES = new Map([
  ['28P01', WRONG_PASSWORD],
  ['28000', 'pg_hba.conf or the role does not allow the login'],
  ['3D000', 'the database does not exist'],
  ['42501', 'the user may not connect to the database'],
  ['53300', 'too many connections'],
  ['57P01', 'the server is shutting down'],
  ['57P03', 'the server is starting or shutting down'],
]);

function explained(error: Error & { code?: string }): Error {
  const { code = '', message } = error;
  if (/does not support SSL/.test(message)) return new NoAnswer('the server does not speak TLS');
  return /^[\dA-Z]{5}$/.test(code) ? new NoAnswer(SQL_STATES.get(code) ?? `SQLSTATE ${code}`) : error;
}

/** A login has at most four steps. Each further one could cost us another key derivation. */
const MAX_LOGIN_MESSAGES = 4;

/** The library loops for ever on an error whose fields do not end, and trusts a row's count of columns. */
function messageFraming(): Framing {
  let loginMessages = 0;
  return (bytes) => {
    if (bytes.length < 5) return 0;
    const [type, end] = [bytes.toString('latin1', 0, 1), 1 + bytes.readUInt32BE(1)];
    if (!'RSKZTDCEN'.includes(type) || end < 5) throw new NoAnswer('the reply is not from PostgreSQL');
    if (bytes.length < end) return 0;
    const body = bytes.toString('latin1', 5, end);
    const isSound =
      (type !== 'R' || ++loginMessages <= MAX_LOGIN_MESSAGES) &&
      (!'TD'.includes(type) || body.startsWith('\0\x01')) &&
      (!'EN'.includes(type) || /^(?:[A-Za-z][^\0]*\0)*\0$/.test(body));
    if (!isSound) throw new NoAnswer('the reply is malformed');
    return end;
  };
}
