import http, { type ClientRequest, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import packageJson from '../../../package.json' with { type: 'json' };
import { OUR_WRITER } from '../../model/keys.ts';
import { untilAborted } from '../../runtime/clock.ts';
import { messageOf, UserError } from '../../runtime/errors.ts';
import { ConnectionError, hasCode, TimeoutError } from '../errors.ts';
import type { Codec } from '../wire/codec.ts';
import { closeIdleSockets } from './agent.ts';
import { type Access, Credentials } from './credentials.ts';
import type { PluginSupervision } from './exec-plugin.ts';
import type { Context } from './kubeconfig.ts';
import { readReply, type Receiver } from './reply.ts';
import type { Throttle } from './throttle.ts';

export interface Request {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly accept: string;
  readonly body?: { readonly type: string; readonly bytes: Buffer };
  /** How long to wait for the reply's headers. */
  readonly timeoutMs: number;
  /** How long to wait for the next chunk of the body. For the first chunk, the longer of the two limits applies. */
  readonly idleMs?: number;
  readonly isWatch?: true;
  readonly signal?: AbortSignal | undefined;
  /** Runs on an open connection, just before the first byte leaves. It throws to stop the request. */
  readonly beforeSend?: (() => void) | undefined;
}

/** All that another client needs to send a request with the user's credentials. */
export interface Prepared extends Access {
  readonly url: string;
}

type RequestObserver = (method: string, result: string) => void;

export interface TransportOptions {
  readonly observe?: RequestObserver;
  readonly plugins?: PluginSupervision;
  /** Whether to ask for gzip, which spares a slow link and costs both ends CPU. */
  readonly compress?: boolean;
  /** A limit on a request's total time, which replaces `timeoutMs` and `idleMs`. It does not apply to watches. */
  readonly deadlineMs?: number | undefined;
  /** Applies to every request but a watch. */
  readonly throttle?: Throttle;
}

/** The timeout is short enough that a hung request is retried within ten seconds. */
export const REQUEST_TIMEOUT_MS = 8_000;

/**
 * How long the connection of a write that timed out stays open. Closing it would cancel the write, so behind a slow
 * webhook no write would ever succeed. A late write is safe, because every write has a precondition.
 */
const LINGER_MS = 35_000;

// The API server takes the field manager from the part before the slash.
const USER_AGENT = `${OUR_WRITER}/${packageJson.version}`;

/** HTTP to one API server, over kept-alive connections. */
export class Transport {
  readonly origin: string;
  readonly throttle: Throttle;
  readonly #server: { hostname: string | null | undefined; port: string; prefix: string; secure: boolean };
  readonly #credentials: Credentials;
  readonly #headers: OutgoingHttpHeaders;
  readonly #destination: string;
  readonly #options: TransportOptions;

  constructor(context: Context, options: TransportOptions = {}) {
    const { server, proxy } = context;
    this.origin = server.origin;
    this.throttle = options.throttle ?? ((request) => request());
    this.#server = {
      hostname: urlToHttpOptions(server).hostname,
      port: server.port,
      prefix: server.pathname.replace(/\/$/, ''),
      secure: server.protocol === 'https:',
    };
    this.#credentials = new Credentials(context, options.plugins);
    this.#headers = { 'User-Agent': USER_AGENT, ...context.impersonation };
    if (options.compress && !context.disableCompression) this.#headers['Accept-Encoding'] = 'gzip';
    this.#destination = proxy ? `${this.origin} through the proxy ${proxy.host}` : this.origin;
    this.#options = options;
  }

  async fetch(request: Request): Promise<{ codec: Codec; body: Buffer }> {
    const chunks: Buffer[] = [];
    const receive: Receiver = () => (chunk) => void chunks.push(chunk);
    const codec = await this.throttle(() => this.stream(request, receive), request.signal);
    return { codec, body: chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks) };
  }

  /** Resolves when the reply has ended in good order. */
  async stream(request: Request, receive: Receiver): Promise<Codec> {
    const access = await this.#access(request);
    try {
      return await this.#exchange(request, access, receive);
    } catch (error) {
      if (!hasCode(error, 401)) throw error;
      this.#credentials.discard(access);
      return this.#exchange(request, await this.#access(request), receive);
    }
  }

  async prepare(path: string): Promise<Prepared> {
    const { agent, headers } = await this.#credentials.access();
    const url = this.origin + this.#server.prefix + path;
    return { url, agent, headers: { ...this.#headers, 'Accept-Encoding': 'identity', ...headers } };
  }

  close(): void {
    this.#credentials.close();
  }

  async #access({ signal }: Request): Promise<Access> {
    const access = this.#credentials.access();
    if (signal) await untilAborted(access, signal);
    signal?.throwIfAborted();
    return access;
  }

  #exchange(request: Request, access: Access, receive: Receiver): Promise<Codec> {
    const { method, signal, isWatch } = request;
    const { observe, deadlineMs } = this.#options;
    const hasDeadline = deadlineMs && !isWatch;
    const { timeoutMs, idleMs } = hasDeadline ? { timeoutMs: deadlineMs, idleMs: 0 } : request;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const outgoing = this.#open(request, access);
      let answered = false;
      let failed = false;
      const fail = (error: Error, lingerMs = 0): void => {
        if (!answered && !failed && !signal?.aborted) observe?.(method, 'error');
        failed = true;
        reject(error);
        clearTimeout(timer);
        if (lingerMs > 0) timer = setTimeout(() => outgoing.destroy(), lingerMs).unref();
        else outgoing.destroy();
      };
      const expire = (ms: number): void => {
        // If this connection is dead, the pool's other connections probably are too.
        closeIdleSockets(access.agent);
        const lingerMs = method !== 'GET' && outgoing.writableEnded ? LINGER_MS : 0;
        fail(new TimeoutError(`${this.#destination} did not answer for ${ms / 1000} s`), lingerMs);
      };
      const broken = (error: Error): void =>
        fail(new ConnectionError(`cannot reach ${this.#destination}: ${messageOf(error)}`));
      const abort = (): void => fail(new ConnectionError('the request was cancelled'));
      let timer = setTimeout(expire, timeoutMs, timeoutMs);
      const allowSilence = (ms: number): void => {
        clearTimeout(timer);
        if (!failed) timer = setTimeout(expire, ms, ms);
      };

      signal?.addEventListener('abort', abort);
      outgoing.on('close', () => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
      });
      outgoing.on('error', broken);
      outgoing.on('response', (response) => {
        if (failed) return void outgoing.destroy();
        answered = true;
        observe?.(method, String(response.statusCode));
        if (idleMs) {
          allowSilence(Math.max(timeoutMs, idleMs));
          response.once('data', () => allowSilence(idleMs));
        }
        response.on('error', broken).on('data', () => failed || hasDeadline || timer.refresh());
        readReply(response, receive, resolve, fail);
      });
      sendWhenConnected(outgoing, request, fail);
    });
  }

  #open({ method, path, accept, body }: Request, { agent, headers }: Access): ClientRequest {
    const { hostname, port, prefix, secure } = this.#server;
    const allHeaders = { ...this.#headers, Accept: accept, ...headers };
    if (body) Object.assign(allHeaders, { 'Content-Type': body.type, 'Content-Length': body.bytes.length });
    try {
      return (secure ? https : http).request({
        agent,
        hostname,
        port,
        method,
        path: prefix + path,
        headers: allHeaders,
      });
    } catch (error) {
      // A malformed token fails only here. Node's message is safe to show: it names the header and not its value.
      throw new UserError(`cannot use the credentials: ${messageOf(error)}`);
    }
  }
}

function sendWhenConnected(
  outgoing: ClientRequest,
  { body, beforeSend }: Request,
  fail: (error: Error) => void,
): void {
  if (!beforeSend) return void outgoing.end(body?.bytes);
  const send = (): void => {
    try {
      beforeSend();
      outgoing.end(body?.bytes);
    } catch (error) {
      fail(error as Error);
    }
  };
  outgoing.once('socket', (socket) => {
    if (socket.connecting) socket.once('encrypted' in socket ? 'secureConnect' : 'connect', send);
    else send();
  });
}
