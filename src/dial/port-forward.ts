// Tries a port on localhost inside a pod, by the kubelet's port-forward. No data is sent, and no local port is opened.
import { WebSocket } from 'ws';
import type { Api } from '../kube/client/api.ts';
import { pathOf } from '../kube/resource.ts';
import type { Named } from '../model/objects.ts';
import { ACCEPTED, type Outcome, REFUSED, untried } from './outcome.ts';
import { DIALLED_PODS } from './pod-spec.ts';

const OPEN_TIMEOUT_MS = 4_000;
/** The protocol reports only failure. A connection to localhost is refused at once, so this long a silence means success. */
const SILENCE_MS = 2_000;
const ERROR_CHANNEL = 1;
/** A message begins with its channel's number. The first one of each channel holds only that and the port. */
const GREETING_BYTES = 3;

export async function tryInside(api: Api, { namespace, name }: Named, port: number): Promise<Outcome> {
  const { url, agent, headers } = await api.prepare(
    `${pathOf(DIALLED_PODS, namespace, name)}/portforward?ports=${port}`,
  );
  const socket = new WebSocket(url, 'v4.channel.k8s.io', { agent, headers });
  let timer: NodeJS.Timeout | undefined;
  const outcome = new Promise<Outcome>((resolve) => {
    const failed = (cause: string): void => resolve(untried(`port-forward failed: ${cause}`));
    const greeted = new Set<number | undefined>();
    timer = setTimeout(failed, OPEN_TIMEOUT_MS, `no answer in ${OPEN_TIMEOUT_MS / 1000} s`);
    socket.on('error', ({ message }) => failed(message));
    socket.on('unexpected-response', (_, { statusCode }) =>
      statusCode === 403
        ? resolve(untried('you are forbidden to use pods/portforward'))
        : failed(`status ${statusCode}`),
    );
    // A program that closes the connection at once has accepted it first.
    socket.on('close', () => (greeted.size > 0 ? resolve(ACCEPTED) : failed('the tunnel was closed')));
    socket.on('message', (message: Buffer) => {
      const [channel] = message;
      if (!greeted.has(channel) && message.length === GREETING_BYTES) {
        greeted.add(channel);
        clearTimeout(timer);
        timer = setTimeout(resolve, SILENCE_MS, ACCEPTED);
      } else if (message.length > 1) {
        resolve(channel === ERROR_CHANNEL ? outcomeOfError(message.subarray(1).toString()) : ACCEPTED);
      }
    });
  });
  return outcome.finally(() => {
    clearTimeout(timer);
    socket.terminate();
  });
}

function outcomeOfError(text: string): Outcome {
  if (/connection refused/i.test(text)) return REFUSED;
  return /connection reset|broken pipe/.test(text) ? ACCEPTED : untried(`port-forward failed: ${text}`);
}
