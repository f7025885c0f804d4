import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, inject, type TestContext } from 'vitest';
import type { Json } from '../../hack/lab/client.ts';
import type { ControlPlane } from '../../hack/lab/control-plane.ts';
import { Controller } from '../../hack/lab/endpointer.ts';
import { FaultProxy } from '../../hack/lab/fault-proxy.ts';
import * as objects from '../../hack/lab/objects.ts';
import { publishedObjects } from '../../hack/lab/oracle.ts';
import { PlaneAccess } from '../../hack/lab/plane-access.ts';
import { eventually } from '../../hack/lab/process.ts';
import { cli } from './cli.ts';
import { expectSameFromDump } from './dump.ts';
import { startPlane } from './start-plane.ts';

/**
 * A control plane that other test files use at the same time: a plain one, or one on which stock runs. A test there
 * may change only its own namespaces, and cluster-wide objects that are named after them.
 */
export function useLab(name: 'plain' | 'with-stock' = 'plain') {
  const lab = new Lab<PlaneAccess>();
  beforeAll(() => void (lab.plane = new PlaneAccess(inject('planes')[name]).connect()));
  afterAll(() => lab.plane.kube.close());
  return lab;
}

/** A control plane for tests that watch, change or restart the whole cluster. */
export function useOwnLab() {
  const lab = new Lab<ControlPlane>();
  beforeAll(async () => void (lab.plane = await startPlane()));
  afterAll(() => lab.plane.stop());
  return lab;
}

class Lab<Plane extends PlaneAccess> {
  plane!: Plane;

  /** A namespace of the test's own, and a fault proxy for its controllers. */
  async sandbox({ onTestFinished }: Pick<TestContext, 'onTestFinished'>) {
    const namespace = `test-${randomUUID().slice(0, 8)}`;
    await this.plane.kube.create(objects.namespace(namespace));
    const sandbox = new Sandbox(this.plane, namespace, await FaultProxy.start(this.plane, namespace));
    onTestFinished(() => sandbox.close());
    return sandbox;
  }
}

export class Sandbox {
  readonly plane: PlaneAccess;
  readonly namespace: string;
  readonly proxy: FaultProxy;
  readonly #controllers: Controller[] = [];
  #ips = 0;

  constructor(plane: PlaneAccess, namespace: string, proxy: FaultProxy) {
    this.plane = plane;
    this.namespace = namespace;
    this.proxy = proxy;
  }

  get kube() {
    return this.plane.kube;
  }

  launch(args: string[] = [], kubeconfig = this.proxy.kubeconfig) {
    const controller = new Controller(kubeconfig, ['-n', this.namespace, ...args]);
    this.#controllers.push(controller);
    return controller;
  }

  /** A controller in scope `all` and without an election, unless the arguments say otherwise. */
  async start(...args: string[]) {
    const controller = this.launch(['--scope', 'all', '--leader-elect=false', ...args]);
    await controller.idle();
    return controller;
  }

  pod(name: string, options: Json = {}) {
    const serial = ++this.#ips;
    return this.kube.create(
      objects.pod(this.namespace, name, { ips: [`10.1.${serial >> 8}.${serial & 255}`], ...options }),
    );
  }

  service(name = 'web', options?: Json) {
    return this.kube.create(objects.service(this.namespace, name, options));
  }

  /** A Node that is named after this namespace. It counts for no zone, so that other tests' Auto hints stay the same. */
  node(fields: Json = {}) {
    const node = objects.node(this.namespace);
    node.metadata.labels = { 'node-role.kubernetes.io/control-plane': '' };
    return this.kube.create({ ...node, ...fields });
  }

  /** Any other object, in this namespace. */
  create(kind: string, name: string, fields: Json = {}) {
    return this.kube.create({
      kind,
      ...fields,
      metadata: { namespace: this.namespace, name, ...fields.metadata },
    });
  }

  setReady(pod: Json, ready: boolean) {
    return this.kube.patch(pod, { status: objects.readiness(ready) });
  }

  annotate(service: Json, key: string, value: string | null) {
    return this.kube.patch(service, { metadata: { annotations: { [`endpointer.dev/${key}`]: value } } });
  }

  async slices(name = 'web') {
    const slices = await this.kube.list(
      'EndpointSlice',
      this.namespace,
      `kubernetes.io/service-name=${name}`,
    );
    return slices.filter(({ metadata }) => !metadata.deletionTimestamp);
  }

