import type { Meta } from '../model/objects.ts';
import { isOlder, NO_VERSION } from '../model/version.ts';
import type { WatchEvent } from './wire/codec.ts';

/** Describes a view of a collection, so that another process can tell whether its own is as new. */
export interface Mark {
  /** The view holds every change up to this resourceVersion. */
  readonly version: string;
  /** That of its last change, or of its newest object. */
  readonly newest?: string;
  readonly count?: number;
}

/** How far an informer has read a collection's history. A list makes one, and each event moves it on. */
export class Cursor {
  /** Where a watch resumes. */
  resourceVersion: string;
  /** The object that changed last. */
  witness: Meta | undefined;
  #isWitnessDeleted = false;
  /** Unlike `resourceVersion` it ignores bookmarks, which other processes may never get. */
  #version: string;
  #count: number;

  constructor(resourceVersion: string, listed: readonly Meta[]) {
    this.resourceVersion = this.#version = resourceVersion;
    this.#count = listed.length;
    for (const object of listed) {
      if (isOlder(this.witness?.resourceVersion ?? NO_VERSION, object.resourceVersion)) this.witness = object;
    }
  }

  get mark(): Mark {
    return {
      version: this.#version,
      newest: this.witness?.resourceVersion ?? NO_VERSION,
      count: this.#count,
    };
  }

  advance({ type, meta }: Pick<WatchEvent, 'type' | 'meta'>): void {
    this.resourceVersion = meta.resourceVersion;
    if (type === 'BOOKMARK') return;
    this.#version = meta.resourceVersion;
    this.#count += type === 'ADDED' ? 1 : type === 'DELETED' ? -1 : 0;
    this.witness = meta;
    this.#isWitnessDeleted = type === 'DELETED';
  }

  /**
   * Whether this view is at least as new as the marked one. The watch of a quiet collection never reaches a
   * later list's version. But once it has every object of that list, the same count proves it the same view.
   */
  hasReached({ version, newest = version, count }: Mark): boolean {
    const isPast = (other: string): boolean => !isOlder(this.resourceVersion, other);
    return isPast(version) || (isPast(newest) && count === this.#count);
  }

  /**
   * Whether the server may have lost history that was read, as after a restore of etcd. `head` is its version
   * now, and `live` the witness as it has it.
   */
  isInDoubt(head: string, live: Meta | undefined): boolean {
    const { witness } = this;
    if (isOlder(head, this.resourceVersion)) return true;
    if (!witness) return false;
    if (this.#isWitnessDeleted) return live?.uid === witness.uid;
    return !live || isOlder(live.resourceVersion, witness.resourceVersion);
  }
}
