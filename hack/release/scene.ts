// A namespace with each kind of Service, and with a history that only the published objects remember.
import type { Client, Json } from '../lab/client.ts';
import { DnsServer } from '../lab/dns-server.ts';
import { Hosts } from '../lab/hosts.ts';
import { addresses, hostNode, pod, readiness, service } from '../lab/objects.ts';
import { eventually, range } from '../lab/process.ts';

export const NAMESPACE = 'released';
const NODE_POOL = `pool=${NAMESPACE}`;

/** In the order in which they can be created. */
export const STORED_KINDS = ['Node', 'Pod', 'Service', 'Lease', 'Endpoints', 'EndpointSlice'];

export const COMMANDS = [
  ...['plan', 'diff', 'explain', 'explain sticky', 'explain absent', 'explain --ignore ?', 'release'],
  ...['whois 10.1.0.1', 'whois 10.9.9.9', 'pods', 'pods -l absent', 'node node-a'],
  ...['explain probed', 'explain nodes', 'pods svc/reads --ready', 'whois 10.9.0.2'],
];

export function sceneObjects(kube: Client, kind: string) {
  return kind === 'Node' ? kube.list(kind, undefined, NODE_POOL) : kube.list(kind, NAMESPACE);
}

/** What the scene needs outside the cluster: two hosts, a name for one of them, and the flags that allow them. */
export async function startOutside() {
  const [hosts, dns] = [await Hosts.start(), await DnsServer.start()];
  for (const ip of ['10.9.0.1', '10.9.0.2']) await hosts.up(ip);
  dns.zone.set('db.test', ['10.9.0.2']);
  const runArgs = [
    ...['-n', NAMESPACE, '--scope', 'all', '--max-endpoints-per-slice', '2'],
    ...['--allow-network', `${NAMESPACE}/fast=192.168.0.0/24`, '--allow-nodes', NAMESPACE],
    ...['--allow-addresses', `${NAMESPACE}=10.9.0.0/24`, '--dns-server', dns.address],
  ];
  return { dns, probe: `http:${hosts.port}/healthz`, runArgs, close: () => (hosts.close(), dns.close()) };
}

