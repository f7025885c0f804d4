// `endpointer release`: removes what a controller that is no longer installed has published.
import { ENDPOINTS, SLICES } from '../../cluster/resources.ts';
import type { Api } from '../../kube/client/api.ts';
import type { Resource } from '../../kube/resource.ts';
import { Label, Manager } from '../../model/keys.ts';
import { byName, type Published } from '../../model/objects.ts';
import { toWire, withoutAddresses } from '../../model/published.ts';
import { mustBeEmptied } from '../../plan/write.ts';

/** Lists the objects with our label, in every namespace unless one is given. */
export async function ourObjects(api: Api, namespace: string | undefined): Promise<Published[]> {
  const objects: Published[] = [];
  const collect = (object: Published): void => void objects.push(object);
  await api.list(SLICES, { namespace, labelSelector: `${Label.sliceManager}=${Manager.ours}` }, collect);
  await api.list(
    ENDPOINTS,
    { namespace, labelSelector: `${Label.endpointsManager}=${Manager.ours}` },
    collect,
  );
  return objects.sort(byName);
}

export async function emptyAndDelete(api: Api, object: Published): Promise<void> {
  const resource: Resource<Published> = object.kind === 'Endpoints' ? ENDPOINTS : SLICES;
  const latest = mustBeEmptied(object)
    ? await api.update(resource, toWire(withoutAddresses(object)))
    : object;
  await api.delete(resource, latest);
}
