// MySQL and MariaDB.
import { checkServerIdentity, type TLSSocket } from 'node:tls';
import { type Connection, createConnection, type QueryError, type RowDataPacket } from 'mysql2';
import { type Link, NoAnswer, noAnswerFor, PASSWORD_NEEDED, WRONG_PASSWORD } from './link.ts';
import type { Protocol, Target } from './protocol.ts';

/** `super_read_only` implies the first. Aurora's readers set only the second. */
const READ_ONLY = 'SELECT @@global.read_only, @@global.innodb_read_only';

export const mysql: Protocol = {
  logsIn: true,
  open(target, link) {
    const connection = connect(target, link);
    return () =>
      new Promise((resolve, reject) => {
        connection.query<RowDataPacket[]>({ sql: READ_ONLY, rowsAsArray: true }, (error, rows) => {
          if (error) return reject(explained(error, target));
          const [values] = Array.isArray(rows) ? rows : [];
          if (!Array.isArray(values) || values.length !== 2)
            return reject(new NoAnswer('the reply names no role'));
          // From MariaDB 12 on, `read_only` is a word and not a number.
          const isWritable = values.every((value) => ['0', 'OFF'].includes(String(value)));
          resolve(isWritable ? { outcome: 'primary' } : { outcome: 'not-primary', detail: 'is read-only' });
        });
      });
  },
};

function connect(target: Target, link: Link): Connection {
  const { host, user = 'root', database, password, usesTls, ca } = target;
  const connection = createConnection({
    // The protocol switches to TLS by itself. So the socket starts plain, and `host` serves only as the server's name.
    stream: link.connect({ ...target, usesTls: false }, lengthOfPacket),
    host,
    user,
    database,
    password,
    ssl: usesTls ? { ca: ca ?? [], rejectUnauthorized: ca !== undefined } : undefined,
    connectTimeout: 0,
    // MySQL's default login needs this on a plain connection. It is as safe as TLS without `ca`: against listeners only.
    allowPublicKeyRetrieval: true,
    // The server may neither ask for a file, nor have the names of its columns compiled into code.
    flags: ['-LOCAL_FILES'],
    disableEval: true,
  });
  connection.on('error', (error: QueryError) => link.close(explained(error, target)));
  // The library only warns of a packet that is out of order, and would go on to read it.
  connection.on('warn', () => {
    throw new NoAnswer('the reply is malformed');
  });
  guardTls(connection, target, link);
  return connection;
}

interface TlsInternals {
  stream: TLSSocket;
  startTLS: (onSecure: (error?: Error) => void) => void;
}

/** The library has no hook for its TLS socket, and it does not check a certificate against an IP. */
function guardTls(connection: Connection, { host, ca }: Target, link: Link): void {
  const internals = connection as unknown as TlsInternals;
  const startTLS = internals.startTLS.bind(internals);
  internals.startTLS = (onSecure) => {
    startTLS((error) => {
      const isForAnother =
        !error && ca !== undefined && checkServerIdentity(host, internals.stream.getPeerCertificate());
      if (isForAnother) link.close(noAnswerFor('ERR_TLS_CERT_ALTNAME_INVALID'));
      else onSecure(error);
    });
    link.guard(internals.stream, lengthOfPacket);
  };
}

const ERRORS = new Map([
  [1040, 'too many connections'],
  [1044, 'the user may not use the database'],
  [1049, 'the database does not exist'],
  [1053, 'the server is shutting down'],
  [1129, 'the server has blocked our address after too many broken connections'],
  [1130, 'no user may connect from our address'],
  [3159, 'the server demands TLS'],
]);

function explained(error: QueryError, { password }: Target): Error {
  const { code, errno = 0 } = error;
  if (code === 'HANDSHAKE_NO_SSL_SUPPORT') return new NoAnswer('the server does not speak TLS');
  if (errno === 1045) return new NoAnswer(password === undefined ? PASSWORD_NEEDED : WRONG_PASSWORD);
  return errno > 0 ? new NoAnswer(ERRORS.get(errno) ?? `error ${errno}`) : error;
}

/** A packet's header is its length, in three bytes, and its sequence number. */
function lengthOfPacket(bytes: Buffer): number {
  const length = bytes.length < 4 ? Infinity : 4 + bytes.readUIntLE(0, 3);
  return length <= bytes.length ? length : 0;
}
