// The `PROTOCOL:PORT/SUBJECT` of `probe`, `pod-probe` and `active`, and the query that puts it to one backend.
import { namespaceOf } from '../model/objects.ts';
import type { BackendQuery, HealthProtocol, RoleProtocol } from '../model/polling.ts';
import { isDnsLabel } from '../model/selector-parser.ts';
import type { Backend } from './backend.ts';
import { addressesFor } from './families.ts';
import type { RuleContext } from './phases.ts';

type Protocol = HealthProtocol | RoleProtocol;

export interface Question<P extends Protocol> extends Pick<BackendQuery<P>, 'protocol' | 'subject'> {
  /** As it is written in the annotation. */
  readonly text: string;
  /** A number, or the name of a container port. */
  readonly port: number | string;
}

/** What may follow the port. No pattern admits a space or a control character, as a path goes into a request line. */
const SUBJECTS: Record<Protocol, RegExp> = {
  tcp: /^$/,
  http: /^(\/[!-~]{0,1023})?$/,
  https: /^(\/[!-~]{0,1023})?$/,
  grpc: /^(?:\/([!-~]{1,253}))?$/,
  redis: /^$/,
  sentinel: /^\/([!-~]{1,253})$/,
  postgres: /^$/,
  mysql: /^$/,
};

export function parseQuestion<P extends Protocol>(
  text: string,
  protocols: readonly P[],
): Question<P> | undefined {
  const [, scheme, portText = '', rest = ''] = /^([a-z]+):([^/]+)(.*)$/s.exec(text) ?? [];
  const protocol = protocols.find((known) => known === scheme);
  const match = protocol && SUBJECTS[protocol].exec(rest);
  const port = parsePort(portText);
  return match && port ? { text, protocol, port, subject: match[1] ?? '' } : undefined;
}

function parsePort(text: string): number | string | undefined {
  if (/^\d+$/.test(text)) return Number(text) <= 65_535 ? Number(text) : undefined;
  return isDnsLabel(text) && text.length <= 15 && /[a-z]/.test(text) ? text : undefined;
}

/**
 * Returns the query, or else the reason that the backend cannot be asked. It goes to the backend's address in the
 * Service's first family. Undefined while `probe-options` is bad.
 */
export function queryFor<P extends Protocol>(
  backend: Backend,
  { text, protocol, port: wanted, subject }: Question<P>,
  { service, probeOptions: options }: RuleContext,
): BackendQuery<P> | string | undefined {
  if (!options) return undefined;
  const named = backend.pod?.ports.find(({ name, protocol }) => name === wanted && protocol === 'TCP');
  const port = typeof wanted === 'number' ? wanted : named?.port;
  if (!port) return `it has no port ${wanted}`;
  // The controller must not become a way to reach ports that another namespace has not shared.
  const { lenders = [], openPorts = [] } = backend.loan ?? {};
  if (lenders.some((key) => namespaceOf(key) !== service.namespace) && !openPorts.includes(port))
    return `its Service does not publish port ${port}`;
  const [ip = ''] = addressesFor(service, backend);
  // The UID is in the id, so that a new pod at the same address does not inherit its predecessor's results.
  const id = `${ip} ${backend.target?.uid ?? ''} ${text} ${JSON.stringify(options)}`;
  return { id, namespace: service.namespace, protocol, ip, port, subject, options };
}
