// Findings about what is published for a Service, whoever manages it.
import { Label } from '../../model/keys.ts';
import type { Published } from '../../model/objects.ts';
import { addressesOf } from '../../model/published.ts';
import type { Assessment } from '../../plan/assess.ts';
import { managerOf } from '../../plan/ownership.ts';
import type { Inventory } from '../../cluster/inventory/inventory.ts';
import { whyStale } from '../../cluster/inventory/stale.ts';
import { type Finding, some } from '../finding.ts';

/** Told each stale address that is found. Returns whether it counts. */
export type StaleFilter = (id: string) => boolean;

const deletion = ({ kind, name, namespace }: Published): string =>
  `kubectl delete ${kind.toLowerCase()} ${name} -n ${namespace}`;

export function* checkPublished(
  assessment: Assessment,
  inventory: Inventory,
  counts: StaleFilter,
): Generator<Finding> {
  const { world, id, service, action } = assessment;
  if (service?.type === 'ExternalName') return;
  const endpoints = world.endpoints(id);
  const slices = world.slicesOf(id).filter(({ deleting }) => !deleting);
  // Without a single real pod in the files, the pods were probably not exported.
  const isSure = !inventory.offline || inventory.hasRealPods;

  for (const object of [...slices, ...(endpoints ? [endpoints] : [])]) {
    const stale = addressesOf(object).flatMap((address) => {
      const isLocal = address.podNamespace === '' || address.podNamespace === object.namespace;
      const reason = isLocal && whyStale(inventory, object, address);
      return reason && counts(`${object.kind}/${id.namespace}/${id.name}/${address.ip}`)
        ? [`${address.ip} (${reason})`]
        : [];
    });
    const isAbandoned = action === 'clean-up' && managerOf(object) !== 'other';
    if (stale.length > 0) {
      yield {
        code: 'stale-endpoint',
        severity: isSure ? 'error' : 'warning',
        message: `${object.kind} ${object.name} lists ${some(stale)}.${isAbandoned ? ' The Service has no selector, so nothing updates it.' : ''}`,
        fix:
          action === 'manage'
            ? 'Check that the controller that manages it is running.'
            : `Delete it: ${deletion(object)}`,
      };
    } else if (object.kind === 'EndpointSlice' && object.endpoints.length > 0) {
      const manager = object.labels.get(Label.sliceManager) ?? 'no stated manager';
      const isForeign = action === 'manage' && managerOf(object) === 'other';
      if (!isForeign && !isAbandoned) continue;
      yield {
        code: 'foreign-slice',
        severity: 'warning',
        message: isForeign
          ? `EndpointSlice ${object.name}, by ${manager}, adds ${some(object.endpoints.map(({ ip }) => ip))} to this Service.`
          : `EndpointSlice ${object.name}, by ${manager}, is left from a selector that was removed. It routes, but nothing updates it.`,
        fix: `Unless that is meant: ${deletion(object)}`,
      };
    }
  }
}
