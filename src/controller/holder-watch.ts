// Learns that the holder of the Lease can write no more, so that a standby need not wait for the Lease to expire.
//
// Each replica writes its identity into its container's termination log before it stands for election. The kubelet
// copies that file into the pod's status only after the container has exited, however it ended. So the message is proof
// about one process, and neither a clock nor an earlier container of the same pod can mislead. A frozen process, a lost
// Node and a pod that was deleted by force leave no such message.
import type { Cache } from '../cluster/watches/cache.ts';
import type { Caches } from '../cluster/watches/caches.ts';
import { listeningFeed } from '../kube/feed.ts';
import { onlyNamed, type Resource } from '../kube/resource.ts';
import { metaOf } from '../model/fields.ts';
import type { Meta } from '../model/objects.ts';
import { isDnsName } from '../model/selector-parser.ts';
import type { WireObject } from '../model/wire.ts';

type WireState = { readonly terminated?: { readonly message?: string } } | undefined;
interface WireEndings extends WireObject {
  readonly status?: { readonly containerStatuses?: readonly { state: WireState; lastState: WireState }[] };
}

interface Endings extends Meta {
  readonly messages: readonly string[];
}

const POD_ENDINGS: Resource<Endings> = {
  apiVersion: 'v1',
  kind: 'Pod',
  plural: 'pods',
  project: (pod: WireEndings) => ({
    ...metaOf(pod),
    messages: (pod.status?.containerStatuses ?? [])
      .flatMap(({ state, lastState }) => [state, lastState])
      .flatMap((state) => state?.terminated?.message ?? []),
  }),
};

export function terminationMessage(identity: string): string {
  return `This container ran the endpointer replica ${identity}.`;
}

/** Watches the pod of one holder at a time. */
export class HolderWatch {
  readonly #caches: Caches;
  readonly #namespace: string;
  readonly #onEnded: (holder: string) => void;
  #holder = '';
  #cache: Cache | undefined;

  constructor(caches: Caches, namespace: string, onEnded: (holder: string) => void) {
    this.#caches = caches;
    this.#namespace = namespace;
    this.#onEnded = onEnded;
  }

  /** An identity begins with the name of its pod. The empty identity ends the watch. */
  follow(holder: string): void {
    if (holder === this.#holder) return;
    this.#holder = holder;
    this.#cache?.stop();
    const [name = ''] = holder.split('_');
    if (!isDnsName(name)) return;
    // The kubelet puts the runtime's own message, if there is one, in front of ours.
    const feed = listeningFeed<Endings>(({ messages }) => {
      if (messages.some((message) => message.endsWith(terminationMessage(holder)))) this.#onEnded(holder);
    });
    this.#cache = this.#caches.start(
      POD_ENDINGS,
      onlyNamed({ namespace: this.#namespace, name }),
      feed,
      'none',
    );
  }
}
