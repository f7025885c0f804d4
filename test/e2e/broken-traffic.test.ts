// Traffic is broken in one way after another. Each time requests must fail, and `explain` must name the cause.
import { beforeAll, describe, expect, test } from 'vitest';
import { service } from '../../hack/lab/objects.ts';
import { eventually } from '../../hack/lab/process.ts';
import { endpoints, webhook } from '../support/manifests.ts';
import {
  apply,
  CONTROL_PLANE,
  endpointer,
  kubectl,
  namesOf,
  podsOf,
  rolledOut,
  workersAreOpen,
} from './cluster.ts';
import { expose, installTraefik, reachesThroughTraefik } from './traefik.ts';
import { reaches, resolves, toggleReadiness } from './traffic.ts';
import { backends, CLIENTS } from './workloads.ts';

const serviceFor = (name, app, spec) => service('default', name, { spec: { selector: { app }, ...spec } });
const onPort = (targetPort) => ({ ports: [{ name: 'http', port: 80, targetPort }] });

/** A Deployment with its Service. `change` edits the pod's spec. */
function application(name, change) {
  const deployment = backends(name, 1);
  change?.(deployment.spec.template.spec);
  return apply(deployment, serviceFor(name, name));
}

const explains = (name, code, message) =>
  eventually(async () => {
    const { findings } = (await endpointer('explain', name, '-o', 'json')).json;
    expect(findings.filter(({ severity }) => severity !== 'note')).toContainEqual(
      expect.objectContaining({ code, message: expect.stringMatching(message) }),
    );
  }, 90_000);

/** The cause comes first: before it has set in, requests to a new Service fail anyway. */
async function isBroken(name, code, message) {
  await explains(name, code, message);
  await kubeProxyIsCurrent();
  await reaches(name, ['failed']);
}

/** kube-proxy takes changes in order, so it knows all that came before a Service that works. */
let probes = 0;
async function kubeProxyIsCurrent() {
  const name = `probe-${probes++}`;
  await apply(serviceFor(name, 'web'));
  await reaches(name, await namesOf('name=web'));
}

beforeAll(async () => {
  await workersAreOpen();
  await apply(CLIENTS);
  await application('web');
  for (const name of ['daemonset/client', 'deployment/web']) await rolledOut(name);
  await rolledOut('deployment/coredns', '--namespace=kube-system');
});

test('a Service that works has no findings', async () => {
  await reaches('web', await namesOf('name=web'));
  expect((await endpointer('explain', 'web', '-o', 'json')).json.findings).toEqual([]);
});

test.each([
  ['a typo in the selector', serviceFor('typo', 'wbe'), 'no-matching-pods', /app=wbe/],
  ['a port name that no pod has', serviceFor('port-name', 'web', onPort('www')), 'port-not-found', /"www"/],
  [
    'an annotation with no endpointer installed',
    service('default', 'unserved', { ours: {} }),
    'not-published',
    /No controller seems to be updating this Service/,
  ],
  [
    'no selector and no endpoints',
    service('default', 'empty', { spec: { selector: undefined } }),
    'no-endpoints',
    /nothing is published/,
  ],
  [
    'a Local policy',
    serviceFor('local', 'web', { internalTrafficPolicy: 'Local' }),
    'no-local-endpoint',
    new RegExp(CONTROL_PLANE),
  ],
])('%s', async (_, broken, code, message) => {
  await apply(broken);
  await isBroken(broken.metadata.name, code, message);
});

test('hand-written Endpoints with another port name', async () => {
  const [{ status }] = await podsOf('name=web');
  const withPort = (name) => endpoints('default', 'by-hand', { ip: status.podIP }, { name, port: 8080 });
  await apply(service('default', 'by-hand', { spec: { selector: undefined } }), withPort('http'));
  await reaches('by-hand', await namesOf('name=web'));
  await apply(withPort('www'));
  await isBroken('by-hand', 'port-name-mismatch', /named "http"/);
});

test('a target port on which nothing listens', async () => {
  await application('moved');
  await rolledOut('deployment/moved');
  await reaches('moved', await namesOf('name=moved'));
  await apply(serviceFor('moved', 'moved', onPort(9090)));
  await isBroken('moved', 'undeclared-port', /9090.*Nothing targets 8080/);
});

test('a readiness probe that starts to fail', async () => {
  await application('probed');
  await rolledOut('deployment/probed');
  await reaches('probed', await namesOf('name=probed'));
  await toggleReadiness((await podsOf('name=probed'))[0]);
  await isBroken('probed', 'no-ready-pods', /Readiness probe failed.*503/);
});

