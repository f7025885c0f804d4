import { isDeepStrictEqual } from 'node:util';
import { indexBy, type KeyedIndex } from '../indexes/keyed-index.ts';
import { MultiMap } from '../indexes/multimap.ts';
import type { Store } from '../indexes/store.ts';
import type {
  NodeDetail,
  PersistentVolume,
  PodDetail,
  VolumeAttachment,
  VolumeClaim,
} from '../model/details.ts';
import { compareText, keyOf, type Named } from '../model/objects.ts';
import { type Reference, referenceKey } from '../model/references.ts';

export interface GraphStores {
  readonly pods: Store<PodDetail>;
  readonly nodes: Store<NodeDetail>;
  readonly claims: Store<VolumeClaim>;
  readonly volumes: Store<PersistentVolume>;
  readonly attachments: Store<VolumeAttachment>;
}

export interface Edge {
  readonly from: Reference;
  readonly to: Reference;
}

/** What each Node needs. Edges hang on the Node's name, so they outlast the Node object. */
export class NodeGraph {
  readonly #stores: GraphStores;
  /** By Node name: each pod's edges, first the one from the Node to the pod. */
  readonly #podEdges = new MultiMap<string, readonly Edge[]>();
  readonly #edgesOfPod = new Map<string, readonly Edge[]>();
  readonly #volumesByClaim: KeyedIndex<PersistentVolume>;
  readonly #attachmentsByNode: KeyedIndex<VolumeAttachment>;

  constructor(stores: GraphStores) {
    this.#stores = stores;
    this.#volumesByClaim = indexBy(stores.volumes, ({ claim }) => (claim ? [keyOf(claim)] : []));
    this.#attachmentsByNode = indexBy(stores.attachments, ({ nodeName }) => [nodeName]);
    stores.pods.addIndex((before, after) => {
      if (before?.nodeName === after?.nodeName && isDeepStrictEqual(before?.references, after?.references))
        return;
      if (before?.nodeName) this.#unlink(before);
      if (after?.nodeName) this.#link(after);
    });
  }

  get size(): number {
    return (
      this.#podEdges.size + this.#edgesOfPod.size + this.#volumesByClaim.size + this.#attachmentsByNode.size
    );
  }

  /** Sorted, each once. */
  edgesOf(nodeName: string): Edge[] {
    const node = { kind: 'Node', namespace: '', name: nodeName };
    const edges = [...this.#podEdges.get(nodeName)].flat();
    const claims = edges.map(({ to }) => to).filter(({ kind }) => kind === 'PersistentVolumeClaim');
    edges.push(...claims.flatMap((claim) => this.#volumeEdges(claim)));
    for (const attachment of this.#attachmentsByNode.get(nodeName)) {
      edges.push({ from: node, to: reference('VolumeAttachment', attachment) });
    }
    const configSource = this.#stores.nodes.get(node)?.configSource;
    if (configSource) edges.push({ from: node, to: reference('ConfigMap', configSource) });

    const distinct = new Map(
      edges.map((edge) => [`${referenceKey(edge.from)} ${referenceKey(edge.to)}`, edge]),
    );
    return [...distinct].sort(([a], [b]) => compareText(a, b)).map(([, edge]) => edge);
  }

  /** Either side of a binding may be unreadable. The claim's word counts first: a volume can name a former claim. */
  #volumeEdges(claim: Reference): Edge[] {
    const bound = this.#stores.claims.get(claim)?.volumeName;
    const names = bound ? [bound] : [...this.#volumesByClaim.get(keyOf(claim))].map(({ name }) => name);
    return names.flatMap((name) => {
      const volume = { kind: 'PersistentVolume', namespace: '', name };
      const secrets = this.#stores.volumes.get(volume)?.secrets ?? [];
      return [{ from: claim, to: volume }, ...secrets.map((to) => ({ from: volume, to }))];
    });
  }

  #link(pod: PodDetail): void {
    const from = reference('Pod', pod);
    const node = { kind: 'Node', namespace: '', name: pod.nodeName };
    const edges = [{ from: node, to: from }, ...pod.references.map((to) => ({ from, to }))];
    this.#edgesOfPod.set(keyOf(pod), edges);
    this.#podEdges.add(pod.nodeName, edges);
  }

  #unlink(pod: PodDetail): void {
    this.#podEdges.delete(pod.nodeName, this.#edgesOfPod.get(keyOf(pod)) ?? []);
    this.#edgesOfPod.delete(keyOf(pod));
  }
}

function reference(kind: string, { namespace, name }: Named): Reference {
  return { kind, namespace, name };
}
