// The Secrets that `probe-options` names. Each is read by its name alone, which is all that RBAC has to grant.
import type { Connection } from '../kube/connection.ts';
import { isRefusal } from '../kube/errors.ts';
import type { Resource } from '../kube/resource.ts';
import { keyOf, type Named } from '../model/objects.ts';
import type { SecretKey } from '../model/polling.ts';

/** A Secret's values in base64, or why it has none. No error's text is kept, because it might quote the reply. */
type Content = ReadonlyMap<string, string> | string;

const SECRETS: Resource<Content> = {
  apiVersion: 'v1',
  kind: 'Secret',
  plural: 'secrets',
  project: (secret) => new Map(Object.entries((secret as { data?: Record<string, string> }).data ?? {})),
};

const REFRESH_MS = 30_000;
/** A Secret and its Service are often applied together, and the Service may come first. */
const RETRY_MS = 2_000;

interface Entry {
  content: Promise<Content>;
  staleAt: number;
}

/** Only the Secrets that the operator has allowed ever get here, and that bounds the cache. */
export class Secrets {
  readonly #connection: Connection;
  readonly #ended: AbortSignal;
  readonly #entries = new Map<string, Entry>();

  constructor(connection: Connection, ended: AbortSignal) {
    this.#connection = connection;
    this.#ended = ended;
  }

  /** Only the first call for a Secret waits for the API server. Later ones get the last copy, and refresh it for the next. */
  async read(
    namespace: string,
    { secret: name, key }: SecretKey,
  ): Promise<{ value: string } | { problem: string }> {
    const id = { namespace, name };
    let entry = this.#entries.get(keyOf(id));
    if (!entry) {
      entry = { content: Promise.resolve('cannot be read'), staleAt: 0 };
      this.#entries.set(keyOf(id), entry);
      entry.content = this.#refresh(id, entry);
    } else if (this.#connection.clock.now() >= entry.staleAt) void this.#refresh(id, entry);

    const content = await entry.content;
    if (typeof content === 'string') return { problem: `Secret ${name} ${content}` };
    const value = content.get(key);
    return value
      ? { value: Buffer.from(value, 'base64').toString() }
      : { problem: `Secret ${name} has no value for ${key}` };
  }

  /** While the API server fails, the last copy stays. It is dropped once the Secret is deleted, or may no longer be read. */
  async #refresh(id: Named, entry: Entry): Promise<Content> {
    const [{ api, clock }, last] = [this.#connection, entry.content];
    entry.staleAt = Infinity;
    const fresh = await api.get(SECRETS, id, { signal: this.#ended }).then(
      (content) => content ?? 'does not exist',
      (error: unknown) => (isRefusal(error) ? 'may not be read by endpointer' : undefined),
    );
    entry.staleAt = clock.now() + (typeof fresh === 'object' ? REFRESH_MS : RETRY_MS);
    return (entry.content = fresh === undefined ? last : Promise.resolve(fresh));
  }
}
