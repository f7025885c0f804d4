import type { Json } from '../../hack/lab/client.ts';
import * as objects from '../../hack/lab/objects.ts';
import { answerId } from '../../src/cluster/view/answer.ts';
import { Cluster } from '../../src/cluster/view/cluster.ts';
import { projectNode, projectPod, projectService } from '../../src/model/project.ts';
import { identityOf } from '../../src/model/published.ts';
import { assess, queriesOf } from '../../src/plan/assess.ts';
import { pendingWrites } from '../../src/plan/desired.ts';
import type { Settings } from '../../src/plan/settings.ts';
import type { Write } from '../../src/plan/write.ts';

export const WEB = { namespace: 'ns', name: 'web' };
export const NOTHING_ALLOWED = {
  allowedNetworks: new Map(),
  allowedNodes: [],
  allowedAddresses: new Map(),
  allowedSecrets: [],
};

const ANSWER_STORES = { names: 'resolutions', probes: 'probeResults', roles: 'roleResults' } as const;

/** The planner's inputs for one Service, and its plans carried out on them. */
export class Scene {
  readonly cluster = new Cluster();
  readonly settings: Settings;
  #serial = 0;

  constructor(settings: Partial<Settings> = {}) {
    const defaults = {
      maintainsEndpoints: true,
      maintainsSlices: true,
      maxEndpointsPerSlice: 100,
      stockLabelsEndpoints: true,
    };
    this.settings = { scope: 'all', ...NOTHING_ALLOWED, ...defaults, ...settings };
    this.cluster.polls = true;
    this.node('node-a', 'a');
  }

  node(name: string, zone?: string, cpu?: string, status?: Json) {
    const node = objects.node(name, zone, cpu);
    this.cluster.stores.nodes.put(projectNode({ ...node, status: { ...node.status, ...status } }));
    return this;
  }

  host(name: string, ips: string[], options?: Json) {
    const node = objects.hostNode(name, ips, options);
    this.cluster.stores.nodes.put(
      projectNode({ ...node, metadata: { uid: `uid-${name}`, ...node.metadata } }),
    );
    return this;
  }

  /** Answers the queries that begin so, as a leader would. Undefined forgets the answers. */
  answer(kind: 'names' | 'probes' | 'roles', start: string, value: Json) {
    const store: Json = this.cluster.stores[ANSWER_STORES[kind]];
    for (const { id } of queriesOf(this.assess())![kind].filter(({ id }) => id.startsWith(start))) {
      if (value) store.put({ ...answerId(WEB, id), service: WEB, value });
      else store.delete(answerId(WEB, id));
    }
    return this;
  }

  service(options: Json = {}, name = 'web') {
    const metadata = { uid: 'service-1', ...options.metadata };
    this.cluster.stores.services.put(projectService(objects.service('ns', name, { ...options, metadata })));
    return this;
  }

  /** A pod that exists already keeps its address, unless one is given. */
  pod(name: string, options: Json = {}) {
    const serial = ++this.#serial;
    const ips = [this.cluster.pod({ namespace: 'ns', name })?.ipv4 || `10.0.${serial >> 8}.${serial & 255}`];
    const metadata = { uid: `uid-${name}`, ...options.metadata };
    this.cluster.stores.pods.put(projectPod(objects.pod('ns', name, { ips, ...options, metadata })));
    return this;
  }

  lease(state: Json) {
    this.cluster.stores.leases.put({ namespace: 'ns', name: 'lock', ...state });
    return this;
  }

  remove(name: string) {
    this.cluster.stores.pods.delete({ namespace: 'ns', name });
    return this;
  }

  assess(name = WEB.name) {
    return assess({ ...WEB, name }, this.cluster, this.settings);
  }

  get warnings() {
    return this.assess().warnings.map(({ reason, message }) => `${reason}: ${message}`);
  }

  writes(name?: string) {
    return pendingWrites(this.assess(name));
  }

  apply({ verb, object }: Write) {
    const store: Json =
      object.kind === 'Endpoints' ? this.cluster.stores.endpoints : this.cluster.stores.slices;
    store[verb === 'delete' ? 'delete' : 'put'](object);
  }

  /** One round of writes, as `verb Kind`. */
  sync(name?: string) {
    const writes = this.writes(name);
    for (const write of writes) this.apply(write);
    return writes.map(({ verb, object }) => `${verb} ${object.kind}`);
  }

  settle(name?: string) {
    for (let round = 0; this.sync(name).length > 0; round++)
      if (round > 2) throw new Error('the plans never come to rest');
    return this;
  }

  get slices() {
    return this.cluster.stores.slices.list();
  }

  get endpoints() {
    return this.slices.flatMap((slice) => slice.endpoints);
  }

  get subsets() {
    return this.cluster.endpoints(WEB)?.subsets ?? [];
  }

  /** The slices' backends once settled: `~name` when only serving, and `!name` when not even that. */
  published() {
    return this.settle()
      .endpoints.map(
        (endpoint) => (endpoint.ready ? '' : endpoint.serving ? '~' : '!') + identityOf(endpoint),
      )
      .sort();
  }
}
