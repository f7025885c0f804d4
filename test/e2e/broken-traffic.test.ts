// Traffic is broken in one way after another. Each time requests must fail, and `explain` must name the cause.
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { service } from '../../hack/lab/objects.ts';
import { BIN } from '../../hack/lab/endpointer.ts';
import { eventually, Process, succeed } from '../../hack/lab/process.ts';
import { cli } from '../support/cli.ts';
import { endpoints, webhook } from '../support/manifests.ts';
import {
  apply,
  CONTROL_PLANE,
  endpointer,
  get,
  kubeconfig,
  kubectl,
  namesOf,
  podsOf,
  rolledOut,
  workersAreOpen,
} from './cluster.ts';
import { expose, installTraefik, reachesThroughTraefik } from './traefik.ts';
import { reaches, resolves, toggleReadiness } from './traffic.ts';
import { backends, CLIENTS, SERVER } from './workloads.ts';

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

const clientOn = async (node = CONTROL_PLANE) =>
  (await podsOf('name=client', `--field-selector=spec.nodeName=${node}`))[0];
const from = async (node) => [`--from=pod/${(await clientOn(node)).metadata.name}`, '--yes'];

/** Runs `explain --connect`. Each step is given as "STEP RESULT", once. */
async function connecting(name, ...flags) {
  const { code, json, stderr } = await endpointer('explain', name, '--connect', '-o', 'json', ...flags);
  const errors = json.findings.filter(({ severity }) => severity === 'error');
  const steps = json.services[0].steps.map(({ step, result }) => `${step} ${result}`);
  return {
    code,
    stderr,
    findings: json.findings,
    errors: errors.map(({ code }) => code),
    steps: [...new Set(steps)],
  };
}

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
  expect(await connecting('moved')).toMatchObject({ code: 1, errors: ['not-listening'] });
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

