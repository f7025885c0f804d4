import { kubernetesMinor } from '../programs.ts';
import type { Client, Json } from './client.ts';
import { addresses, node, pod, readiness, service } from './objects.ts';
import { range } from './process.ts';
import type { Random } from './random.ts';

const NODES = [
  ['node-a', 'a', '8'],
  ['node-b', 'b', '4'],
  ['node-c', 'c', '4000m'],
];
/** It comes and goes, and changes its zone. */
const FICKLE_NODE = 'node-d';
// An older stock is no oracle for what it does not know: the ports of sidecars, and the newer distributions.
const IS_CURRENT = kubernetesMinor() >= 34;
const DISTRIBUTIONS = IS_CURRENT ? ['PreferClose', 'PreferSameZone', 'PreferSameNode'] : ['PreferClose'];
const APPS = ['web', 'api', 'db'];

export async function createNodes(kube: Client) {
  for (const [name, zone, cpu] of NODES) await kube.create(node(name, zone, cpu));
}

/** Seeded random changes to the pods and Services of one namespace, and to a Node. */
export class History {
  readonly #kube: Client;
  readonly #random: Random;
  readonly #namespace: string;
  readonly #pods = new Map<string, Json>();
  readonly #services = new Map<string, Json>();
  #serial = 0;

  constructor(kube: Client, random: Random, namespace: string) {
    this.#kube = kube;
    this.#random = random;
    this.#namespace = namespace;
  }

  async play(changes: number) {
    for (let done = 0; done < changes; done++) {
      const roll = this.#random.below(100);
      if (roll < 78) await this.#changePod(`pod-${this.#random.below(60)}`);
      else if (roll < 97) await this.#changeService(`svc-${this.#random.below(20)}`);
      else await this.#changeNode();
    }
  }

  async #changePod(name: string): Promise<unknown> {
    const [kube, random, existing] = [this.#kube, this.#random, this.#pods.get(name)];
    if (!existing) return this.#pods.set(name, await kube.create(this.#newPod(name)));
    const roll = random.below(100);
    if (roll < 40) return kube.patch(existing, { status: readiness(random.percent(70)) });
    if (roll < 58) return kube.patch(existing, { metadata: { labels: this.#labels() } });
    if (roll < 66) return kube.patch(existing, { status: addresses(...this.#ips()) });
    if (roll < 72) return kube.patch(existing, { status: { phase: random.pick(['Succeeded', 'Failed']) } });
    if (roll < 80) {
      await kube.delete(existing, 3600);
      // A finished pod gets no grace period.
      return (await kube.get('Pod', this.#namespace, name)) || this.#pods.delete(name);
    }
    await kube.delete(existing);
    this.#pods.delete(name);
    return roll < 92 && this.#changePod(name);
  }

  #labels() {
    return { app: this.#random.pick(APPS), tier: this.#random.pick(['front', 'back', null]) };
  }

  #ips() {
    const serial = ++this.#serial;
    // A few repeat, as on the host network.
    const v4 = this.#random.percent(8) ? '10.1.0.1' : `10.2.${(serial >> 8) & 255}.${serial & 255}`;
    const v6 = `fd00:2::${((serial % 0xfffe) + 1).toString(16)}`;
    return this.#random.pick([[v4], [v4], [v4, v6], [v4, v6], [v6, v4], [v6]]);
  }

  #newPod(name: string) {
    const random = this.#random;
    const labels = Object.fromEntries(Object.entries(this.#labels()).filter(([, value]) => value));
    const ports = [
      random.percent(85) && { name: 'http', containerPort: random.pick([8080, 8080, 8081]) },
      random.percent(50) && { name: 'dns', containerPort: 5353, protocol: random.pick(['UDP', 'TCP']) },
    ].filter(Boolean);
    const init = { name: 'init', image: 'init', ports: [{ name: 'admin', containerPort: 9901 }] };
    return pod(this.#namespace, name, {
      labels,
      ports,
      ips: random.percent(92) ? this.#ips() : [],
      ready: random.percent(80),
      node: random.pick([...NODES.map(([nodeName]) => nodeName), FICKLE_NODE]),
      spec: {
        initContainers: random.pick([[], [init], IS_CURRENT ? [{ ...init, restartPolicy: 'Always' }] : []]),
        ...(random.percent(50) && { hostname: name }),
        ...(random.percent(60) && { subdomain: `svc-${random.below(4)}` }),
      },
    });
  }

  async #changeService(name: string): Promise<unknown> {
    const [kube, random, existing] = [this.#kube, this.#random, this.#services.get(name)];
    if (!existing) return this.#services.set(name, await kube.create(this.#newService(name)));
    const roll = random.below(100);
    if (roll < 20) return kube.patch(existing, { spec: { selector: this.#labels() } });
    if (roll < 35) return kube.patch(existing, { spec: { ports: this.#ports() } });
    if (roll < 45) return kube.patch(existing, { spec: { publishNotReadyAddresses: random.percent(50) } });
    if (roll < 55)
      return kube.patch(existing, { metadata: { labels: { team: random.pick(['red', 'blue', null]) } } });
    if (roll < 75) return kube.patch(existing, this.#routing());
    await kube.delete(existing);
    this.#services.delete(name);
    return roll < 92 && this.#changeService(name);
  }

  #ports() {
    const choices = [
      { name: 'http', port: 80, targetPort: 'http', appProtocol: this.#random.pick(['http', undefined]) },
      { name: 'metrics', port: 9090 },
      { name: 'dns', port: 53, targetPort: 'dns', protocol: 'UDP' },
      { name: 'admin', port: 9901, targetPort: 'admin' },
    ];
    const ports = choices.filter(() => this.#random.percent(50));
    return ports.length > 0 ? ports : [{ port: 80, targetPort: 8080 }];
  }

  #routing() {
    const mode = this.#random.pick(['Auto', 'auto', 'Disabled', null, null, null]);
    return {
      metadata: { annotations: { 'service.kubernetes.io/topology-mode': mode } },
      spec: {
        trafficDistribution: this.#random.pick([null, null, ...DISTRIBUTIONS]),
      },
    };
  }

  #newService(name: string) {
    const random = this.#random;
    const headless = random.percent(30);
    const ipFamilies = random.pick([['IPv4'], ['IPv4'], ['IPv6'], ['IPv4', 'IPv6'], ['IPv6', 'IPv4']]);
    const routing = this.#routing();
    return service(this.#namespace, name, {
      metadata: routing.metadata,
      spec: {
        ...routing.spec,
        selector: { app: random.pick(APPS) },
        ports: headless && random.percent(40) ? [] : this.#ports(),
        clusterIP: headless ? 'None' : undefined,
        ipFamilies,
        ipFamilyPolicy: ipFamilies.length > 1 ? 'RequireDualStack' : 'SingleStack',
        publishNotReadyAddresses: random.percent(20),
      },
    });
  }

  async #changeNode() {
    const existing = await this.#kube.get('Node', undefined, FICKLE_NODE);
    const fresh = node(
      FICKLE_NODE,
      this.#random.pick(['a', 'b', 'c']),
      String(this.#random.pick(range(4)) + 1),
    );
    if (!existing) return this.#kube.create(fresh);
    return this.#random.percent(30)
      ? this.#kube.delete(existing)
      : this.#kube.patch(existing, { metadata: fresh.metadata });
  }
}
