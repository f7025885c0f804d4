import type { Meta } from '../model/objects.ts';
import { isOlder, NO_VERSION } from '../model/version.ts';
import type { WatchEvent } from './wire/codec.ts';

/** Describes how new a view of a collection is, so that another process can tell whether its own view is as new. */
export interface Checkpoint {
  /** The view holds every change up to this resourceVersion. */
  readonly version: string;
  /** The resourceVersion of the view's last change, or of its newest object. */
  readonly newest?: string;
  readonly count?: number;
}

/** How far an informer has read a collection's history. A list makes one, and each event moves it on. */
export class Cursor {
  /** Where a watch resumes. */
  resourceVersion: string;
  /** The object that changed last. If the server has an older version of it, history has been lost. */
  witness: Meta | undefined;
  #isWitnessDeleted = false;
  /** Unlike `resourceVersion`, this ignores bookmarks, which the watches of other processes may never get. */
  #version: string;
  #count: number;

  constructor(resourceVersion: string, listed: readonly Meta[]) {
    this.resourceVersion = this.#version = resourceVersion;
    this.#count = listed.length;
    for (const object of listed) {
      if (isOlder(this.witness?.resourceVersion ?? NO_VERSION, object.resourceVersion)) this.witness = object;
    }
  }

  get checkpoint(): Checkpoint {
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
   * Whether this view is at least as new as the checkpoint. The watch of a quiet collection never reaches a later list's
   * resourceVersion. But if it has that list's newest object and the same count, the two views are equal.
   */
  hasReached({ version, newest = version, count }: Checkpoint): boolean {
    const isPast = (other: string): boolean => !isOlder(this.resourceVersion, other);
    return isPast(version) || (isPast(newest) && count === this.#count);
  }

  /**
   * Whether the server may have lost history that was read, as after a restore of etcd. `head` is the server's
   * resourceVersion now, and `live` is its copy of the witness.
   */
  isInDoubt(head: string, live: Meta | undefined): boolean {
    const { witness } = this;
    if (isOlder(head, this.resourceVersion)) return true;
    if (!witness) return false;
    if (this.#isWitnessDeleted) return live?.uid === witness.uid;
    return !live || isOlder(live.resourceVersion, witness.resourceVersion);
  }
}
