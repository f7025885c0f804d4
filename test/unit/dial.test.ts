// How replies are read and judged. The end-to-end suite opens the real connections.
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { succeed } from '../../hack/lab/process.ts';
import { connectionSteps } from '../../src/diagnose/path/connection-steps.ts';
import { Policies } from '../../src/diagnose/path/policies.ts';
import { planDials } from '../../src/dial/plan.ts';
import { outcomeOf } from '../../src/dial/pod-proxy.ts';
import { answerIn, commandFor, lookup, outcomeIn, reportsIn } from '../../src/dial/script.ts';
import { Inventory } from '../../src/inventory/inventory.ts';
import { ManifestLoader } from '../../src/manifests/load.ts';
import { PATH_KINDS } from '../../src/inventory/path-kinds.ts';
import { partyOf } from '../../src/inventory/path/parties.ts';
import { running, web } from '../support/findings/scene.ts';
import { policy } from '../support/manifests.ts';

const failure = (cause) => ({ code: 503, status: { message: `error trying to reach service: ${cause}` } });

test.each([
  [failure('dial tcp 10.0.0.1:8080: connect: connection refused'), 'refused'],
  [failure('dial unix /run/konnectivity.socket: connect: connection refused'), 'no-answer'],
  [failure('dial tcp 110.0.0.1:8080: connect: connection refused'), 'no-answer'],
  [failure('dial tcp 10.0.0.1:8080: connect: no route to host'), 'no-answer'],
  [failure('No agent available'), 'no-answer'],
  [failure('tls: first record does not look like a TLS handshake'), 'accepted'],
  [failure('read tcp 172.18.0.2:4000->10.0.0.1:8080: read: connection reset by peer'), 'accepted'],
  [{ code: 404 }, 'accepted'],
  [{ code: 403, status: { message: 'forbidden: User "system:anonymous" cannot get path "/"' } }, 'accepted'],
  [{ code: 403, status: { message: 'pods "web-0" is forbidden' } }, 'untried'],
  [{ code: 400, status: { message: 'address not allowed' } }, 'untried'],
  [{ code: 502, isFromApiServer: false }, 'untried'],
  [undefined, 'no-answer'],
])("the pod proxy's reply %j means %s", (reply, is) => {
  expect(outcomeOf(reply && { isFromApiServer: true, ...reply }, '10.0.0.1', 8080).is).toBe(is);
});

test.each([
  [outcomeIn, 1, 'Connected to 10.0.0.1', 'accepted'],
  [outcomeIn, 1, "telnet: can't connect to remote host (10.0.0.1): Connection refused", 'refused'],
  [outcomeIn, 1, "telnet: can't connect to remote host: No route to host", 'no-answer'],
  [outcomeIn, 143, '', 'no-answer'],
  [outcomeIn, 127, "timeout: can't execute 'telnet': No such file or directory", 'untried'],
  [
    answerIn,
    0,
    'Server:  10.96.0.10 Address: 10.96.0.10:53  Name: web.ns.svc.cluster.local Address: 10.96.1.1',
    'resolved',
  ],
  [
    answerIn,
    1,
    "Server:  10.96.0.10 Address: 10.96.0.10:53  ** server can't find web.ns.svc.cluster.local.: NXDOMAIN",
    'no-such-name',
  ],
  [answerIn, 1, ';; connection timed out; no servers could be reached', 'no-answer'],
  [answerIn, 127, 'sh: timeout: not found', 'untried'],
])('%o reads exit %i with "%s" as %s', (parse, code, output, is) => {
  expect(parse({ code, output }).is).toBe(is);
});

test('a name reaches the script as one word, and never as code', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'endpointer-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  writeFileSync(join(cwd, 'timeout'), '#!/bin/sh\nprintf "%s|" "$@"', { mode: 0o755 });
  const names = ['a; touch made', '`touch made`', '$(touch made)', '* "\'', 'a\ntask 9 0 forged'];
  const [shell, ...words] = commandFor(names.map((name) => lookup(name, 'IPv4')));
  const asByKubelet = words.map((word) => word.replaceAll('$$', '$'));
  const reports = reportsIn(
    await succeed(shell, asByKubelet, { cwd, env: { PATH: `${cwd}:${process.env.PATH}` } }),
  );
  expect([...reports.keys()].sort()).toEqual([0, 1, 2, 3, 4]);
  names.forEach((name, index) =>
    expect(reports.get(index).output).toContain(`|-type=a|${name.replace('\n', ' ')}.`),
  );
  expect(existsSync(join(cwd, 'made'))).toBe(false);
});