describe('with real connections', () => {
  const onNode = (node, ...command) => succeed('docker', ['exec', node, ...command]);
  async function addFirewallRule(node, chain, ...rule) {
    await onNode(node, 'iptables', '--insert', chain, ...rule);
    onTestFinished(() => onNode(node, 'iptables', '--delete', chain, ...rule));
  }
  const ephemeralIn = async () => (await clientOn()).spec.ephemeralContainers?.length ?? 0;
  const THE_PATH = ['dns ok', 'kube-proxy ok', 'egress ok', 'ingress ok'];

  test('a Service that works raises nothing under any flag, also at the restricted level', async () => {
    await apply(serviceFor('headless', 'web', { clusterIP: 'None' }));
    await resolves('headless', [(await podsOf('name=web'))[0].status.podIP]);
    const fine = { code: 0, findings: [] };
    expect(await connecting('web', '--strict')).toMatchObject({ ...fine, steps: ['listening ok'] });
    expect(await connecting('headless', '--from=daemonset/client', '--yes')).toMatchObject({
      code: 0,
      steps: [...THE_PATH, 'resolve ok', 'backend ok', 'listening ok'],
    });
    expect(
      (await endpointer('explain', 'web', `--from=${(await clientOn()).status.podIP}`)).stdout,
    ).toContain('No findings. ');

    const securityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
    const [container] = CLIENTS.spec.template.spec.containers;
    await apply(
      {
        apiVersion: 'v1',
        kind: 'Namespace',
        metadata: { name: 'strict', labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
      },
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: 'strict', name: 'guest' } },
      {
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { namespace: 'strict', name: 'guest' },
        spec: {
          serviceAccountName: 'guest',
          securityContext: {
            runAsNonRoot: true,
            runAsUser: 1234,
            seccompProfile: { type: 'RuntimeDefault' },
          },
          containers: [{ ...container, securityContext }],
        },
      },
    );
    await kubectl('wait', '--for=condition=Ready', 'pod/guest', '--namespace=strict');
    expect(await connecting('web', '--from=strict/pod/guest', '--yes', '--strict')).toMatchObject({
      ...fine,
      steps: [...THE_PATH, 'resolve ok', 'cluster-ip ok', 'backend ok', 'listening ok'],
    });
    await eventually(async () => {
      const [{ state }] = (await get('pod', 'guest', '--namespace=strict')).status.ephemeralContainerStatuses;
      expect(state.terminated).toMatchObject({ exitCode: 0 });
    });
  });

  test('a program that listens on loopback only', async () => {
    await application('loopback', ({ containers: [container] }) => {
      container.command = ['node', '-e', SERVER.replace('listen(8080)', "listen(8080, '127.0.0.1')")];
      delete container.readinessProbe;
    });
    await rolledOut('deployment/loopback');
    await kubeProxyIsCurrent();
    await reaches('loopback', ['failed']);
    await eventually(async () =>
      expect(await connecting('loopback')).toMatchObject({ code: 1, errors: ['listens-on-loopback'] }),
    );
    const { stdout } = await endpointer('explain', 'loopback', '--connect', ...(await from()));
    expect(stdout.match(/> +failed +\S+/g)).toEqual([expect.stringContaining('cluster-ip')]);
    expect(stdout.match(/^error: \S+/gm)).toEqual([
      'error: listens-on-loopback',
      'error: cluster-ip-unreachable',
    ]);
  });

  test('no cluster DNS', async () => {
    const scaleDns = (count) =>
      kubectl('scale', 'deployment/coredns', '--namespace=kube-system', `--replicas=${count}`);
    await scaleDns(0);
    await resolves('web', expect.stringMatching(/^E/));
    await explains('web', 'cluster-dns-down', /kube-system\/kube-dns/);
    expect((await connecting('web', ...(await from()))).errors).toEqual([
      'cluster-dns-down',
      'name-not-resolved',
    ]);
    await scaleDns(1);
    await resolves('web', [(await get('service', 'web')).spec.clusterIP]);
  });

  test('no kube-proxy on one Node', async () => {
    const [
      {
        spec: { nodeName },
      },
    ] = await podsOf('name=web');
    const patchProxy = (affinity) =>
      kubectl(
        'patch',
        'daemonset/kube-proxy',
        '--namespace=kube-system',
        '--type=merge',
        `--patch=${JSON.stringify({ spec: { updateStrategy: { type: 'OnDelete', rollingUpdate: null }, template: { spec: { affinity } } } })}`,
      );
    const elsewhere = {
      matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'NotIn', values: [nodeName] }],
    };
    await patchProxy({
      nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [elsewhere] } },
    });
    await eventually(
      async () =>
        (await get('pods', '--namespace=kube-system', '--selector=k8s-app=kube-proxy')).items.length === 2,
      60_000,
    );
    await apply(serviceFor('late', 'web'));
    await reaches('late', await namesOf('name=web'));
    await reaches('late', ['failed'], { from: nodeName });
    expect((await endpointer('explain', 'late', ...(await from()))).code).toBe(0);
    const { errors, findings } = await connecting('late', ...(await from(nodeName)));
    expect(errors).toEqual(['proxy-down', 'cluster-ip-unreachable']);
    expect(findings[0].message).toContain(nodeName);
    await patchProxy(null);
    await reaches('late', await namesOf('name=web'), { from: nodeName });
  });

  test('packets dropped between two Nodes', async () => {
    const [{ spec, status }] = await podsOf('name=web');
    const source = (await clientOn()).status.podIP;
    await addFirewallRule(
      spec.nodeName,
      'FORWARD',
      '--source',
      source,
      '--destination',
      status.podIP,
      '--jump',
      'DROP',
    );
    await reaches('web', ['failed']);
    const { errors, findings } = await connecting('web', ...(await from()));
    expect(errors).toEqual(['pod-unreachable', 'cluster-ip-unreachable']);
    expect(findings[0].fix).toContain(`between Node ${CONTROL_PLANE} and Node ${spec.nodeName}`);
  });

  test.for(['DROP', 'REJECT'])(
    "a %s rule on the API server's own way to pods makes no backend dead",
    async (action) => {
      const [{ status }] = await podsOf('name=web');
      await addFirewallRule(CONTROL_PLANE, 'OUTPUT', '--destination', status.podIP, '--jump', action);
      expect(await connecting('web')).toMatchObject({
        code: 0,
        steps: ['listening unknown'],
        stderr: expect.stringMatching(/Partial answer.*open on localhost.*way to pods may be closed/),
      });
    },
  );

  test('UDP, a missing right, a refusal and an image that cannot be pulled give partial answers', async () => {
    const isPartial = async (cause, args, input) => {
      const { code, stdout, stderr } = await cli(
        ['explain', '--connect', `--kubeconfig=${kubeconfig}`, ...args],
        {
          input,
        },
      );
      expect(stdout).toMatch(cause);
      expect(stdout).not.toContain('No findings.');
      expect([code, stderr]).toEqual([0, expect.stringContaining('Partial answer on')]);
    };
    const [client] = await from();
    const before = await ephemeralIn();
    await apply(
      serviceFor('udp', 'web', { ports: [{ name: 'udp', port: 80, targetPort: 8080, protocol: 'UDP' }] }),
    );
    await kubectl('create', 'clusterrolebinding', 'reader', '--clusterrole=view', '--user=reader');
    await isPartial(/forbidden to get pods\/proxy; you are forbidden to use pods\/portforward/, [
      'web',
      '--as=reader',
    ]);
    await isPartial(/cannot patch resource "pods\/ephemeralcontainers"/, ['web', client, '--as=reader']);
    await isPartial(/you chose not to add a container/, ['web', client], 'n\n');
    const unasked = await cli(['explain', 'web', '--connect', client, `--kubeconfig=${kubeconfig}`], {
      input: '',
    });
    expect(unasked).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/stays in the pod's spec[^]*--yes/),
    });
    expect(await ephemeralIn()).toBe(before);
    await isPartial(/only TCP is tried/, ['udp', client], 'y\n');
    await isPartial(/cannot start \((ErrImagePull|ImagePullBackOff)/, [
      'web',
      '--from=strict/pod/guest',
      '--yes',
      '--image=localhost/absent:1',
    ]);
  });

  test('Ctrl-C leaves no connection open in the backend', async () => {
    const [{ metadata }] = await podsOf('name=web');
    // In the kernel's table this is an established connection from 127.0.0.1 to port 8080.
    const hasTunnel = async () =>
      /0100007F:1F90 01 /.test(await kubectl('exec', metadata.name, '--', 'cat', '/proc/net/tcp'));
    await eventually(async () => {
      const explain = new Process(process.execPath, [
        BIN,
        'explain',
        'web',
        '--connect',
        `--kubeconfig=${kubeconfig}`,
      ]);
      await eventually(hasTunnel, 5_000, 50);
      explain.child.kill('SIGINT');
      await explain.exited;
      expect(explain.stdout).toBe('');
    }, 60_000);
    await eventually(async () => !(await hasTunnel()));
  });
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
