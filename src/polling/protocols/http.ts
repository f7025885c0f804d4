// The probe reads the status line itself. Node's parser refuses replies that the kubelet accepts, even in its lenient mode.
import { connect, isIPv6 } from 'node:net';
import type { Probe } from './protocol.ts';

const MAX_HEAD_BYTES = 2 ** 20;
const STATUS_LINE = /^HTTP\/1\.\d +(\d{3})(?: |\r?$)/;

/** As for the kubelet, a status from 200 to 399 passes, once all headers have arrived. The body is not read. */
export const probe: Probe = async ({ ip, port, path }, signal) => {
  const socket = connect({ host: ip, port, signal }).setEncoding('latin1');
  const host = isIPv6(ip) ? `[${ip}]` : ip;
  const headers = [
    `Host: ${host}${port === 80 ? '' : `:${port}`}`,
    'User-Agent: endpointer-probe',
    'Connection: close',
  ];
  socket.write([`GET ${path} HTTP/1.1`, ...headers, '', ''].join('\r\n'));
  const status = await finalStatusIn(socket);
  if (status < 200 || status >= 400) throw new Error(`status ${status}`);
};

async function finalStatusIn(chunks: AsyncIterable<string>): Promise<number> {
  let [bytes, unfinished] = [0, ''];
  let status: number | undefined;
  for await (const chunk of chunks) {
    const [first = '', ...rest] = chunk.split('\n');
    const lines = [unfinished + first, ...rest];
    unfinished = lines.pop() ?? '';
    for (const line of lines) {
      if (status === undefined) status = statusOf(line);
      else if (line !== '' && line !== '\r') continue;
      // An informational reply comes before the real one, unless it switches protocols.
      else if (status >= 100 && status < 200 && status !== 101) status = undefined;
      else return status;
    }
    if ((bytes += chunk.length) > MAX_HEAD_BYTES) throw new Error('the headers are over 1 MiB');
  }
  throw new Error('the connection was closed');
}

function statusOf(line: string): number {
  const [, status] = STATUS_LINE.exec(line) ?? [];
  if (!status) throw new Error('the reply is not HTTP');
  return Number(status);
}