  endpoints(name = 'web') {
    return this.kube.get('Endpoints', this.namespace, name);
  }

  /** The names of pods and Nodes, or else IPs, sorted; `!name` when not ready. Undefined when there is no object. */
  async published(name = 'web') {
    const [slices, endpoints] = [await this.slices(name), await this.endpoints(name)];
    const names = (list: Json[] | undefined, mark: (entry: Json) => string) =>
      (list ?? []).map((entry) => mark(entry) + (entry.targetRef?.name ?? entry.ip ?? entry.addresses[0]));
    const inSlices = slices.flatMap((slice) =>
      names(slice.endpoints, ({ conditions }) => (conditions.ready ? '' : '!')),
    );
    const inEndpoints = (endpoints?.subsets ?? []).flatMap((subset: Json) => [
      ...names(subset.addresses, () => ''),
      ...names(subset.notReadyAddresses, () => '!'),
    ]);
    return {
      slices: slices.length > 0 ? inSlices.sort() : undefined,
      endpoints: endpoints && inEndpoints.sort(),
    };
  }

  /** Waits until both kinds list exactly these pods, each once. */
  async publishes(pods: string[] | undefined, name = 'web', timeoutMs?: number) {
    const sorted = pods?.toSorted();
    await eventually(
      async () => expect(await this.published(name)).toEqual({ slices: sorted, endpoints: sorted }),
      timeoutMs,
    );
  }

  async versions() {
    return (await publishedObjects(this.kube, this.namespace)).map(
      ({ metadata }) => `${metadata.name}@${metadata.resourceVersion}`,
    );
  }

  /** endpointer's own. Now and then the API server warns about a new Service's cluster IP too. */
  async events() {
    const events = await this.kube.list('Event', this.namespace);
    return events.filter(({ reportingComponent }) => reportingComponent === 'endpointer');
  }

  /** Waits for a Warning Event, and returns its message. */
  async warned(reason: string): Promise<string> {
    return eventually(async () => {
      const event = (await this.events()).find((one) => one.reason === reason);
      expect(event?.type, `an Event ${reason}`).toBe('Warning');
      return event.message;
    });
  }

  /** A service account with these rights in the whole cluster, such as `get,list pods,services`. */
  async account(...rights: string[]) {
    const name = `account-${randomUUID().slice(0, 8)}`;
    const rules = rights
      .map((right) => right.split(' '))
      .map(([verbs, kinds]) => ({ apiGroups: ['*'], verbs: verbs.split(','), resources: kinds.split(',') }));
    await this.create('ServiceAccount', name);
    await this.kube.create({ kind: 'ClusterRole', metadata: { name }, rules });
    const subjects = [{ kind: 'ServiceAccount', namespace: this.namespace, name }];
    await this.kube.create({
      kind: 'ClusterRoleBinding',
      metadata: { name },
      roleRef: { kind: 'ClusterRole', name },
      subjects,
    });
    return this.kubeconfigOf(name);
  }

  async tokenOf(account: string): Promise<string> {
    return (
      await this.kube.call(
        'POST',
        `/api/v1/namespaces/${this.namespace}/serviceaccounts/${account}/token`,
        {},
      )
    ).status.token;
  }

  async kubeconfigOf(account: string) {
    return this.plane.writeKubeconfig({
      user: { token: await this.tokenOf(account) },
      namespace: this.namespace,
    });
  }

  async cli(args: string[], { kubeconfig = this.proxy.kubeconfig, input = '' } = {}) {
    const result = await cli(args, { env: { KUBECONFIG: kubeconfig }, input });
    const readsOnlyObjects =
      args[0] === 'explain' && !args.some((word) => /^(?:-f|-k|-n|--connect|--as.*)$/.test(word));
    if (readsOnlyObjects && result.code !== 2 && kubeconfig === this.proxy.kubeconfig)
      await expectSameFromDump(this, args, result);
    return result;
  }

  async close() {
    const died = this.#controllers.filter(({ stderr }) => /internal error|^\s+at /m.test(stderr));
    await Promise.all(this.#controllers.map((controller) => controller.stop()));
    this.proxy.close();
    expect(died.map(({ stderr }) => stderr)).toEqual([]);
  }
}
