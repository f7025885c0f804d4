import { type Client, type Json, pathOf } from './client.ts';
import { addresses, pod, readiness, service } from './objects.ts';
import { FORBIDDEN_IP, HOST_IPS, NAMES, type Outside } from './outside.ts';
import type { Random } from './random.ts';

export const NETWORK = { name: 'default/storage', range: '10.50.0.0/16' };
export const NETWORK_STATUS = 'k8s.v1.cni.cncf.io/network-status';
export const HAND_WRITTEN_IP = '10.99.0.1';
/** Each of a Service's annotations gets one of these now and then. */
export const TYPOS: Json = {
  selector: 'app in (',
  active: 'stickyy',
  'ready-containers': '?',
  network: 'other/net',
  nodes: 'pool in (',
  addresses: FORBIDDEN_IP,
  fallback: 'app=db;',
  'fail-open': 'yes',
  'standbys-of': '?',
  probe: 'udp:53',
  'pod-probe': 'udp:53',
  'probe-options': 'period=soon',
};

const SELECTORS = ['app=web', 'app in (web,api)', 'app=api,!canary', 'app!=db', 'canary'];
const ACTIVE = ['sticky', 'sticky', 'lease/lock-0', 'lease/lock-1', 'pod/pod-0'];
const FALLBACKS = ['app=db', 'canary;app=db', 'app=api;app=web'];
const PODS = 16;

/**
 * Seeded random changes to the pods, Leases and annotated Services of one namespace, and to what lies outside it.
 * Services named `active-N` always ask for one active backend, with no fallback; the others also opt out and in again.
 */
export class AnnotatedHistory {
  readonly #kube: Client;
  readonly #random: Random;
  readonly #namespace: string;
  readonly #outside: Outside;
  readonly #podNetwork: number;
  readonly #podIps = new Map<string, string>();
  #serial = 0;

  constructor(kube: Client, random: Random, namespace: string, outside: Outside) {
    this.#outside = outside;
    this.#podNetwork = outside.newPodNetwork();
    this.#kube = kube;
    this.#random = random;
    this.#namespace = namespace;
  }

  async play(changes: number) {
    const random = this.#random;
    for (let done = 0; done < changes; done++) {
      const roll = random.below(100);
      try {
        if (roll < 50) await this.#changePod(`pod-${random.below(PODS)}`);
        else if (roll < 62) await this.#outside.change(random);
        else if (roll < 70) await this.#changeLease(`lock-${random.below(2)}`);
        else if (roll < 80) await this.#changeService(`active-${random.below(3)}`);
        else await this.#changeService(`svc-${random.below(6)}`);
      } catch (error: Json) {
        // A terminating namespace takes nothing new, and a controller may get to an Endpoints first.
        if (![403, 404, 409].includes(error.code)) throw error;
      }
    }
  }

