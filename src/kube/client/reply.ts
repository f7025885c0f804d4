import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { ApiError, DecodeError, type Status } from '../errors.ts';
import { type Codec, codecFor } from '../wire/codec.ts';
import { STATUS } from '../wire/envelopes.ts';

/** Given the reply's codec, returns the function that takes each chunk of the body. */
export type Receiver = (codec: Codec) => (chunk: Buffer) => void;

/** Passes the body of a successful reply to the receiver, and turns any other reply into an error. */
export function readReply(
  response: IncomingMessage,
  receive: Receiver,
  resolve: (codec: Codec) => void,
  fail: (error: Error) => void,
): void {
  const codec = codecFor(response.headers['content-type'] ?? '');
  const code = response.statusCode ?? 0;
  const body: Readable =
    response.headers['content-encoding'] === 'gzip'
      ? response.pipe(createGunzip()).on('error', () => fail(new DecodeError('the reply is not valid gzip')))
      : response;
  if (code >= 300) {
    const chunks: Buffer[] = [];
    const retryAfter = Number(response.headers['retry-after']) || 0;
    body.on('data', (chunk: Buffer) => chunks.push(chunk));
    body.on('end', () => fail(new ApiError(statusIn(codec, Buffer.concat(chunks), code), retryAfter)));
    return;
  }
  const take = receive(codec);
  const onData = (chunk: Buffer): void => {
    try {
      take(chunk);
    } catch (error) {
      body.off('data', onData);
      fail(error as Error);
    }
  };
  body.on('data', onData).on('end', () => resolve(codec));
}

function statusIn(codec: Codec, body: Buffer, code: number): Status {
  try {
    const { message, reason, details } = codec.object(body, STATUS) as Status;
    return { code, message, reason, details };
  } catch {
    // The body is no Status, so it is probably a proxy's error page, which adds nothing to the code.
    return { code };
  }
}