function inventoryOf(objects) {
  const inventory = new Inventory({ maxEndpointsPerSlice: 100 });
  inventory.cluster.knowsNodes = false;
  const loader = new ManifestLoader(inventory, PATH_KINDS);
  for (const object of objects) loader.add({ object }, 'ns');
  return inventory;
}

test('three backends of each TCP port are dialled, on different Nodes, and twenty ports at most', () => {
  const ports = Array.from({ length: 22 }, (_, index) => ({
    name: `p${index}`,
    port: index + 1,
    protocol: index === 0 ? 'UDP' : 'TCP',
  }));
  const pods = [...'aaabc'].map((node, index) =>
    running(`web-${index}`, { node, ips: [`10.0.0.${index + 1}`], ready: index > 0 }),
  );
  const inventory = inventoryOf([web({ spec: { ports } }), ...pods]);
  const [planned] = planDials(inventory, inventory.stores.services.list());
  expect(planned.ports.map(({ destinations }) => destinations.map(({ id }) => id).join())).toEqual([
    '',
    ...Array(20).fill('web-1,web-3,web-4'),
    '',
  ]);
  expect([planned.ports[0].whyUntried, planned.ports[1].further, planned.ports[21].whyUntried]).toEqual([
    expect.stringContaining('UDP'),
    1,
    expect.stringContaining('20 ports'),
  ]);
});

const meshed = running('web-0', {
  spec: { containers: [{ name: 'istio-proxy', ports: [{ name: 'http', containerPort: 8080 }] }] },
});
const isolating = policy('ns', 'in', [{ from: [{ podSelector: {} }] }]);

test.each([
  ['accepted', 'refused', undefined, [], 'ok'],
  ['refused', 'refused', undefined, [], 'not-listening'],
  ['refused', 'untried', undefined, [], 'not-listening'],
  ['refused', 'accepted', undefined, [], 'listens-on-loopback'],
  ['no-answer', 'accepted', undefined, [], 'unknown'],
  ['no-answer', 'refused', undefined, [], 'unknown'],
  ['untried', 'untried', undefined, [], 'unknown'],
  ['refused', 'accepted', undefined, [isolating], 'unknown'],
  ['refused', 'refused', undefined, [isolating], 'unknown'],
  ['accepted', 'refused', undefined, [meshed], 'unknown'],
  ['refused', 'accepted', 'accepted', [], 'ok ok'],
  ['no-answer', 'refused', 'refused', [], 'failed not-listening'],
  ['no-answer', 'accepted', 'refused', [], 'pod-unreachable unknown'],
  ['accepted', 'accepted', 'no-answer', [], 'pod-unreachable ok'],
  ['accepted', 'accepted', 'untried', [], 'unknown ok'],
])(
  '%s at the pod IP, %s inside and %s from the client, case %#',
  (atPodIp, inside, direct, objects, expected) => {
    const inventory = inventoryOf([
      web(),
      running('web-0'),
      running('client', { labels: {}, ips: ['10.0.0.2'] }),
      ...objects,
    ]);
    const [
      {
        ports: [port],
      },
    ] = planDials(inventory, inventory.stores.services.list());
    const outcome = (is) => is && { is, why: is };
    const backends = [
      {
        destination: port.destinations[0],
        atPodIp: outcome(atPodIp),
        inside: outcome(inside),
        direct: outcome(direct),
      },
    ];
    const client = direct && partyOf(inventory.cluster.pod({ namespace: 'ns', name: 'client' }));
    const steps = connectionSteps(
      { client, answer: outcome('untried'), ports: [{ ...port, backends }] },
      { inventory, policies: new Policies(inventory) },
    );
    const verdicts = steps
      .filter(({ step }) => step !== 'resolve')
      .map(({ fault, result }) => fault?.code ?? result);
    expect(verdicts.join(' ')).toBe(expected);
  },
);