test.each([
  [
    'a missing Secret',
    'secret',
    (pod) => (pod.containers[0].envFrom = [{ secretRef: { name: 'db' } }]),
    'no-ready-pods',
    /secret "db" not found/,
  ],
  [
    'a pod that fits no Node',
    'huge',
    (pod) => (pod.containers[0].resources = { requests: { cpu: '900' } }),
    'no-ready-pods',
    /Insufficient cpu/,
  ],
  [
    'a pod that cannot be created',
    'refused',
    (pod) => (pod.serviceAccountName = 'none'),
    'no-matching-pods',
    /serviceaccount "none" not found/,
  ],
])('%s', async (_, name, change, code, message) => {
  await application(name, change);
  await isBroken(name, code, message);
});

test('an alias of a Service that does not exist', async () => {
  const externalName = 'gone.default.svc.cluster.local';
  await apply(
    service('default', 'alias', { spec: { type: 'ExternalName', selector: undefined, externalName } }),
  );
  await explains('alias', 'external-name', /no Service default\/gone/);
  await resolves('alias', expect.stringMatching(/^E(NOTFOUND|NODATA)$/));
});

test("a webhook whose Deployment is scaled to zero fails the API server's own requests", async () => {
  const hook = webhook('check', { namespace: 'default', name: 'check', port: 80 });
  hook.webhooks[0].rules = [
    { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['limitranges'] },
  ];
  await apply(backends('check', 0), serviceFor('check', 'check'), hook);
  await explains('check', 'no-matching-pods', /scaled to zero. That blocks CREATE of limitranges/);
  let attempts = 0;
  const create = () =>
    apply({
      apiVersion: 'v1',
      kind: 'LimitRange',
      metadata: { name: `limits-${attempts++}` },
      spec: { limits: [] },
    });
  await eventually(() => expect(create()).rejects.toThrow(/failed calling webhook/));
});

describe('behind Traefik', () => {
  const urlOf = (way) => `http://web.${way}.test/cart`;
  const patch = (object, path, value) =>
    kubectl('patch', object, '--type=json', `--patch=${JSON.stringify([{ op: 'add', path, value }])}`);
  const LISTENER = {
    name: 'web',
    port: 8000,
    protocol: 'HTTP',
    allowedRoutes: { namespaces: { from: 'Same' } },
  };
  const forTeams = { namespaces: { from: 'Selector', selector: { matchLabels: { team: 'shop' } } } };
  beforeAll(installTraefik);

  test.each([
    [
      'a Gateway that does not exist',
      'httproute/web',
      '/spec/parentRefs/0/name',
      'trafik',
      /trafik, which does not exist/,
    ],
    [
      'a listener that does not exist',
      'httproute/web',
      '/spec/parentRefs/0/sectionName',
      'https',
      /no listener named "https"/,
    ],
    [
      'a listener for other hosts',
      'gateway/traefik',
      '/spec/listeners/0/hostname',
      '*.shop.test',
      /serves \*.shop.test/,
    ],
    [
      'a listener for other namespaces',
      'gateway/traefik',
      '/spec/listeners/0/allowedRoutes',
      forTeams,
      /with team=shop.*status says: Accepted is False/,
    ],
    [
      'a listener on a port that Traefik lacks',
      'gateway/traefik',
      '/spec/listeners/0/port',
      8001,
      /Accepted is False/,
    ],
    [
      'a class that does not exist',
      'ingress/web',
      '/spec/ingressClassName',
      'nginx',
      /"nginx", which does not exist/,
    ],
  ])('%s', async (_, object, path, value, message) => {
    const pods = await namesOf('name=web');
    await patch('gateway/traefik', '/spec/listeners', [LISTENER]);
    await expose('web');
    await reachesThroughTraefik('web', pods);
    for (const way of ['ingress', 'route'])
      expect((await endpointer('explain', urlOf(way), '--strict')).code).toBe(0);

    await patch(object, path, value);
    const isIngress = object.startsWith('ingress');
    await reachesThroughTraefik('web', isIngress ? ['failed'] : pods, isIngress ? pods : ['failed']);
    await explains(
      urlOf(isIngress ? 'ingress' : 'route'),
      isIngress ? 'ingress-not-served' : 'route-not-accepted',
      message,
    );
  });
});
