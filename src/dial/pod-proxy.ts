// Tries a port at a pod's IP, through the API server's proxy.
import type { Api } from '../kube/client/api.ts';
import { pathOf } from '../kube/resource.ts';
import { joinIpAndPort } from '../model/ip.ts';
import type { Named } from '../model/objects.ts';
import { ACCEPTED, type Outcome, REFUSED, untried } from './outcome.ts';
import { DIALLED_PODS } from './pod-spec.ts';
import { rawGet, type RawReply } from './raw-get.ts';

const TIMEOUT_MS = 3_000;
const PROXY_ERROR = 'error trying to reach service: ';

/**
 * The proxy is told to speak TLS, so a plain server gets only a handshake that it rejects. A plain request would run an
 * HTTP server's handler, and Redis would log it as an attack. A TLS server gets `GET /`.
 */
export async function tryAtPodIp(api: Api, pod: Named, ip: string, port: number): Promise<Outcome> {
  const path = `${pathOf(DIALLED_PODS, pod.namespace, `https:${pod.name}:${port}`)}/proxy/`;
  return outcomeOf(await rawGet(await api.prepare(path), TIMEOUT_MS), ip, port);
}

export function outcomeOf(reply: RawReply | undefined, ip: string, port: number): Outcome {
  if (!reply)
    return {
      is: 'no-answer',
      why: `the API server got no answer in ${TIMEOUT_MS / 1000} s; its way to pods may be closed`,
    };
  const { code, isFromApiServer, status } = reply;
  const message = status?.message ?? '';
  if (!isFromApiServer) return untried(`a proxy in front of the API server answered with status ${code}`);
  // A backend that is itself a Kubernetes API server refuses the path with a Status of its own.
  if (!status || message.includes('cannot get path')) return ACCEPTED;
  if (code === 403) return untried('you are forbidden to get pods/proxy');
  if (!message.startsWith(PROXY_ERROR)) return untried(`the API server says: ${message}`);

  // An error counts only if it names the pod's address, because a tunnel on the way fails in the same words.
  const address = joinIpAndPort(ip, port);
  const cause = message.slice(PROXY_ERROR.length);
  if (cause.includes(` ${address}: connect: connection refused`)) return REFUSED;
  const hasSpoken =
    /first record does not look like|server gave HTTP response|remote error: tls|^tls: |^EOF$/.test(cause);
  if (hasSpoken || cause.includes(`->${address}: read: connection reset`)) return ACCEPTED;
  return { is: 'no-answer', why: `the API server cannot reach it (${cause}); its way to pods may be closed` };
}
