import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import type { PlaneAccess } from './plane-access.ts';
import { sleep } from './process.ts';

export interface Call {
  verb: 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete';
  path: string;
  resource: string;
  name: string | undefined;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  body: Buffer;
  at: number;
  /** The API server's answer, once it has given one. */
  status?: number;
  replyType?: string;
}

export type Fault =
  | 'hang'
  | 'reset'
  /** The API server gets the request, and its reply is dropped. */
  | 'lose-reply'
  | { delayMs: number }
  /** The request is held back until the promise settles. */
  | { until: Promise<unknown> }
  | { status: number; headers?: Record<string, string>; body?: string };

interface OpenWatch {
  call: Call;
  response: ServerResponse;
  /** Null is the end of the stream. */
  queue: { at: number; chunk: Buffer | null }[];
  silenced: boolean;
}

export const isWrite = ({ verb, resource }: Call) =>
  resource.startsWith('endpoint') && !['get', 'list', 'watch'].includes(verb);

/** A TLS proxy on loopback, between a controller and the real API server, that can break what passes. */
export class FaultProxy {
  readonly calls: Call[] = [];
  kubeconfig!: string;
  readonly #upstream: string;
  readonly #server: Server;
  readonly #agent: Agent;
  readonly #rules = new Set<(call: Call) => Fault | false | undefined>();
  readonly #lags = new Set<{ resources: RegExp; ms: number }>();
  readonly #watches = new Set<OpenWatch>();
  readonly #pump = setInterval(() => this.#watches.forEach((watch) => this.#flush(watch)), 20);

  private constructor(plane: PlaneAccess, upstream: string) {
    const cert = readFileSync(plane.certificate);
    this.#upstream = upstream;
    this.#agent = new Agent({ ca: cert, keepAlive: true });
    this.#server = createServer(
      { cert, key: readFileSync(plane.key), keepAliveTimeout: 0 },
      (incoming, response) => {
        this.#handle(incoming, response).catch(() => response.destroy());
      },
    );
  }

  static async start(
    plane: PlaneAccess,
    namespace = 'default',
    { upstream = plane.url, token = plane.token } = {},
  ) {
    const proxy = new FaultProxy(plane, upstream);
    await once(proxy.#server.listen(0, '127.0.0.1'), 'listening');
    const { port } = proxy.#server.address() as AddressInfo;
    proxy.kubeconfig = plane.writeKubeconfig({
      cluster: { server: `https://127.0.0.1:${port}` },
      user: { token },
      namespace,
    });
    return proxy;
  }

  get writes() {
    return this.calls.filter(isWrite);
  }

  get openWatches() {
    return [...this.#watches].map(({ call }) => call);
  }

  /** Returns what ends the fault. */
  inject(rule: (call: Call) => Fault | false | undefined) {
    this.#rules.add(rule);
    return () => void this.#rules.delete(rule);
  }

  /** Delays the events of open and future watches. Infinity holds them back. Returns what ends the lag. */
  lag(resources: RegExp, ms: number) {
    const lag = { resources, ms };
    this.#lags.add(lag);
    return () => void this.#lags.delete(lag);
  }

  /** The open watches stay connected, and never deliver again. */
  silence(resources: RegExp) {
    for (const watch of this.#watches) watch.silenced ||= resources.test(watch.call.resource);
  }

  /** Ends the open watches with these bytes, dropping what was held back. */
  endWatches(resources: RegExp, bytes: Buffer = Buffer.alloc(0)) {
    for (const watch of this.#watches) {
      if (resources.test(watch.call.resource) && this.#watches.delete(watch)) watch.response.end(bytes);
    }
  }

  resetConnections() {
    this.#server.closeAllConnections();
  }

  close() {
    clearInterval(this.#pump);
    this.#server.close().closeAllConnections();
    this.#agent.destroy();
  }

  async #handle(incoming: IncomingMessage, response: ServerResponse) {
    const call = describe(incoming, await buffer(incoming));
    this.calls.push(call);
    const fault = [...this.#rules].map((rule) => rule(call)).find(Boolean);
    if (fault === 'hang') return;
    if (fault === 'reset') return void response.destroy();
    if (typeof fault === 'object' && 'status' in fault) {
      const body =
        fault.body ??
        JSON.stringify({ kind: 'Status', code: fault.status, message: `injected ${fault.status}` });
      return void response
        .writeHead(fault.status, { 'Content-Type': 'application/json', ...fault.headers })
        .end(body);
    }
    if (typeof fault === 'object') await ('until' in fault ? fault.until : sleep(fault.delayMs));
    if (response.destroyed) return;

    const { method, headers, url } = incoming;
    const outgoing = request(this.#upstream + url, { method, headers, agent: this.#agent });
    outgoing.on('error', () => undefined);
    const [reply] = (await once(outgoing.end(call.body), 'response')) as [IncomingMessage];
    call.status = reply.statusCode;
    call.replyType = reply.headers['content-type'];
    if (fault === 'lose-reply') return void buffer(reply).finally(() => response.destroy());
    response.writeHead(reply.statusCode!, reply.headers).flushHeaders();
    if (call.verb !== 'watch') return void response.end(await buffer(reply));

    // A client that has hung up while the server was answering sends no further 'close' event.
    if (response.destroyed) return void outgoing.destroy();
    const watch: OpenWatch = { call, response, queue: [], silenced: false };
    const enqueue = (chunk: Buffer | null) => {
      watch.queue.push({ at: performance.now(), chunk });
      this.#flush(watch);
    };
    this.#watches.add(watch);
    reply
      .on('data', enqueue)
      .on('end', () => enqueue(null))
      .on('error', () => response.destroy());
    response.on('close', () => {
      this.#watches.delete(watch);
      if (!reply.complete) outgoing.destroy();
    });
  }

  #flush(watch: OpenWatch) {
    const lags = [...this.#lags].filter(({ resources }) => resources.test(watch.call.resource));
    const due = performance.now() - Math.max(0, ...lags.map(({ ms }) => ms));
    while (
      this.#watches.has(watch) &&
      !watch.silenced &&
      watch.queue.length > 0 &&
      watch.queue[0].at <= due
    ) {
      const { chunk } = watch.queue.shift()!;
      if (chunk) watch.response.write(chunk);
      else if (this.#watches.delete(watch)) watch.response.end();
    }
  }
}

function describe({ method, url, headers }: IncomingMessage, body: Buffer): Call {
  const { pathname, searchParams: query } = new URL(url!, 'https://127.0.0.1');
  const [resource, name] = pathname
    .replace(/^\/(api\/v1\/|apis\/[^/]+\/v1\/)?(namespaces\/[^/]+\/)?/, '')
    .split('/');
  const read = query.has('watch') ? 'watch' : name || resource === 'version' ? 'get' : 'list';
  const verbs = { POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' } as const;
  return {
    verb: verbs[method as 'POST'] ?? read,
    path: pathname,
    resource,
    name,
    query,
    headers,
    body,
    at: performance.now(),
  };
}

/** A watch's ERROR event with this code, framed and encoded as the API server does it. */
export function errorFrame(code: number) {
  const field = (number: number, bytes: Buffer) =>
    Buffer.concat([Buffer.of((number << 3) | 2, bytes.length), bytes]);
  const status = Buffer.of(6 << 3, (code & 0x7f) | 0x80, code >> 7);
  const object = Buffer.concat([Buffer.from('k8s\0'), field(2, status)]);
  const event = Buffer.concat([field(1, Buffer.from('ERROR')), field(2, field(1, object))]);
  return Buffer.concat([Buffer.of(0, 0, 0, event.length), event]);
}
