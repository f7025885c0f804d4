import { indexBy, type KeyedIndex } from '../../indexes/keyed-index.ts';
import type { Store } from '../../indexes/store.ts';
import { Annotation } from '../../model/keys.ts';
import { keyOf, type Published, type Service } from '../../model/objects.ts';
import { borrowedIn, directLenders } from '../../plan/borrowing/record.ts';
import { namedBy } from '../../plan/claim.ts';
import { managerOf } from '../../plan/metadata.ts';
import type { Settings } from '../../plan/settings.ts';
import { type Cluster, serviceKeysOf } from './cluster.ts';

type Stores = Pick<Cluster['stores'], 'endpoints' | 'slices'> & {
  services: Pick<Store<Service>, 'addIndex'>;
};

/**
 * Which Services depend on which others. A Service follows those that its annotations name, and also those that its
 * published addresses came from: it keeps such addresses while an annotation is invalid.
 */
export class Followers {
  readonly #naming: KeyedIndex<Service>;
  readonly #recording: readonly KeyedIndex<Published>[];

  constructor({ services, endpoints, slices }: Stores, settings: Settings) {
    this.#naming = indexBy(services, (service) => namedBy(service, 'services', settings).map(keyOf));
    this.#recording = [indexBy(endpoints, recordedLenders), indexBy(slices, recordedLenders)];
  }

  get isEmpty(): boolean {
    return this.#naming.size === 0 && this.#recording.every(({ size }) => size === 0);
  }

  /** The keys of the Services that have a follower. */
  get followed(): Set<string> {
    return new Set([this.#naming, ...this.#recording].flatMap((index) => [...index.keys()]));
  }

  /** The keys of the Services that follow this one directly. */
  of(key: string): string[] {
    const recording = this.#recording.flatMap((index) => [...index.get(key)]).flatMap(serviceKeysOf);
    return [...[...this.#naming.get(key)].map(keyOf), ...recording];
  }

  /** The keys of the Services that follow these, directly or through others. */
  behind(keys: readonly string[]): Set<string> {
    const found = new Set(keys.flatMap((key) => this.of(key)));
    for (const key of found) for (const follower of this.of(key)) found.add(follower);
    return found;
  }
}

export function recordedLenders(object: Published | undefined): string[] {
  const hasRecord = object?.annotations.has(Annotation.borrowed) && managerOf(object) === 'ours';
  return object && hasRecord ? directLenders(borrowedIn([object])) : [];
}
