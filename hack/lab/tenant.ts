import { type Account, READ, READ_LEASES, WRITE } from './account.ts';
import { type Json, pathOf } from './client.ts';
import type { ControlPlane } from './control-plane.ts';
import { fullQuota, namespace } from './objects.ts';
import { publishedObjects } from './oracle.ts';
import { eventually } from './process.ts';
import type { Random } from './random.ts';
import { addLabel, installWebhook, type Reaction } from './webhook.ts';

const FINALIZER = 'example.test/hold';
const CONTENT = ['Service', 'Pod', 'Lease', 'EndpointSlice', 'Endpoints', 'Event', 'RoleBinding', 'Role'];

/** A namespace, and the ways in which it can make trouble for the controller. Each returns what ends it. */
export class Tenant {
  readonly name: string;
  readonly #plane: ControlPlane;
  readonly #account: Account;
  readonly #revokers = new Map<string, () => Promise<void>>();

  constructor(plane: ControlPlane, account: Account, name: string) {
    this.#plane = plane;
    this.#account = account;
    this.name = name;
  }

  async create() {
    await this.#plane.kube.create(namespace(this.name));
    // Admission may still know the name as that of a terminating namespace.
    for (const right of [READ, WRITE, READ_LEASES]) await eventually(() => this.#grant(right));
  }

  async revoke(right: string) {
    await this.#revokers.get(right)!();
    return () => this.#grant(right);
  }

  /** It lets other writers be. */
  webhook(reaction: (request: Json) => Reaction) {
    const react = (request: Json) =>
      request.userInfo.username.endsWith(this.#account.name) ? reaction(request) : [];
    return installWebhook(this.#plane, this.name, react, { timeoutSeconds: 10 });
  }

  labellingWebhook() {
    let writes = 0;
    return this.webhook(({ object }) => (object.metadata.labels ? addLabel(String(++writes)) : []));
  }

  async quota() {
    const quota = await this.#plane.kube.create(fullQuota(this.name));
    return () => this.#plane.kube.delete(quota);
  }

  /** Holds every published object, and deletes some of the slices. */
  async finalizers(random: Random) {
    const { kube } = this.#plane;
    const setOnAll = async (
      finalizers: string[] | null,
      then: (object: Json) => unknown = () => undefined,
    ) => {
      for (const object of await publishedObjects(kube, this.name)) {
        await kube.patch(object, { metadata: { finalizers } }).then(then, (error) => {
          if (error.code !== 404 && error.code !== 422) throw error;
        });
      }
    };
    // Stock makes no new slice while one of its own waits for a finalizer. That leaves a gap which is none of endpointer's doing.
    const mayDelete = ({ kind, metadata }: Json) =>
      kind === 'EndpointSlice' && metadata.generateName !== 'swing-';
    await setOnAll([FINALIZER], (object) => mayDelete(object) && random.percent(30) && kube.delete(object));
    return () => setOnAll(null);
  }

  /** The end does the namespace controller's work, and then makes the namespace anew. */
  async terminate() {
    const { kube } = this.#plane;
    await kube.delete(namespace(this.name));
    return async () => {
      for (const kind of CONTENT)
        await kube.call('DELETE', `${pathOf(kind, this.name)}?gracePeriodSeconds=0`);
      const terminating = await kube.get('Namespace', undefined, this.name);
      await kube.call('PUT', `${pathOf('Namespace', undefined, this.name)}/finalize`, {
        ...terminating,
        spec: {},
      });
      await eventually(async () => !(await kube.get('Namespace', undefined, this.name)));
      await this.create();
    };
  }

  async #grant(right: string) {
    this.#revokers.set(right, await this.#account.grant(this.name, right));
  }
}
