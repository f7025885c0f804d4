import type { Client } from './client.ts';
import { DnsServer } from './dns-server.ts';
import { Hosts } from './hosts.ts';
import { hostNode, nodeStatus } from './objects.ts';
import { range } from './process.ts';
import type { Random } from './random.ts';

const ALLOWED_RANGE = '10.60.0.0/24';
export const HOST_IPS = range(5).map((n) => `10.60.0.${n + 1}`);
/** Names resolve to it now and then. It must never be published or dialled. */
export const FORBIDDEN_IP = '10.61.0.1';
export const NAMES = ['one.test', 'two.test'];

const NODE_IPS = range(6).map((n) => `10.62.0.${n + 1}`);

/** The Nodes, hosts and DNS names that annotated histories publish, and seeded random changes to them. */
export class Outside {
  hosts!: Hosts;
  dns!: DnsServer;
  readonly #kube: Client;
  #podNetworks = 30;

  private constructor(kube: Client) {
    this.#kube = kube;
  }

  static async start(kube: Client) {
    const outside = new Outside(kube);
    [outside.hosts, outside.dns] = [await Hosts.start(), await DnsServer.start()];
    for (const ip of [...HOST_IPS, ...NODE_IPS, FORBIDDEN_IP]) await outside.hosts.up(ip);
    return outside;
  }

  /** For the controller. */
  get args() {
    return [
      ...['--allow-nodes', '*', '--allow-addresses', `*=${ALLOWED_RANGE}`],
      ...['--dns-server', this.dns.address, '--probe-period', '300ms'],
    ];
  }

  async change(random: Random) {
    const roll = random.below(100);
    if (roll < 35) return this.#changeNode(random.below(3), random);
    if (roll < 60) return this.#changeName(random.pick(NAMES), random);
    return this.changeServer(random.pick([...HOST_IPS, ...NODE_IPS]), random);
  }

  /** The second byte of the addresses for one namespace's pods. */
  newPodNetwork() {
    return ++this.#podNetworks;
  }

  changeServer(ip: string, random: Random) {
    this.hosts.primaries[random.percent(30) ? 'add' : 'delete'](ip);
    return random.percent(25) ? this.hosts.down(ip) : this.hosts.up(ip, random.pick([200, 200, 200, 503]));
  }

  close() {
    this.hosts.close();
    this.dns.close();
  }

  #changeName(name: string, random: Random) {
    const roll = random.below(100);
    if (roll < 15) this.dns.zone.delete(name);
    else if (roll < 25) this.dns.zone.set(name, 'servfail');
    else this.dns.zone.set(name, [random.pick(HOST_IPS), random.pick([...HOST_IPS, FORBIDDEN_IP])]);
  }

  async #changeNode(index: number, random: Random) {
    const [kube, name] = [this.#kube, `host-${index}`];
    const ips = [NODE_IPS[2 * index + random.below(2)]];
    const existing = await kube.get('Node', undefined, name);
    if (!existing) return kube.create(hostNode(name, ips));
    const roll = random.below(100);
    if (roll < 60) return kube.patch(existing, { status: nodeStatus(ips, random.percent(75)) });
    if (roll < 85) return kube.patch(existing, { metadata: { labels: { pool: random.pick(['a', 'b']) } } });
    return kube.delete(existing);
  }
}
