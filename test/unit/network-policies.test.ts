// The verdicts of `explain --from` on NetworkPolicies. The tables restate the cases that Policy Assistant, of
// kubernetes-sigs/network-policy-api, generates for network plugins.
import fc from 'fast-check';
import { load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { policy } from '../support/manifests.ts';
import { closedByOracle, explainFrom, PODS, PORTS } from '../support/policy-world.ts';

const byLabel = (key, value) => ({ matchLabels: { [key]: value } });
const among = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });
const [X_A, , , , Y_B] = PODS;
const OTHERS = 'x/b x/c y/a y/b y/c z/a z/b z/c';
const ALL_PORTS = '80/TCP 80/UDP 80/SCTP 81/TCP 81/UDP 81/SCTP';

describe.each([
  ['ingress', 'from', 'Ingress'],
  ['egress', 'to', 'Egress'],
])('%s of pod x/a', (direction, peersKey, type) => {
  const onPodA = (rules, index = 0) =>
    policy('x', `p${index}`, undefined, {
      podSelector: byLabel('pod', 'a'),
      policyTypes: [type],
      [direction]: rules,
    });
  const isOpen = async (policies, other, port) => {
    const [client, server] = direction === 'egress' ? [X_A, other] : [other, X_A];
    return !(await explainFrom(client, policies)).closed.includes(`${server.id} ${port} ${direction}`);
  };
  const withPeers = (...peers) => [[{ [peersKey]: peers }]];
  const block = (cidr, ...except) => ({ ipBlock: { cidr, except } });

  test.each([
    ['no rules', [undefined], ''],
    ['an empty list of rules', [[]], ''],
    ['one empty rule', [[{}]], OTHERS],
    ['an empty list of peers', withPeers(), OTHERS],
    ['all pods, with no namespace selector', withPeers({ podSelector: {} }), 'x/b x/c'],
    ['pods by label, with no namespace selector', withPeers({ podSelector: byLabel('pod', 'c') }), 'x/c'],
    ['all namespaces', withPeers({ namespaceSelector: {} }), OTHERS],
    ['all pods of all namespaces', withPeers({ podSelector: {}, namespaceSelector: {} }), OTHERS],
    [
      'pods by label in all namespaces',
      withPeers({ podSelector: byLabel('pod', 'c'), namespaceSelector: {} }),
      'x/c y/c z/c',
    ],
    ['a namespace by label', withPeers({ namespaceSelector: byLabel('ns', 'y') }), 'y/a y/b y/c'],
    [
      'a namespace by its name label',
      withPeers({ namespaceSelector: byLabel('kubernetes.io/metadata.name', 'z') }),
      'z/a z/b z/c',
    ],
    [
      'both selectors in one peer',
      withPeers({ podSelector: byLabel('pod', 'c'), namespaceSelector: byLabel('ns', 'y') }),
      'y/c',
    ],
    [
      'the selectors as two peers',
      withPeers({ podSelector: byLabel('pod', 'c') }, { namespaceSelector: byLabel('ns', 'y') }),
      'x/c y/a y/b y/c',
    ],
    [
      'expressions',
      withPeers({ podSelector: among('pod', 'In', 'b', 'c'), namespaceSelector: among('ns', 'NotIn', 'x') }),
      'y/b y/c z/b z/c',
    ],
    ['a block', withPeers(block('10.0.1.0/24')), 'y/a y/b y/c'],
    ['a block with an exception', withPeers(block('10.0.1.0/24', '10.0.1.16/28')), 'y/a y/c'],
    [
      'an exception that another peer allows',
      withPeers(block('10.0.1.0/24', '10.0.1.16/28'), block('10.0.1.17/32')),
      'y/a y/b y/c',
    ],
    ['a block of the other family', withPeers(block('::/0')), ''],
    ['a block that holds no pod', withPeers(block('0.0.0.0/31')), ''],
    ['a namespace that does not exist', withPeers({ namespaceSelector: byLabel('ns', 'w') }), ''],
    ['one policy that allows nothing, and one that allows all', [[], [{}]], OTHERS],
    [
      'one policy that allows nothing, and one for every address',
      [[], ...withPeers(block('0.0.0.0/0'))],
      OTHERS,
    ],
    [
      'one policy for no address, and one for every pod',
      [...withPeers(block('0.0.0.0/31')), ...withPeers({ namespaceSelector: {} })],
      OTHERS,
    ],
  ])('peers: %s', async (_, rulesOfEach, expected) => {
    const open = [];
    for (const other of PODS.slice(1))
      if (await isOpen(rulesOfEach.map(onPodA), other, '80/TCP')) open.push(other.id);
    expect(open.join(' ')).toBe(expected);
  });

  test.each([
    ['an empty list', [], ALL_PORTS],
    ['an empty entry, which means TCP', [{}], '80/TCP 81/TCP'],
    ['a protocol alone', [{ protocol: 'SCTP' }], '80/SCTP 81/SCTP'],
    ['a number alone', [{ port: 80 }], '80/TCP'],
    ['a number and a protocol', [{ port: 81, protocol: 'UDP' }], '81/UDP'],
    ['a name', [{ port: 'serve-81-tcp' }], '81/TCP'],
    ['a name of another protocol', [{ port: 'serve-81-udp', protocol: 'TCP' }], ''],
    ['a name that no pod has', [{ port: 'serve-7981-udp', protocol: 'UDP' }], ''],
    ['a number that no pod serves', [{ port: 7981 }], ''],
    ['a range that ends on a port', [{ port: 53, endPort: 80, protocol: 'UDP' }], '80/UDP'],
    ['a range around both', [{ port: 53, endPort: 84 }], '80/TCP 81/TCP'],
    ['two entries', [{ port: 80 }, { port: 'serve-81-udp', protocol: 'UDP' }], '80/TCP 81/UDP'],
  ])('ports: %s', async (_, ports, expected) => {
    const open = [];
    for (const port of ALL_PORTS.split(' '))
      if (await isOpen([onPodA([{ ports }])], Y_B, port)) open.push(port);
    expect(open.join(' ')).toBe(expected);
  });
});

