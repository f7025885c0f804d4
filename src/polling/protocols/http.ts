import { get } from 'node:http';
import type { Probe } from './protocol.ts';

/** As for the kubelet, a status from 200 to 399 passes. The body is not read. */
export const probe: Probe = ({ ip: host, port, path }, signal) =>
  new Promise((resolve, reject) => {
    const request = get({
      host,
      port,
      path,
      signal,
      agent: false,
      headers: { 'user-agent': 'endpointer-probe' },
    });
    request.on('response', ({ statusCode: status = 0 }) => {
      if (status >= 200 && status < 400) resolve();
      else reject(new Error(`status ${status}`));
      request.destroy();
    });
    // Node closes a request that is answered with an upgrade, and reports no error.
    request.on('error', reject).on('close', () => reject(new Error('the connection was closed')));
  });
