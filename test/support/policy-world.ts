// Nine pods, a to c in each of the namespaces x, y and z, and an oracle for NetworkPolicies that shares no code with src/.
import { BlockList } from 'node:net';
import { pod, service } from '../../hack/lab/objects.ts';
import { onFiles } from './in-process.ts';
import { object } from './manifests.ts';

export const PORTS = [80, 81].flatMap((port) =>
  ['TCP', 'UDP', 'SCTP'].map((protocol) => ({
    name: `serve-${port}-${protocol.toLowerCase()}`,
    containerPort: port,
    protocol,
  })),
);

const NAMESPACES = ['x', 'y', 'z'];

export const PODS = NAMESPACES.flatMap((namespace, row) =>
  ['a', 'b', 'c'].map((name, column) => ({
    namespace,
    name,
    id: `${namespace}/${name}`,
    ip: `10.0.${row}.${16 * column + 1}`,
  })),
);

const namespaceLabels = (name) => ({ ns: name, 'kubernetes.io/metadata.name': name });

/** The Services' ports differ from the pods', so that a policy which is read against the wrong one fails a test. */
const WORLD = [
  ...NAMESPACES.flatMap((name) => [
    object('v1', 'Namespace', undefined, name, { metadata: { labels: { ns: name } } }),
    service(name, 'all', {
      spec: {
        selector: { served: 'yes' },
        ports: PORTS.map(({ name, containerPort, protocol }) => ({
          name,
          protocol,
          port: 161 - containerPort,
          targetPort: containerPort,
        })),
      },
    }),
  ]),
  ...PODS.map(({ namespace, name, ip }) =>
    pod(namespace, name, { ips: [ip], labels: { pod: name, served: 'yes' }, ports: PORTS }),
  ),
];

/** Runs `explain --from`. `closed` lists each connection that it calls blocked, as "x/a 80/TCP egress". */
export async function explainFrom(client, policies) {
  const { json, code } = await onFiles(
    [...WORLD, ...policies],
    'explain',
    `--from=${client.ip}`,
    '-o',
    'json',
  );
  const closed = json.services.flatMap(({ namespace, steps }) =>
    steps
      .filter(({ step }) => step === 'egress' || step === 'ingress')
      .map(({ step, target, result }) => ({
        result,
        text: `${namespace}/${target.replace(':', ' ')} ${step}`,
      }))
      .filter(({ result, text }) => result !== 'ok' && !text.startsWith(`${client.id} `))
      .map(({ result, text }) => (result === 'failed' ? text : `${text} ${result}`)),
  );
  return { closed: closed.sort(), code, findings: json.findings };
}

function selects({ matchLabels = {}, matchExpressions = [] }, labels) {
  const holds = ({ key, operator, values }) =>
    ({
      In: values?.includes(labels[key]),
      NotIn: !values?.includes(labels[key]),
      Exists: key in labels,
      DoesNotExist: !(key in labels),
    })[operator];
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(holds)
  );
}

function isWithin(cidr, ip) {
  const list = new BlockList();
  list.addSubnet(cidr.split('/')[0], Number(cidr.split('/')[1]));
  return list.check(ip);
}

function isPeer({ ipBlock, podSelector = {}, namespaceSelector }, home, other) {
  if (ipBlock)
    return isWithin(ipBlock.cidr, other.ip) && !ipBlock.except?.some((cidr) => isWithin(cidr, other.ip));
  if (!other.namespace) return false;
  const isThere = namespaceSelector
    ? selects(namespaceSelector, namespaceLabels(other.namespace))
    : other.namespace === home;
  return isThere && selects(podSelector, { pod: other.name, served: 'yes' });
}

function isPort({ port, endPort = port, protocol = 'TCP' }, target) {
  if (protocol !== target.protocol) return false;
  return (
    port === undefined ||
    port === target.name ||
    (port <= target.containerPort && target.containerPort <= endPort)
  );
}

function allows(policies, direction, own, other, target) {
  const governs = ({ policyTypes, egress }) =>
    policyTypes
      ? policyTypes.some((type) => type.toLowerCase() === direction)
      : direction === 'ingress' || egress?.length > 0;
  const isolating = policies.filter(
    ({ metadata, spec }) =>
      metadata.namespace === own.namespace &&
      governs(spec) &&
      selects(spec.podSelector, { pod: own.name, served: 'yes' }),
  );
  const anyOrNone = (list = [], test) => list.length === 0 || list.some(test);
  const isOpenedBy = (rule) =>
    anyOrNone(rule.ports, (port) => isPort(port, target)) &&
    anyOrNone(rule.from ?? rule.to, (peer) => isPeer(peer, own.namespace, other));
  return anyOrNone(isolating, ({ spec }) => (spec[direction] ?? []).some(isOpenedBy));
}

/** What `explainFrom` must call closed. */
export function closedByOracle(client, policies) {
  return PODS.filter((server) => server !== client)
    .flatMap((server) =>
      PORTS.flatMap((port) =>
        [
          ['egress', client, server],
          ['ingress', server, client],
        ]
          .filter(([direction, own, other]) => !allows(policies, direction, own, other, port))
          .map(([direction]) => `${server.id} ${port.containerPort}/${port.protocol} ${direction}`),
      ),
    )
    .sort();
}
