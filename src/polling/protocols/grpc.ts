// The standard health service, grpc.health.v1, which the kubelet's gRPC probe calls too.
import { isIPv6 } from 'node:net';
import { createSecureContext } from 'node:tls';
import { Client, credentials, type ServiceError, status } from '@grpc/grpc-js';
import protobuf from 'protobufjs/minimal.js';
import type { Observation } from '../../model/polling.ts';
import { NoAnswer, noAnswerFor, tlsOptionsFor } from './link.ts';
import type { Protocol, Target } from './protocol.ts';

const STATUSES = ['UNKNOWN', 'SERVING', 'NOT_SERVING', 'SERVICE_UNKNOWN'];
/** The tags of the only field of a request, a string, and of a response, a number. */
const [SERVICE_TAG, STATUS_TAG] = [0x0a, 0x08];

export const grpc: Protocol = {
  open(target, link) {
    const client = clientFor(target);
    link.onClose(() => client.close());
    return () =>
      new Promise((resolve, reject) => {
        const call = client.makeUnaryRequest(
          '/grpc.health.v1.Health/Check',
          encode,
          decode,
          target.subject,
          (error, code = 0) => {
            if (error?.code === status.UNAVAILABLE) reject(whyUnavailable(error));
            else
              resolve(
                error
                  ? fails(status[error.code])
                  : code === 1
                    ? { outcome: 'passes' }
                    : fails(STATUSES[code]),
              );
          },
        );
        link.onClose(() => call.cancel());
      });
  },
};

function clientFor(target: Target): Client {
  const { ip, port, host, usesTls } = target;
  const { ca, servername, rejectUnauthorized, checkServerIdentity } = tlsOptionsFor(target);
  const security = usesTls
    ? credentials.createFromSecureContext(createSecureContext({ ca }), {
        rejectUnauthorized,
        checkServerIdentity,
      })
    : credentials.createInsecure();
  return new Client(isIPv6(ip) ? `ipv6:[${ip}]:${port}` : `ipv4:${ip}:${port}`, security, {
    'grpc.default_authority': `${isIPv6(host) ? `[${host}]` : host}:${port}`,
    // The library always sends a server name, and TLS forbids an IP there. The certificate is still checked against `host`.
    'grpc.ssl_target_name_override': servername ?? 'endpointer.invalid',
    'grpc.enable_http_proxy': 0,
    'grpc.enable_retries': 0,
    'grpc.enable_channelz': 0,
    'grpc.use_local_subchannel_pool': 1,
    'grpc.max_receive_message_length': 1_024,
    'grpc-node.max_session_memory': 1,
  });
}

function encode(service: string): Buffer {
  return Buffer.from(protobuf.Writer.create().uint32(SERVICE_TAG).string(service).finish());
}

function decode(bytes: Buffer): number {
  const reader = protobuf.Reader.create(bytes);
  return reader.len > 0 && reader.uint32() === STATUS_TAG ? reader.uint32() : 0;
}

function fails(name = 'UNKNOWN'): Observation {
  return { outcome: 'fails', detail: `status ${name}` };
}

/** The library gives the socket's error only as text. */
function whyUnavailable({ details }: ServiceError): NoAnswer {
  const [code] = /ECONNREFUSED|ECONNRESET|EHOSTUNREACH|ENETUNREACH/.exec(details) ?? [];
  if (code) return noAnswerFor(code);
  return new NoAnswer(/certificate/.test(details) ? 'the certificate is not trusted' : 'status UNAVAILABLE');
}
