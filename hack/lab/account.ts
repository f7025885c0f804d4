import { randomUUID } from 'node:crypto';
import type { Client } from './client.ts';

export const READ = 'get,list,watch pods,services,endpoints,endpointslices';
export const WRITE = 'create,update,patch,delete endpoints,endpointslices,events,services/finalizers';
export const READ_LEASES = 'get,list,watch leases';

/** A service account whose rights can be granted and taken away. */
export class Account {
  readonly name = `account-${randomUUID().slice(0, 8)}`;
  token!: string;
  readonly #kube: Client;

  private constructor(kube: Client) {
    this.#kube = kube;
  }

  /** It may watch Nodes, and elect a leader in `electionNamespace`. */
  static async create(kube: Client, electionNamespace: string) {
    const account = new Account(kube);
    const { name } = account;
    await kube.create({ kind: 'ServiceAccount', metadata: { namespace: 'default', name } });
    const { status } = await kube.call('POST', `/api/v1/namespaces/default/serviceaccounts/${name}/token`, {
      spec: { expirationSeconds: 86_400 },
    });
    account.token = status.token;
    await account.grant(undefined, 'list,watch nodes');
    await account.grant(electionNamespace, 'create leases');
    await account.grant(electionNamespace, 'get,list,watch,update leases endpointer');
    return account;
  }

  /** A right is `VERBS RESOURCES [NAMES]`. Without a namespace it holds in all. Returns what takes it away. */
  async grant(namespace: string | undefined, right: string) {
    const [verbs, resources, resourceNames] = right.split(' ').map((list) => list.split(','));
    const kind = namespace ? 'Role' : 'ClusterRole';
    const metadata = { namespace, name: `right-${randomUUID().slice(0, 8)}` };
    const role = await this.#kube.create({
      kind,
      metadata,
      rules: [{ apiGroups: ['*'], verbs, resources, resourceNames }],
    });
    const binding = await this.#kube.create({
      kind: `${kind}Binding`,
      metadata,
      roleRef: { kind, name: metadata.name },
      subjects: [{ kind: 'ServiceAccount', namespace: 'default', name: this.name }],
    });
    return async () => {
      await this.#kube.delete(binding);
      await this.#kube.delete(role);
    };
  }
}
