import { expect, test } from 'vitest';
import { OwnWrites } from '../../src/cluster/view/own-writes.ts';
import { ENDPOINTS, SLICES } from '../../src/cluster/resources.ts';
import { Api } from '../../src/kube/client/api.ts';
import { findContext } from '../../src/kube/client/kubeconfig.ts';
import { Transport } from '../../src/kube/client/transport.ts';
import { useLab } from '../support/lab.ts';

const lab = useLab();
const pod = { kind: 'Pod', namespace: 'ns', name: 'a', uid: 'u1' };
const ports = [{ name: 'http', port: 80, appProtocol: 'h2c' }];
const subset = {
  addresses: [
    { ip: '10.1.0.1', hostname: 'a', nodeName: 'node-a', targetRef: pod },
    { ip: '10.1.0.2', targetRef: { kind: 'Node', name: 'node-a' } },
  ],
  notReadyAddresses: [{ ip: '10.1.0.3' }],
};
const endpoints = [
  { addresses: ['10.1.0.1'], hostname: 'a', zone: 'z', targetRef: pod, hints: { forZones: [{ name: 'z' }] } },
  { addresses: ['10.1.0.2'], nodeName: 'node-a', targetRef: { kind: 'Node', name: 'node-a' } },
  { addresses: ['10.1.0.3'], conditions: { ready: false, terminating: true } },
];
const contentOf = (object) => object.subsets ?? object.endpoints;

async function setUp(context, resource, content) {
  const { namespace } = await lab.sandbox(context);
  const transport = new Transport(findContext({ kubeconfig: lab.plane.kubeconfig }));
  context.onTestFinished(() => transport.close());
  const sent = resource.project({ metadata: { namespace, name: 'web', labels: { a: 'b' } }, ...content });
  return { api: new Api(transport), own: new OwnWrites(resource), sent };
}

test.concurrent.for([
  ['an Endpoints', ENDPOINTS, { subsets: [{ ...subset, ports }] }],
  ['an Endpoints with an unnamed port', ENDPOINTS, { subsets: [{ ...subset, ports: [{ port: 80 }] }] }],
  ['an empty Endpoints', ENDPOINTS, {}],
  ['a slice', SLICES, { addressType: 'IPv4', endpoints, ports }],
  ['a slice with an unnamed port', SLICES, { addressType: 'IPv4', endpoints, ports: [{ port: 80 }] }],
  ['an empty slice', SLICES, { addressType: 'IPv6' }],
])(
  '%s is recognised when it comes back, and is what decoding gives',
  async ([, resource, content], context) => {
    const { api, own, sent } = await setUp(context, resource, content);
    const stored = await own.send(sent, (wire) => api.create(own.resource, wire));
    expect(contentOf(stored)).toBe(contentOf(sent));
    expect(stored).toEqual(await api.get(resource, sent));
  },
);

test('what differs from the write in flight is decoded: other metadata, or other addresses', async (context) => {
  const { api, own, sent } = await setUp(context, SLICES, { addressType: 'IPv4', endpoints, ports });
  const changeAndRead = async (patch) => {
    await lab.plane.kube.patch({ kind: sent.kind, metadata: sent }, patch);
    const read = await api.get(own.resource, sent);
    expect(read).toEqual(await api.get(SLICES, sent));
    return read;
  };
  const last = await own.send(sent, async (wire) => {
    await api.create(own.resource, wire);
    expect((await changeAndRead({ metadata: { labels: { a: 'c' } } })).labels.get('a')).toBe('c');
    return changeAndRead({ ports: [{ ...ports[0], port: 81 }] });
  });
  expect(last.ports[0].port).toBe(81);
});
