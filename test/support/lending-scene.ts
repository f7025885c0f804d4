import * as objects from '../../hack/lab/objects.ts';
import { fromKey } from '../../src/model/objects.ts';
import { projectPod, projectService } from '../../src/model/project.ts';
import { identityOf, projectSlice, toWire } from '../../src/model/published.ts';
import { assess } from '../../src/plan/assess.ts';
import { pendingWrites } from '../../src/plan/desired.ts';
import { ranges } from './host-scene.ts';
import { Scene } from './scene.ts';

const idOf = (key) => fromKey(key.includes('/') ? key : `ns/${key}`);

/** Several Services, each named NAME or NAMESPACE/NAME. Stock's part is played by a planner that sees no annotation. */
export class LendingScene extends Scene {
  #pods = 0;

  constructor(settings = {}) {
    super({ scope: 'annotated', allowedAddresses: ranges('*', '10.9.0.0/16'), ...settings });
  }

  /** `app` becomes its spec.selector. */
  define(key, { app = undefined, spec = {}, ...ours } = {}) {
    const { namespace, name } = idOf(key);
    const ports = [{ name: 'http', port: 80, targetPort: 8080 }];
    const options = {
      ours: { selector: null, ...ours },
      metadata: { uid: `uid-${namespace}-${name}` },
      spec: { selector: app && { app }, ports, ipFamilies: ['IPv4'], ...spec },
    };
    this.cluster.stores.services.put(projectService(objects.service(namespace, name, options)));
    return this;
  }

  /** Pod `web-1` has the label `app=web`. */
  run(key, options = {}) {
    const { namespace, name } = idOf(key);
    const ips = [this.cluster.pod({ namespace, name })?.ipv4 ?? `10.0.0.${++this.#pods}`];
    const metadata = { uid: `uid-${namespace}-${name}`, ...options.metadata };
    const pod = objects.pod(namespace, name, {
      ips,
      labels: { app: name.split('-')[0] },
      ...options,
      metadata,
    });
    this.cluster.stores.pods.put(projectPod(pod));
    return this;
  }

  writes() {
    return [...this.cluster.serviceKeys()].flatMap((key) =>
      pendingWrites(assess(fromKey(key), this.cluster, this.settings)),
    );
  }

  apply(write) {
    const { object } = write;
    super.apply({
      ...write,
      object: object.kind === 'EndpointSlice' ? projectSlice(toWire(object)) : object,
    });
  }

  /** Does what stock would do now, unless we are in its place. */
  stock() {
    const { services } = this.cluster.stores;
    for (const service of this.settings.scope === 'annotated'
      ? services.list().filter(({ selector }) => selector)
      : []) {
      const view = {
        ...this.#boundView(),
        service: () => ({ ...service, annotations: new Map() }),
        slicesOf: (id) => this.cluster.slicesOf(id).filter((slice) => !isOurs(slice)),
      };
      for (const write of pendingWrites(assess(service, view, { ...this.settings, scope: 'all' })))
        this.apply(write);
    }
    return this;
  }

  /** Runs both controllers until they rest. */
  rest() {
    for (let round = 0; this.stock().sync().length > 0; round++)
      if (round > 20) throw new Error('the plans never come to rest');
    return this;
  }

  /** What the Service's slices list now: `+` marks those in our own slices beside a selector, and `!` the unready. */
  listed(key = 'web') {
    const hasSelector = this.cluster.service(idOf(key))?.selector;
    return this.cluster
      .slicesOf(idOf(key))
      .flatMap((slice) =>
        slice.endpoints.map(
          (one) =>
            (hasSelector && isOurs(slice) ? '+' : '') +
            (one.ready ? '' : one.serving ? '~' : '!') +
            identityOf(one),
        ),
      )
      .sort()
      .join(' ');
  }

  at(key = 'web') {
    return this.rest().listed(key);
  }

  #boundView() {
    const { cluster } = this;
    const methods = ['endpoints', 'slice', 'pod', 'podsMatching', 'node', 'zoneCapacity'];
    return {
      knowsNodes: true,
      ...Object.fromEntries(methods.map((name) => [name, cluster[name].bind(cluster)])),
    };
  }
}

const isOurs = ({ labels }) => labels.get('endpointslice.kubernetes.io/managed-by') === 'endpointer.dev';
