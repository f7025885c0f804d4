// `release --restore`: gives one Service back to stock. It works whether or not the controller still runs.
import { ENDPOINTS, PODS, SERVICES, SLICES } from '../../cluster/resources.ts';
import { Cluster } from '../../cluster/view/cluster.ts';
import type { Api } from '../../kube/client/api.ts';
import type { Connection } from '../../kube/connection.ts';
import { hasCode, isConflict } from '../../kube/errors.ts';
import { Label } from '../../model/keys.ts';
import type { Service } from '../../model/objects.ts';
import { formatSelector } from '../../model/selector.ts';
import type { Dictionary } from '../../model/wire.ts';
import { isHandWritten } from '../../plan/claim.ts';
import { managerOf } from '../../plan/metadata.ts';
import { routingKeysOf } from '../../plan/routing.ts';
import { isReplacedByStock } from '../../plan/slices/leftovers.ts';
import { sleep } from '../../runtime/clock.ts';
import { emptyAndDelete } from './release.ts';

export const STOCK_PATIENCE_MS = 30_000;
const LOOK_EVERY_MS = 250;

/** A selector would make stock overwrite such an Endpoints. */
export async function hasHandWrittenEndpoints(api: Api, service: Service): Promise<boolean> {
  const endpoints = await api.get(ENDPOINTS, service);
  return endpoints !== undefined && isHandWritten(endpoints);
}

/** One write swaps the annotations for the selector. It fails if the Service has changed since it was read. */
export async function giveSelector(api: Api, service: Service, selector: Dictionary): Promise<Service> {
  const annotations = Object.fromEntries(routingKeysOf(service).map((key) => [key, null]));
  const metadata = { resourceVersion: service.resourceVersion, annotations };
  return api.patch(SERVICES, service, { metadata, spec: { selector } }).catch((error: unknown) => {
    if (!hasCode(error, 422) || service.clusterIP !== 'None' || service.families.length < 2) throw error;
    // A headless Service without a selector gets both families, which a single-stack cluster refuses beside a selector.
    const spec = { selector, ipFamilyPolicy: 'SingleStack', ipFamilies: service.families.slice(0, 1) };
    return api.patch(SERVICES, service, { metadata, spec });
  });
}

/** Our slices keep the traffic until stock's list the same ready pods. Resolves to false if they do not by the deadline. */
export async function handOverSlices(
  { api, clock }: Connection,
  service: Service,
  deadline: number,
): Promise<boolean> {
  const { namespace, name, selector = [] } = service;
  for (;;) {
    const view = new Cluster();
    const { slices, pods } = view.stores;
    await api.list(SLICES, { namespace, labelSelector: `${Label.serviceName}=${name}` }, (slice) =>
      slices.put(slice),
    );
    const ours = slices
      .list()
      .filter((slice) => managerOf(slice) === 'ours' && (!slice.deleting || slice.endpoints.length > 0));
    if (ours.length === 0) return true;
    await api.list(PODS, { namespace, labelSelector: formatSelector(selector) }, (pod) => pods.put(pod));
    const replaced = ours.filter((slice) => isReplacedByStock(slice, service, selector, view));
    for (const slice of replaced) {
      // A conflict means that the controller is at work on the slice. The next look shows the result.
      await emptyAndDelete(api, slice).catch((error: unknown) => {
        if (!isConflict(error)) throw error;
      });
    }
    if (replaced.length < ours.length && clock.now() >= deadline) return false;
    await sleep(clock, LOOK_EVERY_MS);
  }
}
