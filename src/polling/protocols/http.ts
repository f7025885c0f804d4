// The status line is read here. Node's parser refuses replies that the kubelet accepts, even in its lenient mode.
import { isIPv6 } from 'node:net';
import type { Observation } from '../../model/polling.ts';
import { type Link, NoAnswer } from './link.ts';
import type { Protocol, Target } from './protocol.ts';

const STATUS_LINE = /^HTTP\/1\.\d +(\d{3})(?: |\r?\n)/;

/** As for the kubelet, a status from 200 to 399 passes. */
export function httpHealth({ tls }: { tls: boolean }): Protocol {
  return byStatus(tls, (status) =>
    status >= 200 && status < 400 ? { outcome: 'passes' } : { outcome: 'fails', detail: `status ${status}` },
  );
}

/** A status from 400 to 405 says that the question is wrong or not allowed, and so nothing about the server's role. */
export function httpRole({ tls }: { tls: boolean }): Protocol {
  return byStatus(tls, (status) => {
    if (status >= 200 && status < 300) return { outcome: 'primary' };
    if (status >= 400 && status <= 405) return { outcome: 'unreachable', detail: `status ${status}` };
    return { outcome: 'not-primary', detail: `answers with status ${status}` };
  });
}

function byStatus(tls: boolean, judge: (status: number) => Observation): Protocol {
  return { tls, maxReplyBytes: 65_536, open: (target, link) => () => statusOf(target, link).then(judge) };
}

/** Resolves once all headers have arrived. The body is not read. */
function statusOf(target: Target, link: Link): Promise<number> {
  const { host, port, subject, usesTls } = target;
  const socket = link.connect(target, (bytes) => bytes.indexOf('\n') + 1);
  const headers = [
    `Host: ${isIPv6(host) ? `[${host}]` : host}${port === (usesTls ? 443 : 80) ? '' : `:${port}`}`,
    'User-Agent: endpointer-probe',
    'Connection: close',
  ];
  socket.write([`GET ${subject || '/'} HTTP/1.1`, ...headers, '', ''].join('\r\n'));
  return new Promise((resolve) => {
    let status = 0;
    socket.on('data', (bytes) => {
      const line = bytes.toString('latin1');
      if (status === 0) {
        status = Number(STATUS_LINE.exec(line)?.[1] ?? 0);
        if (status === 0) throw new NoAnswer('the reply is not HTTP');
      } else if (line === '\n' || line === '\r\n') {
        // An informational reply comes before the real one, unless it switches protocols.
        if (status >= 100 && status < 200 && status !== 101) return void (status = 0);
        resolve(status);
        socket.destroy();
      }
    });
  });
}