test.each([
  ['egress', { policyTypes: ['Egress'] }, { ingress: [{}] }],
  ['ingress', { policyTypes: ['Egress'], egress: [{}] }, { ingress: [] }],
])('one side allows all, and the %s of the other still blocks', async (direction, ofClient, ofServer) => {
  const { closed, code } = await explainFrom(X_A, [
    policy('x', 'client', undefined, ofClient),
    policy('y', 'server', undefined, ofServer),
  ]);
  expect(closed.filter((text) => text.startsWith('y/b 80/TCP'))).toEqual([`y/b 80/TCP ${direction}`]);
  expect(code).toBe(1);
});

const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
const selectorOn = (key, values) =>
  fc.oneof(
    fc.constant({}),
    fc.constantFrom(...values).map((value) => byLabel(key, value)),
    fc
      .tuple(fc.constantFrom('In', 'NotIn'), fc.subarray(values, { minLength: 1 }))
      .map(([operator, some]) => among(key, operator, ...some)),
    fc
      .record({ key: fc.constantFrom(key, 'other'), operator: fc.constantFrom('Exists', 'DoesNotExist') })
      .map((one) => ({ matchExpressions: [one] })),
  );
const pods = selectorOn('pod', ['a', 'b', 'c']);
const namespaces = fc.oneof(
  ...['ns', 'kubernetes.io/metadata.name'].map((key) => selectorOn(key, ['x', 'y', 'z'])),
);
const peer = fc.oneof(
  fc.record({ podSelector: pods }),
  fc.record({ namespaceSelector: namespaces, podSelector: optional(pods) }),
  fc.record({
    ipBlock: fc.record({
      cidr: fc.constantFrom('0.0.0.0/0', '10.0.0.0/16', '10.0.0.0/23'),
      except: fc.subarray(['10.0.0.0/24', '10.0.1.16/28', '10.0.0.32/27']),
    }),
  }),
);
const protocol = optional(fc.constantFrom('TCP', 'UDP', 'SCTP'));
const port = fc.oneof(
  fc.record({ protocol, port: optional(fc.constantFrom(80, 81, 82, ...PORTS.map(({ name }) => name))) }),
  fc.record({ protocol, port: fc.constantFrom(79, 80), endPort: fc.constantFrom(80, 81) }),
);
const few = (arbitrary) => optional(fc.array(arbitrary, { maxLength: 2 }));
const policies = fc
  .array(
    fc.record({
      namespace: fc.constantFrom('x', 'y', 'z'),
      podSelector: pods,
      policyTypes: optional(fc.subarray(['Ingress', 'Egress'], { minLength: 1 })),
      ingress: few(fc.record({ from: few(peer), ports: few(port) })),
      egress: few(fc.record({ to: few(peer), ports: few(port) })),
    }),
    { minLength: 1, maxLength: 5 },
  )
  .map((all) => all.map(({ namespace, ...spec }, index) => policy(namespace, `p${index}`, undefined, spec)));
const clients = fc.constantFrom(...PODS, { id: 'outside', ip: '10.0.9.9' }, { id: 'far', ip: '192.0.2.1' });

test('random policies get the verdicts of the oracle', async () => {
  let closedInAll = 0;
  await fc.assert(
    fc.asyncProperty(clients, policies, async (client, some) => {
      const { closed } = await explainFrom(client, some);
      closedInAll += closed.length;
      expect(closed).toEqual(closedByOracle(client, some));
    }),
    { seed: 1, numRuns: 400 },
  );
  expect(closedInAll).toBeGreaterThan(2000);
});

test('the suggested rules admit the client, and no other', async () => {
  await fc.assert(
    fc.asyncProperty(clients, policies, async (client, some) => {
      const repaired = JSON.parse(JSON.stringify(some));
      for (const { code, fix } of (await explainFrom(client, some)).findings) {
        const [, direction, name, rule] =
          /^Add this (\w+) rule to NetworkPolicy \w\/(\w+): (\{.*\})$/.exec(fix) ?? [];
        if (code === 'client-blocked')
          (repaired.find(({ metadata }) => metadata.name === name).spec[direction] ??= []).push(load(rule));
      }
      expect(closedByOracle(client, repaired)).toEqual([]);
      const ingressFrom = (other, all) =>
        closedByOracle(other, all).filter((text) => text.endsWith('ingress'));
      for (const other of PODS.filter((one) => one !== client))
        expect(ingressFrom(other, repaired)).toEqual(ingressFrom(other, some));
    }),
    { seed: 2, numRuns: 60 },
  );
});
