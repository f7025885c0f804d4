// What a Node depends on: its pods, what they refer to, and the volumes behind their claims.
import type { Inventory } from '../inventory/inventory.ts';
import { type Reference, referenceKey } from '../inventory/model/references.ts';
import { groupBy } from '../model/group.ts';
import { compareText, keyOf, type Named } from '../model/objects.ts';

export interface Edge {
  readonly from: Reference;
  readonly to: Reference;
}

/** Returns each edge once, in order. Pods name their Node, so their edges outlast the Node object. */
export function edgesOf({ cluster, stores }: Inventory, nodeName: string): Edge[] {
  const node = { kind: 'Node', namespace: '', name: nodeName };
  const edges: Edge[] = [...cluster.podsByNode.get(nodeName)].flatMap((pod) => {
    const from = reference('Pod', pod);
    return [{ from: node, to: from }, ...pod.references.map((to) => ({ from, to }))];
  });
  const claims = edges.map(({ to }) => to).filter(({ kind }) => kind === 'PersistentVolumeClaim');
  const volumesByClaim = groupBy(stores.volumes.list(), ({ claim }) => claim && keyOf(claim));
  for (const claim of claims) {
    // Either side of a binding may be unreadable. The claim is asked first, because a volume can name a former claim.
    const bound = stores.claims.get(claim)?.volumeName;
    for (const name of bound ? [bound] : (volumesByClaim.get(keyOf(claim)) ?? []).map(({ name }) => name)) {
      const volume = { kind: 'PersistentVolume', namespace: '', name };
      const secrets = stores.volumes.get(volume)?.secrets ?? [];
      edges.push({ from: claim, to: volume }, ...secrets.map((to) => ({ from: volume, to })));
    }
  }
  for (const attachment of stores.attachments.list())
    if (attachment.nodeName === nodeName)
      edges.push({ from: node, to: reference('VolumeAttachment', attachment) });
  const configSource = stores.nodes.get(node)?.configSource;
  if (configSource) edges.push({ from: node, to: reference('ConfigMap', configSource) });

  const distinct = new Map(
    edges.map((edge) => [`${referenceKey(edge.from)} ${referenceKey(edge.to)}`, edge]),
  );
  return [...distinct].sort(([a], [b]) => compareText(a, b)).map(([, edge]) => edge);
}

function reference(kind: string, { namespace, name }: Named): Reference {
  return { kind, namespace, name };
}
