import { get as getPlain } from 'node:http';
import { get as getSecure } from 'node:https';
import type { Prepared } from '../kube/client/transport.ts';
import type { Status } from '../kube/errors.ts';

export interface RawReply {
  readonly code: number;
  /** The API server has handled the request, and not only a proxy in front of it. */
  readonly isFromApiServer: boolean;
  readonly text: string;
  /** Set if the body is one of Kubernetes' Status objects. */
  readonly status: Status | undefined;
}

const MAX_TEXT = 256 * 1024;

/**
 * Reads a reply that a pod may have written, and so of any type and length. When the time is up it returns what has come,
 * or undefined if nothing has.
 */
export function rawGet({ url, agent, headers }: Prepared, timeoutMs: number): Promise<RawReply | undefined> {
  return new Promise((resolve, reject) => {
    const signal = AbortSignal.timeout(timeoutMs);
    let isAnswered = false;
    const get = url.startsWith('https:') ? getSecure : getPlain;
    const request = get(url, { agent, headers, signal }, (response) => {
      isAnswered = true;
      let text = '';
      response.setEncoding('utf8').on('error', () => undefined);
      response.on('data', (chunk: string) => (text += chunk).length > MAX_TEXT && request.destroy());
      response.on('close', () =>
        resolve({
          code: response.statusCode ?? 0,
          isFromApiServer: 'audit-id' in response.headers,
          text,
          status: statusIn(text),
        }),
      );
    });
    request.on('error', (error) => isAnswered || (signal.aborted ? resolve(undefined) : reject(error)));
  });
}

function statusIn(text: string): Status | undefined {
  try {
    const { kind, message, code } = JSON.parse(text) as Record<string, unknown>;
    return kind === 'Status' && typeof message === 'string' ? { message, code: Number(code) } : undefined;
  } catch {
    return undefined;
  }
}
