// What is published, in a form that ignores order, slice names and packing; and what stock would publish.
import { deepStrictEqual } from 'node:assert';
import type { Client, Json } from './client.ts';
import type { ControlPlane } from './control-plane.ts';
import { eventually, inParallel } from './process.ts';

/** With sorted keys, and without what is null or empty. */
function canonical(value: Json): Json {
  if (Array.isArray(value))
    return value.map(canonical).sort((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1));
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.keys(value)
    .sort()
    .map((key) => [key, canonical(value[key])]);
  return Object.fromEntries(
    entries.filter(([, item]) => item != null && !(Array.isArray(item) && item.length === 0)),
  );
}

/** `autoHinted` names the Services whose hints stock deals out at random: only their presence is compared. */
export function contentOf(objects: Json[], autoHinted = new Set<string>()) {
  const content: Record<string, Json> = {};
  for (const { kind, metadata, subsets, addressType, ports, endpoints } of objects) {
    const { namespace, name, labels, annotations, ownerReferences } = metadata;
    if (kind === 'Endpoints') {
      const truncated = annotations?.['endpoints.kubernetes.io/over-capacity'];
      // Which addresses survive truncation is the controller's choice.
      const counts = subsets?.map(
        (subset: Json) => (subset.addresses?.length ?? 0) + (subset.notReadyAddresses?.length ?? 0),
      );
      content[`${namespace}/${name} Endpoints`] = {
        labels,
        ownerReferences,
        truncated,
        subsets: truncated ? counts : subsets,
      };
      continue;
    }
    const service = `${namespace}/${labels['kubernetes.io/service-name']}`;
    const entry = (content[`${service} ${addressType}`] ??= { metadata: {}, endpoints: [], placeholders: 0 });
    entry.metadata[JSON.stringify(canonical({ labels, ownerReferences }))] = true;
    if (!endpoints?.length) entry.placeholders++;
    for (const endpoint of endpoints ?? []) {
      entry.endpoints.push({
        ...endpoint,
        ports,
        hints: autoHinted.has(service) ? Boolean(endpoint.hints) : endpoint.hints,
      });
    }
  }
  return canonical(content);
}

export async function publishedObjects(kube: Client, namespace?: string) {
  return [...(await kube.list('Endpoints', namespace)), ...(await kube.list('EndpointSlice', namespace))];
}

export async function publishedContent(kube: Client, namespace?: string) {
  const isAuto = ({ metadata }: Json) =>
    Object.values(metadata.annotations ?? {}).some((value) => /^auto$/i.test(String(value)));
  const autoHinted = (await kube.list('Service', namespace))
    .filter(isAuto)
    .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
  return contentOf(await publishedObjects(kube, namespace), new Set(autoHinted));
}

/** Call it with endpointer stopped. Deletes what it published, and throws unless a fresh stock publishes the same. */
export async function compareWithStock(plane: ControlPlane, namespace?: string) {
  const { kube } = plane;
  const ours = await publishedContent(kube, namespace);
  await inParallel(await publishedObjects(kube, namespace), 8, (object) => kube.delete(object));
  const stock = await plane.startStock();
  try {
    await eventually(async () => deepStrictEqual(ours, await publishedContent(kube, namespace)), 30_000, 300);
  } finally {
    await stock.stop();
  }
  return ours;
}
