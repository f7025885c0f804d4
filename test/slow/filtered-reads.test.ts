// The lookups let the server filter, and read pods as protobuf. A JSON dump of everything is their oracle.
import { beforeAll, expect, test } from 'vitest';
import { readiness } from '../../hack/lab/objects.ts';
import { KINDS, REFERRING_PODS } from '../../src/inventory/kinds.ts';
import { Api } from '../../src/kube/client/api.ts';
import { findContext } from '../../src/kube/client/kubeconfig.ts';
import { Transport } from '../../src/kube/client/transport.ts';
import { type Sandbox, useOwnLab } from '../support/lab.ts';

const lab = useOwnLab();
const DUMPED = ['Pod', 'Service', 'Endpoints', 'EndpointSlice', 'ReplicaSet', 'Deployment'];
const attachedAt = (ip) => ({
  annotations: { 'k8s.v1.cni.cncf.io/network-status': JSON.stringify([{ name: 'a/b', ips: [ip] }]) },
});
const ownedBy = ({ kind, metadata: { name, uid } }) => ({
  ownerReferences: [{ apiVersion: 'apps/v1', kind, name, uid, controller: true }],
});
let box: Sandbox;
let dump: string;

beforeAll(async () => {
  box = await lab.sandbox({ onTestFinished: () => undefined });
  const template = {
    metadata: { labels: { app: 'web' } },
    spec: { containers: [{ name: 'a', image: 'a' }] },
  };
  const spec = { selector: { matchLabels: { app: 'web' } }, template };
  const deployment = await box.create('Deployment', 'web', { spec });
  const replicaSet = await box.create('ReplicaSet', 'web-1', { spec, metadata: ownedBy(deployment) });
  const pod = (name, app, ips, options = {}) => box.pod(name, { labels: { app }, ips, ...options });
  const [, , moved] = await Promise.all([
    pod('web-a', 'web', ['10.8.0.1', 'fd00:8::1'], { metadata: ownedBy(replicaSet) }),
    pod('web-b', 'web', ['10.8.0.2'], { node: 'node-b' }),
    pod('moved', 'web', ['10.8.0.3'], { node: 'node-b' }),
    pod('db-0', 'db', ['10.8.0.4'], { node: 'node-b' }),
    pod('db-1', 'db', ['10.8.0.5']),
    pod('sorry', 'sorry', ['10.8.0.6']),
    pod('done', 'job', ['10.8.0.1'], { status: { phase: 'Succeeded' } }),
    pod('multus-a', 'other', ['10.8.0.7'], { metadata: attachedAt('192.168.8.1') }),
    pod('multus-b', 'other', ['10.8.0.8'], { metadata: attachedAt('10.8.0.7') }),
    pod('agent-a', 'other', ['10.8.1.1'], { ports: [], spec: { hostNetwork: true } }),
    pod('agent-b', 'other', ['fd00:8::9', '10.8.1.1'], { ports: [], spec: { hostNetwork: true } }),
    pod('crashing', 'web', ['10.8.0.9'], {
      spec: {
        readinessGates: [{ conditionType: 'example.test/gate' }],
        initContainers: [{ name: 'init', image: 'a' }],
        containers: [
          { name: 'app', image: 'a', readinessProbe: { httpGet: { port: 81 } } },
          { name: 'proxy', image: 'a', readinessProbe: { grpc: { port: 82 } } },
          { name: 'log', image: 'a', livenessProbe: { tcpSocket: { port: 83 } } },
        ],
      },
      status: {
        ...readiness(false),
        initContainerStatuses: [{ name: 'init', state: { terminated: { exitCode: 0 } } }],
        containerStatuses: [
          {
            name: 'app',
            state: { waiting: { reason: 'CrashLoopBackOff', message: 'back-off 5m' } },
            lastState: { terminated: { exitCode: 137, reason: 'OOMKilled' } },
          },
        ],
      },
    }),
    pod('unplaced', 'web', [], {
      spec: { nodeName: undefined },
      status: {
        phase: 'Pending',
        conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no room' }],
      },
    }),
    box.service('web', { ours: { fallback: 'app=sorry' } }),
    box.service('db', { ours: { selector: 'app=db', active: 'pod/db-0' } }),
    box.service('reads', { ours: { selector: 'app=db', 'standbys-of': 'db' } }),
  ]);
  await (await box.start()).stop();
  await box.kube.patch(moved, { status: { podIP: '10.8.0.30', podIPs: [{ ip: '10.8.0.30' }] } });
  await pod('heir', 'other', ['10.8.0.3']);
  const lists = [box.kube.list('Node'), ...DUMPED.map((kind) => box.kube.list(kind, box.namespace))];
  dump = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: (await Promise.all(lists)).flat() });
  return () => box.close();
});

test.each([
  ['a pod, and one that had its IP before', 'whois 10.8.0.1', 2, 'some'],
  ['a standby that another Service follows, and a fallback', 'whois 10.8.0.5 10.8.0.6', 2, 'some'],
  ['a second IP', 'whois fd00:8::1', 1, 'all'],
  ['a secondary network', 'whois 192.168.8.1', 1, 'all'],
  ['an IP that a secondary network has too', 'whois 10.8.0.7', 2, 'all'],
  ['the host network, in either order of families', 'whois 10.8.1.1', 2, 'all'],
  ['an IP that is still published for a pod that has another now', 'whois 10.8.0.3', 3, 'all'],
  ['a Node with a standby and a fallback', 'node node-a', 3, 'some'],
  ['a Node with the active pod', 'node node-b', 2, 'some'],
])('%s: `%s` answers as from a dump', async (_, command, count, podsRead) => {
  const args = [...command.split(' '), '-A', '-o', 'json'];
  const earlier = box.proxy.calls.length;
  const [live, offline] = [await box.cli(args), await box.cli([...args, '-f', '-'], { input: dump })];
  expect(live.json).toEqual(offline.json);
  expect(live.json.matches ?? live.json.services).toHaveLength(count);
  const isWhole = ({ resource, query }) =>
    resource === 'pods' && !query.has('fieldSelector') && !query.has('labelSelector');
  expect(box.proxy.calls.slice(earlier).some(isWhole) ? 'all' : 'some').toBe(podsRead);
});

test('a pod is the same from protobuf as from JSON, but for its references', async () => {
  const transport = new Transport(findContext({ kubeconfig: lab.plane.kubeconfig }));
  const read = async ({ resource }) => {
    const pods = {};
    await new Api(transport).list(resource, {}, (pod) => (pods[pod.name] = { ...pod, references: [] }));
    return pods;
  };
  const [fromProtobuf, fromJson] = [await read(KINDS.pods), await read(REFERRING_PODS)];
  transport.close();
  expect(fromProtobuf).toEqual(fromJson);
  expect(fromProtobuf).toMatchObject({
    crashing: { probedPorts: [81, 82, 83], whyUnready: expect.stringContaining('OOMKilled') },
    unplaced: { whyUnready: expect.stringContaining('no room') },
    'web-a': { controller: { name: 'web-1' } },
  });
});
