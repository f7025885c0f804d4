// Servers belong to tenants, and client libraries trust their server. A link stands between the two.
import { connect, isIP, type Socket } from 'node:net';
import { checkServerIdentity, type ConnectionOptions, connect as connectTls } from 'node:tls';

/** The message gives the cause in our own words and never quotes the server, so the message is safe to publish. */
export class NoAnswer extends Error {}

export const WRONG_PASSWORD = 'wrong password';
export const PASSWORD_NEEDED = 'the server asks for a password';

export interface Peer {
  readonly ip: string;
  readonly port: number;
  /** The name that the server is known by, or else its IP. It is never resolved. */
  readonly host: string;
  readonly usesTls: boolean;
  /** Without an authority, the server's certificate is not checked. */
  readonly ca: string | undefined;
}

/** Returns the length of the first message in these bytes, or 0 if it is incomplete. Throws if no library may see it. */
export type Framing = (bytes: Buffer) => number;

const CAUSES = new Map([
  ['ECONNREFUSED', 'connection refused'],
  ['ECONNRESET', 'the connection was closed'],
  ['EPIPE', 'the connection was closed'],
  ['EHOSTUNREACH', 'no route to the host'],
  ['ENETUNREACH', 'no route to the host'],
  ['ERR_SSL_WRONG_VERSION_NUMBER', 'the server does not speak TLS'],
  ['ERR_SSL_PACKET_LENGTH_TOO_LONG', 'the server does not speak TLS'],
  ['ERR_TLS_CERT_ALTNAME_INVALID', 'the certificate is for another host'],
  ['CERT_HAS_EXPIRED', 'the certificate has expired'],
]);
const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_(?:VERIFY|GET_ISSUER)|CERT_SIGNATURE/;

/** Takes the code of an error of Node's sockets or of OpenSSL. */
export function noAnswerFor(code: string): NoAnswer {
  return new NoAnswer(
    CAUSES.get(code) ?? (UNTRUSTED.test(code) ? 'the certificate is not signed by the ca' : code),
  );
}

/** The empty list of authorities keeps Node from loading its own, and those that the environment names. */
export function tlsOptionsFor({ host, ca }: Peer): ConnectionOptions {
  return {
    ca: ca ?? [],
    rejectUnauthorized: ca !== undefined,
    servername: isIP(host) ? undefined : host,
    checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
  };
}

/** One connection. It bounds each reply in time and size, and keeps a library's exceptions from ending the process. */
export class Link {
  readonly #maxBytes: number;
  readonly #cleanUps: (() => void)[] = [];
  /** Only the outermost socket is destroyed. Node crashes if the one beneath a TLS socket goes first. */
  #socket: Socket | undefined;
  #bytes = 0;
  #isOpen = true;
  #interrupt: ((cause: unknown) => void) | undefined;

  constructor(maxBytes = 16_384) {
    this.#maxBytes = maxBytes;
  }

  get isOpen(): boolean {
    return this.#isOpen;
  }

  onClose(cleanUp: () => void): void {
    if (this.#isOpen) this.#cleanUps.push(cleanUp);
    else cleanUp();
  }

  /** An exchange that is under way rejects with the cause. */
  close(cause: unknown = new NoAnswer('the connection was closed')): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    this.#interrupt?.(cause);
    this.#socket?.destroy();
    for (const cleanUp of this.#cleanUps) cleanUp();
  }

  /** Runs one question. If that fails, the link is closed. */
  async exchange<T>(timeoutMs: number, work: () => Promise<T>): Promise<T> {
    let isOver = false;
    // Timers run before sockets are read. So if this process was busy, it first looks for a reply that came in time.
    const giveUp = (): void =>
      void (isOver || this.close(new NoAnswer(`no answer in ${timeoutMs / 1000} s`)));
    const timer = setTimeout(() => setImmediate(giveUp), timeoutMs);
    this.#bytes = 0;
    try {
      return await new Promise<T>((resolve, reject) => {
        this.#interrupt = reject;
        work().then(resolve, (error: unknown) => this.close(error));
      });
    } finally {
      isOver = true;
      clearTimeout(timer);
    }
  }

  connect(peer: Peer, framing?: Framing): Socket {
    const address = { host: peer.ip, port: peer.port, noDelay: true };
    return this.guard(
      peer.usesTls ? connectTls({ ...address, ...tlsOptionsFor(peer) }) : connect(address),
      framing,
    );
  }

  /** From now on the socket's listeners get one whole message at a time, and none once the socket is destroyed. */
  guard<S extends Socket>(socket: S, framing: Framing = ({ length }) => length): S {
    const emit = socket.emit.bind(socket) as (event: string | symbol, ...args: unknown[]) => boolean;
    let unread: Buffer = Buffer.alloc(0);
    const deliver = (chunk: Buffer): void => {
      unread = unread.length > 0 ? Buffer.concat([unread, chunk]) : chunk;
      while (unread.length > 0 && !socket.destroyed) {
        const length = framing(unread);
        if (this.#bytes + (length || unread.length) > this.#maxBytes)
          throw new NoAnswer(`the reply is over ${this.#maxBytes / 1024} KiB`);
        if (length === 0) return;
        const message = unread.subarray(0, length);
        unread = unread.subarray(length);
        this.#bytes += length;
        emit('data', message);
      }
    };
    socket.emit = (event: string | symbol, ...args: unknown[]): boolean => {
      try {
        if (event !== 'data') return emit(event, ...args);
        deliver(args[0] as Buffer);
      } catch (error) {
        this.close(error);
      }
      return true;
    };
    socket.prependListener('error', (error: NodeJS.ErrnoException) =>
      this.close(error.code ? noAnswerFor(error.code) : error),
    );
    socket.prependListener('close', () => this.close());
    this.#socket = socket;
    if (!this.#isOpen) socket.destroy();
    return socket;
  }
}
