import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';

/** `open` takes the client, the host as it spells it, and its answer. */
const SERVERS = {
  http: (open) =>
    createServer().on('connect', ({ url }, client) =>
      open(client, url.replace(/:\d+$/, ''), 'HTTP/1.1 200 OK\r\n\r\n'),
    ),
  socks5: (open) =>
    createTcpServer((client) =>
      client.once('data', () => {
        client.write(Buffer.of(5, 0));
        client.once('data', (request) => {
          const host = request.subarray(3, -2).toString('hex');
          open(client, host, Buffer.of(5, 0, 0, 1, 127, 0, 0, 1, 0, 0));
        });
      }),
    ),
};

export const PROXY_SCHEMES = Object.keys(SERVERS);

/** A proxy on loopback that tunnels to this loopback port, whatever it is asked for. */
export async function startProxy(scheme, port, { onTestFinished }) {
  const hosts = [];
  const server = SERVERS[scheme]((client, host, answer) => {
    hosts.push(host);
    const upstream = connect(Number(port), '127.0.0.1', () => client.write(answer));
    client
      .on('error', () => upstream.destroy())
      .pipe(upstream.on('error', () => client.destroy()))
      .pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { url: `${scheme}://127.0.0.1:${server.address().port}`, hosts };
}
