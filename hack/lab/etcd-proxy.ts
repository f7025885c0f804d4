import { once } from 'node:events';
import { connect, createServer, type Http2Session, type ServerHttp2Stream } from 'node:http2';
import type { AddressInfo } from 'node:net';

const ignore = () => undefined;

/** A gRPC proxy on loopback, between an API server and etcd. It can hold back one watch while reads go on. */
export class EtcdProxy {
  url!: string;
  readonly #server = createServer({ maxSessionMemory: 1000 });
  readonly #sessions = new Set<Http2Session>();
  readonly #held = new Set<string>();
  readonly #flushes = new Set<() => void>();

  static async start(etcdUrl: string) {
    const proxy = new EtcdProxy();
    proxy.#server.on('session', (session) => {
      const upstream = connect(etcdUrl, { maxSessionMemory: 1000 }).on('error', ignore);
      upstream.on('close', () => session.destroy());
      proxy.#sessions.add(session.on('error', ignore));
      session.on('close', () => (proxy.#sessions.delete(session), upstream.destroy()));
      session.on('stream', (stream, headers) => {
        if (upstream.closed || upstream.destroyed) return void session.destroy();
        proxy.#relay(stream, upstream.request(headers));
      });
    });
    await once(proxy.#server.listen(0, '127.0.0.1'), 'listening');
    proxy.url = `http://127.0.0.1:${(proxy.#server.address() as AddressInfo).port}`;
    return proxy;
  }

  /** Holds back the events of the keys with this prefix. Returns what lets them through. */
  hold(prefix: string) {
    this.#held.add(prefix);
    return () => {
      this.#held.delete(prefix);
      for (const flush of this.#flushes) flush();
    };
  }

  close() {
    this.#server.close();
    for (const session of this.#sessions) session.destroy();
  }

  #relay(stream: ServerHttp2Stream, outgoing: ReturnType<ReturnType<typeof connect>['request']>) {
    const isWatch = String(outgoing.sentHeaders[':path']).endsWith('/Watch');
    const queue: Buffer[] = [];
    let asked = '';
    let trailers = {};
    const flush = () => {
      if (stream.destroyed || [...this.#held].some((prefix) => asked.includes(prefix))) return;
      for (const chunk of queue.splice(0)) stream.write(chunk);
    };
    this.#flushes.add(flush);
    stream
      .on('error', ignore)
      .on('close', () => (this.#flushes.delete(flush), outgoing.close()))
      .on('wantTrailers', () => stream.sendTrailers(trailers))
      .pipe(outgoing);
    if (isWatch) stream.on('data', (chunk) => (asked += chunk));
    outgoing
      .on('error', () => stream.destroy())
      .on('response', (headers) => {
        // An error comes as headers alone.
        const endStream = 'grpc-status' in headers;
        if (!stream.destroyed) stream.respond(headers, { endStream, waitForTrailers: !endStream });
      })
      .on('trailers', (received) => (trailers = received))
      .on('data', (chunk: Buffer) => (queue.push(chunk), flush()))
      .on('end', () => stream.end());
  }
}
