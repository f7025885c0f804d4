// Backends that are not pods, from a source of the test's own, through the planner and a real API server.
import { expect, test, vi } from 'vitest';
import { eventually } from '../../hack/lab/process.ts';
import { Inventory } from '../../src/cluster/inventory/inventory.ts';
import { KINDS } from '../../src/cluster/inventory/kinds.ts';
import { LiveSource } from '../../src/cluster/inventory/live-source.ts';
import { diffService } from '../../src/diagnose/diff.ts';
import { explain } from '../../src/diagnose/explain.ts';
import { Api } from '../../src/kube/client/api.ts';
import { findContext } from '../../src/kube/client/kubeconfig.ts';
import { Transport } from '../../src/kube/client/transport.ts';
import { systemClock } from '../../src/runtime/clock.ts';
import { createLogger } from '../../src/runtime/logger.ts';
import { useLab, WITH_TRAFFIC_DISTRIBUTION } from '../support/lab.ts';
import { startPublishing } from '../support/publishing.ts';

vi.mock('../../src/plan/sources/index.ts', async (original) => {
  const { identityOf } = await import('../../src/model/published.ts');
  const { portResolver } = await import('../../src/plan/ports.ts');
  /** Its value lists `IP` or `IP@NODE`. */
  const hosts = {
    key: 'endpointer.dev/hosts',
    parse: (value) => ({
      description: `publishes ${value}`,
      backends: ({ service, world }) =>
        value.split(',').map((entry, rank) => {
          const [ip, nodeName = ''] = entry.split('@');
          const node = world.node(nodeName);
          const target = node && { kind: 'Node', namespace: '', name: node.name, uid: node.uid };
          const ports = portResolver(service.ports)([]);
          const plain = { hostname: '', ipv6: '', terminating: false, standby: false, healthy: true };
          return { ...plain, id: identityOf({ ip, target }), target, rank, nodeName, node, ports, ipv4: ip };
        }),
    }),
  };
  return { SOURCES: [...(await original()).SOURCES, hosts] };
});

const lab = useLab(WITH_TRAFFIC_DISTRIBUTION);

test('Nodes and bare addresses are published beside pods, follow the rules, and come to rest', async (context) => {
  const box = await lab.sandbox(context);
  await box.pod('node-b', { ips: ['10.1.0.1'] });
  const service = await box.service('web', {
    ours: { hosts: '10.9.0.1,10.9.0.2@node-b,10.9.0.3' },
    spec: { ports: [{ port: 80 }], trafficDistribution: 'PreferClose' },
  });
  const transport = new Transport(findContext({ kubeconfig: box.proxy.kubeconfig }));
  const connection = { api: new Api(transport), clock: systemClock, log: createLogger('error', 'text') };
  const start = async () => {
    const { lead, stop } = await startPublishing(connection, box.namespace, { maxEndpointsPerSlice: 2 });
    const publisher = await lead();
    await eventually(() =>
      ['Endpoints', 'EndpointSlice'].every((kind) => publisher.stats(kind).oldestUnsyncedMs === 0),
    );
    return stop;
  };
  const inSlices = async () =>
    (await box.slices())
      .flatMap(({ endpoints }) => endpoints)
      .sort((a, b) => a.addresses[0].localeCompare(b.addresses[0]));
  const readyIps = async () => [
    (await inSlices()).filter(({ conditions }) => conditions.ready).flatMap(({ addresses }) => addresses),
    (await box.endpoints()).subsets[0].addresses.map(({ ip }) => ip),
  ];

  await (
    await start()
  )();
  const [pod, bare, node] = await inSlices();
  const { uid } = (await box.kube.get('Node', undefined, 'node-b')).metadata;
  expect([pod.targetRef.kind, bare.targetRef, node.targetRef]).toEqual([
    'Pod',
    undefined,
    { kind: 'Node', name: 'node-b', uid },
  ]);
  expect(node).toMatchObject({ nodeName: 'node-b', zone: 'b', hints: { forZones: [{ name: 'b' }] } });
  expect(await readyIps()).toEqual(Array(2).fill(['10.1.0.1', '10.9.0.1', '10.9.0.2', '10.9.0.3']));

  const writes = box.proxy.writes.length;
  const stop = await start();
  context.onTestFinished(async () => (await stop(), transport.close()));
  expect(box.proxy.writes).toHaveLength(writes);

  await box.annotate(service, 'active', 'sticky');
  await eventually(async () => expect(await readyIps()).toEqual(Array(2).fill(['10.9.0.1'])));
  await box.annotate(service, 'hosts', '10.9.0.2@node-b,10.9.0.3');
  await eventually(async () => expect(await readyIps()).toEqual(Array(2).fill(['10.9.0.2'])));

  const inventory = new Inventory({ allowedNetworks: new Map(), maxEndpointsPerSlice: 2 });
  await new LiveSource(connection, inventory, box.namespace, { optional: Object.values(KINDS) }).read();
  const focus = { services: inventory.stores.services.list(), includes: () => false };
  const [report] = explain(inventory, focus, () => true).services;
  expect(report.pods.map(({ name, state }) => `${name} ${state}`)).toEqual([
    'Node/node-b ready',
    'address/10.9.0.3 unready',
    'node-b unready',
  ]);
  expect(diffService(inventory, report).changes).toEqual([]);
});