/** `p0` is the oldest pod, and was unready for a moment. So a `sticky` that forgot would pick it again. */
export async function buildScene(kube: Client, probe: string) {
  const pods = [];
  for (const n of range(3)) {
    const status = JSON.stringify([{ name: `${NAMESPACE}/fast`, ips: [`192.168.0.${n + 1}`] }]);
    const options = {
      ips: [`10.1.0.${n + 1}`, `fd00:1::${n + 1}`],
      node: `node-${'abc'[n]}`,
      metadata: { annotations: { 'k8s.v1.cni.cncf.io/network-status': status } },
      spec: { hostname: `p${n}`, subdomain: 'headless', imagePullSecrets: [{ name: 'pull' }] },
      status: { containerStatuses: [{ name: 'app', ready: true, image: 'app' }] },
    };
    pods.push(await kube.create(pod(NAMESPACE, `p${n}`, options)));
  }
  await kube.create(pod(NAMESPACE, 'sorry', { ips: ['10.1.0.8'], labels: { app: 'sorry' } }));
  await kube.create(pod(NAMESPACE, 'sick', { ips: ['10.1.0.9'], labels: { app: 'sick' }, ready: false }));
  await kube.create(hostNode(`${NAMESPACE}-host`, ['10.8.0.1'], { labels: { pool: NAMESPACE } }));
  const lock = { namespace: NAMESPACE, name: 'lock' };
  await kube.create({ kind: 'Lease', metadata: lock, spec: { holderIdentity: 'p2_1' } });
  const dualStack = { ipFamilyPolicy: 'RequireDualStack' };
  const withoutPods = (ours: Json) => ({
    ours: { selector: null, ...ours },
    spec: { ports: [{ name: 'http', port: 80, targetPort: 8080 }] },
  });
  const services: Record<string, Json> = {
    plain: { metadata: { labels: { team: 'red' } } },
    empty: { spec: { selector: { app: 'none' } } },
    headless: { spec: { clusterIP: 'None' } },
    hinted: { spec: { trafficDistribution: 'PreferClose' } },
    dual: { spec: dualStack },
    annotated: { ours: { selector: 'app in (web, api),!canary' } },
    containers: { ours: { 'ready-containers': 'app' } },
    network: { ours: { network: `${NAMESPACE}/fast` } },
    sticky: { ours: { active: 'sticky' }, spec: dualStack },
    lease: { ours: { active: 'lease/lock' } },
    pinned: { ours: { active: 'pod/p2' } },
    reads: { ours: { 'standbys-of': 'sticky' } },
    'idle-fallback': { ours: { fallback: 'app=sorry' } },
    'used-fallback': { ours: { selector: 'app=sick', fallback: 'app=none; app=sorry' } },
    'open-pods': { ours: { selector: 'app=sick', 'fail-open': 'true' } },
    nodes: withoutPods({ nodes: NODE_POOL }),
    addresses: withoutPods({ addresses: '10.9.0.1,db.test' }),
    probed: withoutPods({ addresses: '10.9.0.3,db.test,10.9.0.1', probe, active: 'sticky' }),
    'open-hosts': withoutPods({ addresses: '10.9.0.3', probe, 'fail-open': 'true' }),
  };
  for (const [name, options] of Object.entries(services))
    await kube.create(service(NAMESPACE, name, options));

  const becomesActive = (name: string) =>
    eventually(async () => (await readyBackends(kube, 'sticky')) === name);
  await becomesActive('p0');
  await kube.patch(pods[0], { status: readiness(false) });
  await becomesActive('p1');
  await kube.patch(pods[0], { status: readiness(true) });
  const expected = {
    plain: 'p0,p1,p2',
    reads: 'p0,p2',
    addresses: '10.9.0.1,10.9.0.2',
    probed: '10.9.0.2',
    'open-hosts': '10.9.0.3',
  };
  for (const [name, ready] of Object.entries(expected))
    await eventually(async () => (await readyBackends(kube, name)) === ready);
}

/** Gives `diff` an update, a removal and an addition to show. No controller may be running. */
export async function disturbScene(kube: Client) {
  await kube.patch(pod(NAMESPACE, 'p0'), { status: readiness(false) });
  // `p1` is the active pod of `sticky`, and the only one that this Service lists.
  await kube.patch(pod(NAMESPACE, 'p1'), { status: addresses('10.1.0.5', 'fd00:1::5') });
  await kube.delete(pod(NAMESPACE, 'p2'));
  await kube.create(pod(NAMESPACE, 'p3', { ips: ['10.1.0.4', 'fd00:1::4'] }));
}

export async function readyBackends(kube: Client, serviceName: string) {
  const slices = await kube.list('EndpointSlice', NAMESPACE, `kubernetes.io/service-name=${serviceName}`);
  const ready = slices
    .flatMap(({ endpoints }) => endpoints ?? [])
    .filter(({ conditions }) => conditions.ready);
  return [...new Set(ready.map(({ targetRef, addresses }) => targetRef?.name ?? addresses[0]))].sort().join();
}

/** Creates recorded objects again, byte for byte but for what the API server assigns and the probe's port. */
export async function restoreScene(kube: Client, objects: Json[], probe: string) {
  const uids = new Map<string, string>();
  for (const recorded of objects) {
    const object = JSON.parse(JSON.stringify(recorded), (key, value) => {
      if (key === 'endpointer.dev/probe') return probe;
      return key === 'resourceVersion' ? undefined : key === 'uid' ? uids.get(value) : value;
    });
    uids.set(recorded.metadata.uid, (await kube.create(object)).metadata.uid);
  }
}