  async #changePod(name: string): Promise<unknown> {
    const [kube, random] = [this.#kube, this.#random];
    const existing = await kube.get('Pod', this.#namespace, name);
    if (!existing) return kube.create(await this.#newPod(name));
    const roll = random.below(100);
    if (roll < 12) return this.#outside.changeServer(existing.status.podIP, random);
    if (roll < 44) return kube.patch(existing, { status: this.#health() });
    if (roll < 55) return kube.patch(existing, { metadata: { labels: this.#labels() } });
    if (roll < 63) return kube.patch(existing, { metadata: { annotations: this.#networkStatus() } });
    if (roll < 68) return kube.patch(existing, { status: addresses(await this.#podIp(name)) });
    if (roll < 76) return kube.delete(existing, 3600);
    await kube.delete(existing);
    return roll < 90 && kube.create(await this.#newPod(name));
  }

  #ip(network: number) {
    const serial = ++this.#serial;
    return `10.${network}.${(serial >> 8) & 255}.${serial & 255}`;
  }

  /** Each pod has a server, which moves with it to a new address. */
  async #podIp(name: string) {
    const [{ hosts }, ip] = [this.#outside, this.#ip(this.#podNetwork)];
    hosts.down(this.#podIps.get(name) ?? ip);
    this.#podIps.set(name, ip);
    await hosts.up(ip);
    if (this.#random.percent(15)) hosts.primaries.add(ip);
    return ip;
  }

  #labels() {
    return {
      app: this.#random.pick(['web', 'web', 'api', 'db']),
      canary: this.#random.pick(['', null, null]),
    };
  }

  #networkStatus() {
    const status = JSON.stringify([
      { name: NETWORK.name, ips: [this.#ip(this.#random.pick([50, 50, 50, 51]))] },
    ]);
    return { [NETWORK_STATUS]: this.#random.percent(90) ? status : 'nonsense' };
  }

  #health() {
    const containerStatuses = ['app', 'sidecar'].map((name) => ({
      ...{ name, image: name, imageID: name, restartCount: 0 },
      ready: this.#random.percent(85),
    }));
    return { containerStatuses, ...readiness(containerStatuses.every(({ ready }) => ready)) };
  }

  async #newPod(name: string) {
    const ports = [{ name: 'http', containerPort: this.#random.pick([8080, 8080, 8081]) }];
    return pod(this.#namespace, name, {
      labels: Object.fromEntries(Object.entries(this.#labels()).filter(([, value]) => value !== null)),
      metadata: { annotations: this.#networkStatus() },
      ips: [await this.#podIp(name)],
      spec: {
        containers: [
          { name: 'app', image: 'app', ports },
          { name: 'sidecar', image: 'sidecar' },
        ],
      },
      status: this.#health(),
    });
  }

  async #changeLease(name: string) {
    const [kube, random] = [this.#kube, this.#random];
    const existing = await kube.get('Lease', this.#namespace, name);
    if (existing && random.percent(10)) return kube.delete(existing);
    const spec = {
      holderIdentity: random.percent(90) ? `pod-${random.below(PODS)}_id` : '',
      leaseDurationSeconds: random.pick([1, 86_400, 86_400, 86_400]),
      renewTime: new Date().toISOString().replace('Z', '000Z'),
    };
    if (existing) return kube.patch(existing, { spec });
    return kube.create({ kind: 'Lease', metadata: { namespace: this.#namespace, name }, spec });
  }

  async #changeService(name: string): Promise<unknown> {
    const [kube, random, namespace] = [this.#kube, this.#random, this.#namespace];
    const existing = await kube.get('Service', namespace, name);
    const metadata = { annotations: this.#annotations(name) };
    if (!existing) {
      const annotations = Object.fromEntries(
        Object.entries(metadata.annotations).filter(([, value]) => value),
      );
      const spec = { ports: [{ name: 'http', port: 80, targetPort: 8080 }] };
      return kube.create(service(namespace, name, { ours: {}, metadata: { annotations }, spec }));
    }
    const roll = random.below(100);
    if (roll < 40) return kube.patch(existing, { metadata, spec: { selector: null } });
    if (roll < 58)
      return kube.patch(existing, {
        spec: { ports: [{ name: 'http', port: 80, targetPort: random.pick(['http', 8080]) }] },
      });
    if (roll < 66) return kube.delete(existing);
    if (roll < 74) return this.#meddleWithEndpoints(name);
    if (name.startsWith('active')) return undefined;
    const selector = roll < 94 ? { app: random.pick(['web', 'api']) } : null;
    return kube.patch(existing, { metadata: { annotations: null }, spec: { selector } });
  }

  #annotations(name: string) {
    const random = this.#random;
    const sometimes = (percent: number, ...choices: string[]) =>
      random.percent(percent) ? random.pick(choices) : null;
    const isActive = name.startsWith('active');
    const { port } = this.#outside.hosts;
    const nodes = sometimes(25, 'pool=a', 'pool');
    const addresses = sometimes(
      35,
      `${random.pick(HOST_IPS)},${random.pick(NAMES)}`,
      String(NAMES),
      String(HOST_IPS.slice(2)),
    );
    const selector = sometimes(nodes || addresses ? 30 : 100, ...SELECTORS);
    const standbysOf = sometimes(20, 'active-0', 'active-1', 'active-2', 'svc-0');
    const byRole = `http:${port}/primary`;
    const values: Json = {
      selector,
      nodes,
      addresses,
      probe: sometimes(nodes || addresses ? 60 : 0, `tcp:${port}`, `http:${port}/healthz`),
      active: sometimes(isActive ? 100 : 25, ...ACTIVE, byRole, byRole, byRole),
      'pod-probe': sometimes(selector && !standbysOf ? 25 : 0, `http:${port}/healthz`),
      'probe-options': sometimes(30, 'period=400ms', 'failures=2'),
      'ready-containers': sometimes(30, 'app'),
      network: sometimes(25, NETWORK.name),
      fallback: sometimes(isActive ? 0 : 40, ...FALLBACKS),
      'fail-open': sometimes(35, 'true'),
      'standbys-of': standbysOf,
    };
    return Object.fromEntries(
      Object.entries(values).map(([key, value]) => [
        `endpointer.dev/${key}`,
        random.percent(2) && !(isActive && key === 'fallback') ? TYPOS[key] : value,
      ]),
    );
  }

  /** Replaces it by hand, or deletes what was put there. */
  async #meddleWithEndpoints(name: string) {
    const existing = await this.#kube.get('Endpoints', this.#namespace, name);
    if (existing && !existing.metadata.labels) return this.#kube.delete(existing);
    const subsets = [{ addresses: [{ ip: HAND_WRITTEN_IP }], ports: [{ name: 'http', port: 80 }] }];
    return this.#kube.call('PUT', pathOf('Endpoints', this.#namespace, name), {
      metadata: { name },
      subsets,
    });
  }
}
