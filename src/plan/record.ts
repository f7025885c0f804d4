import { groupBy } from '../model/group.ts';
import type { Address, Pod, Published, Service } from '../model/objects.ts';
import { addressesOf, readyAddressesOf } from '../model/published.ts';
import { controllerSlices } from './ownership.ts';
import type { Settings, World } from './world.ts';

/** What is published about a Service's pods. It is the rules' only memory, so it outlives any process. */
export class PublishedRecord {
  readonly #listed: Map<string, Address[]>;
  readonly #ready: Map<string, Address[]>;

  constructor(world: World, service: Service, settings: Settings) {
    // One kind is the record for both, or the two could each keep their own active pod.
    const slices = settings.maintainsSlices ? controllerSlices(world, service) : [];
    const endpoints = world.endpoints(service);
    const objects: Published[] = slices.length === 0 && endpoints ? [endpoints] : slices;
    this.#listed = groupBy(objects.flatMap(addressesOf), ({ podName }) => podName);
    this.#ready = groupBy(objects.flatMap(readyAddressesOf), ({ podName }) => podName);
  }

  get podNames(): string[] {
    return [...this.#listed.keys()];
  }

  /** None for a pod that only shares its name with a published one. */
  ipsOf(pod: Pod): string[] {
    return (this.#listed.get(pod.name) ?? []).filter(({ podUid }) => podUid === pod.uid).map(({ ip }) => ip);
  }

  isReady(pod: Pod): boolean {
    return this.#ready.get(pod.name)?.some(({ podUid }) => podUid === pod.uid) ?? false;
  }
}
