import type { Json } from '../../hack/lab/client.ts';
import { ApiError, ConnectionError } from '../../src/kube/errors.ts';
import { metaOf } from '../../src/model/fields.ts';
import { sleep } from '../../src/runtime/clock.ts';
import { FakeClock } from './fake-clock.ts';

export const refusal = (code: number, more: Json = {}) =>
  new ApiError({ code, message: `refused with ${code}`, ...more });

/** An API server in memory and on the fake clock. Its versions are too long for a number to tell apart. */
export class FakeApi {
  readonly clock = new FakeClock();
  /** As `verb Kind`. */
  readonly calls: string[] = [];
  /** As `level message`. */
  readonly logs: string[] = [];
  readonly log = Object.fromEntries(
    ['error', 'warn', 'info']
      .map((level) => [level, (message) => void this.logs.push(`${level} ${message}`)])
      .concat([['debug', () => undefined]]),
  );
  readonly connection: Json = { api: this, clock: this.clock, log: this.log };
  /** Runs before each call, and gets the scope of a list or watch. It may throw, or take time. */
  fault: (call: string, scope: Json) => unknown = () => undefined;
  /** Runs between the moment that a list shows and its arrival. It may take time. */
  transfer: ((kind: string, scope: Json) => unknown) | undefined;
  /** Watches deliver nothing new while it is set. */
  lagging = false;
  version = 10n ** 20n - 3n;
  #history: { type: string; object: Json }[] = [];
  readonly #watches = new Set<{ title: string; deliver: () => void; end: (error: Error) => void }>();

  objects(kind: string): Json[] {
    const latest = new Map(
      this.#history
        .filter(({ object }) => object.kind === kind)
        .map((event) => [event.object.metadata.name, event]),
    );
    return [...latest.values()].filter(({ type }) => type !== 'DELETED').map(({ object }) => object);
  }

  /** A change by someone else. */
  put(object: Json, type = this.#find(object, object.metadata.name) ? 'MODIFIED' : 'ADDED') {
    const metadata = { ...object.metadata, resourceVersion: String(++this.version) };
    metadata.uid ??= `uid-${metadata.name}`;
    const stored = { ...object, metadata };
    this.#history.push({ type, object: stored });
    this.deliver();
    return stored;
  }

  remove(object: Json) {
    this.put(object, 'DELETED');
  }

  /** As a restore of etcd does. */
  rewind(changes: number) {
    this.#history = this.#history.slice(0, -changes);
    this.version -= BigInt(changes);
  }

  deliver() {
    for (const watch of this.#watches) watch.deliver();
  }

  breakWatches(error: Error = new ConnectionError('reset')) {
    for (const watch of this.#watches) watch.end(error);
  }

  get openWatches() {
    return this.#watches.size;
  }

  /** As `Kind`, then the namespace, and `labelled` if it has a label selector. */
  get watched() {
    return [...this.#watches].map(({ title }) => title).sort();
  }

  async list(resource, scope, onObject) {
    await this.#call('list', resource, scope);
    const [objects, version] = [this.objects(resource.kind), String(this.version)];
    await this.transfer?.(resource.kind, scope);
    for (const object of objects) if (isIn(scope, object)) onObject(resource.project(object));
    return version;
  }

  async peek(resource, scope) {
    await this.#call('peek', resource, scope);
    const object = this.objects(resource.kind).find((one) => isIn(scope, one));
    return { head: String(this.version), object: object && resource.project(object) };
  }

  async watch(resource, scope, { resourceVersion, seconds, signal, onOpen, onEvent }) {
    await this.#call('watch', resource, scope);
    const ended = new AbortController();
    let position = BigInt(resourceVersion);
    const deliver = () => {
      for (const { type, object } of this.lagging ? [] : this.#history) {
        const version = BigInt(object.metadata.resourceVersion);
        if (version <= position || object.kind !== resource.kind || !isIn(scope, object)) continue;
        position = version;
        onEvent({ type, meta: metaOf(object), read: () => resource.project(object) });
      }
    };
    const title = [resource.kind, scope.namespace, scope.labelSelector && 'labelled']
      .filter(Boolean)
      .join(' ');
    const watch = { title, deliver, end: (error) => (this.#watches.delete(watch), ended.abort(error)) };
    const cancel = () => watch.end(new ConnectionError('cancelled'));
    this.#watches.add(watch);
    if (signal.aborted) cancel();
    signal.addEventListener('abort', cancel);
    onOpen();
    deliver();
    await sleep(this.clock, seconds * 1000, ended.signal);
    this.#watches.delete(watch);
    ended.signal.throwIfAborted();
  }

  async get(resource, { name }) {
    await this.#call('get', resource);
    const object = this.#find(resource, name);
    return object && resource.project(object);
  }

  async create(resource, object, options?) {
    await this.#call('create', resource, options);
    if (this.#find(resource, object.metadata.name)) throw refusal(409);
    return resource.project(this.put(object));
  }

  async update(resource, object, options?) {
    await this.#call('update', resource, options);
    const stored = this.#find(resource, object.metadata.name);
    if (stored?.metadata.resourceVersion !== object.metadata.resourceVersion)
      throw stored ? refusal(409) : refusal(404, { reason: 'NotFound', details: object.metadata });
    return resource.project(this.put(object));
  }

  async patch(resource, { name }, patch) {
    await this.#call('patch', resource);
    return resource.project(this.put({ ...this.#find(resource, name), ...patch }));
  }

  async delete(resource, { name }, options?) {
    await this.#call('delete', resource, options);
    const stored = this.#find(resource, name);
    if (stored) this.remove(stored);
  }

  #find({ kind }, name: string) {
    return this.objects(kind).find(({ metadata }) => metadata.name === name);
  }

  async #call(verb: string, { kind }, options?) {
    options?.beforeSend?.();
    this.calls.push(`${verb} ${kind}`);
    await this.fault(`${verb} ${kind}`, options);
  }
}

const isIn = ({ namespace, fieldSelector, labelSelector }: Json, { metadata }: Json) =>
  (!labelSelector ||
    Object.entries(metadata.labels ?? {}).some((pair) => pair.join('=') === labelSelector)) &&
  (!namespace || namespace === metadata.namespace) &&
  (!fieldSelector || fieldSelector === `metadata.name=${metadata.name}`);

/** A fault that refuses these calls. */
export const refusing = (calls: RegExp, error: Error) => (call: string) => {
  if (calls.test(call)) throw error;
};
