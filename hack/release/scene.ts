// A namespace with each kind of Service, and with a history that only the published objects remember.
import type { Client, Json } from '../lab/client.ts';
import { pod, readiness, service } from '../lab/objects.ts';
import { eventually, range } from '../lab/process.ts';

export const NAMESPACE = 'released';
const NETWORK = ['--allow-network', `${NAMESPACE}/fast=192.168.0.0/24`];
export const RUN_ARGS = ['-n', NAMESPACE, '--scope', 'all', '--max-endpoints-per-slice', '2', ...NETWORK];

/** In the order in which they can be created. */
export const STORED_KINDS = ['Pod', 'Service', 'Lease', 'Endpoints', 'EndpointSlice'];

export const COMMANDS = [
  ...['plan', 'diff', 'explain', 'explain sticky', 'explain absent', 'explain --ignore ?', 'release'],
  ...['whois 10.1.0.1', 'whois 10.9.9.9', 'pods', 'pods -l absent', 'node node-a'],
];

/** `p0` is the oldest pod, and was unready for a moment. So a `sticky` that forgot would pick it again. */
export async function buildScene(kube: Client) {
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
  const lock = { namespace: NAMESPACE, name: 'lock' };
  await kube.create({ kind: 'Lease', metadata: lock, spec: { holderIdentity: 'p2_1' } });
  const dualStack = { ipFamilyPolicy: 'RequireDualStack' };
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
  };
  for (const [name, options] of Object.entries(services))
    await kube.create(service(NAMESPACE, name, options));

  const becomesActive = (name: string) => eventually(async () => (await readyPods(kube, 'sticky')) === name);
  await becomesActive('p0');
  await kube.patch(pods[0], { status: readiness(false) });
  await becomesActive('p1');
  await kube.patch(pods[0], { status: readiness(true) });
  await eventually(async () => (await readyPods(kube, 'plain')) === 'p0,p1,p2');
}

/** Gives `diff` an update, a removal and an addition to show. No controller may be running. */
export async function disturbScene(kube: Client) {
  await kube.patch(pod(NAMESPACE, 'p0'), { status: readiness(false) });
  await kube.delete(pod(NAMESPACE, 'p2'));
  await kube.create(pod(NAMESPACE, 'p3', { ips: ['10.1.0.4', 'fd00:1::4'] }));
}

export async function readyPods(kube: Client, serviceName: string) {
  const slices = await kube.list('EndpointSlice', NAMESPACE, `kubernetes.io/service-name=${serviceName}`);
  const ready = slices
    .flatMap(({ endpoints }) => endpoints ?? [])
    .filter(({ conditions }) => conditions.ready);
  return [...new Set(ready.map(({ targetRef }) => targetRef.name))].sort().join();
}

/** Creates recorded objects again, byte for byte but for what the API server assigns. */
export async function restoreScene(kube: Client, objects: Json[]) {
  const uids = new Map<string, string>();
  for (const recorded of objects) {
    const object = JSON.parse(JSON.stringify(recorded), (key, value) =>
      key === 'resourceVersion' ? undefined : key === 'uid' ? uids.get(value) : value,
    );
    uids.set(recorded.metadata.uid, (await kube.create(object)).metadata.uid);
  }
}
