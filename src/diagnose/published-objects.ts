import { whyStale } from '../cluster/inventory/stale.ts';
import type { Published } from '../model/objects.ts';
import { addressesOf } from '../model/published.ts';
import { managerOf } from '../plan/ownership.ts';
import type { Subject } from './check.ts';

interface Examined {
  readonly object: Published;
  /** The addresses that no longer lead to their pods, each with the reason. */
  readonly stale: readonly string[];
  /** A controller wrote it, and none updates it any more. */
  readonly isAbandoned: boolean;
  /** The command that deletes it. */
  readonly deletion: string;
}

/** What is published for a Service, whoever manages it. */
export function publishedObjects({ service, assessment, inventory, countsAsStale }: Subject): Examined[] {
  if (service.type === 'ExternalName') return [];
  const { namespace } = service;
  const endpoints = assessment.world.endpoints(service);
  const slices = assessment.world.slicesOf(service).filter(({ deleting }) => !deleting);
  return [...slices, ...(endpoints ? [endpoints] : [])].map((object) => ({
    object,
    stale: addressesOf(object).flatMap((address) => {
      const isLocal = (address.target?.namespace || namespace) === namespace;
      const reason = isLocal && whyStale(inventory, object, address);
      const counts = reason && countsAsStale(`${object.kind}/${namespace}/${service.name}/${address.ip}`);
      return counts ? [`${address.ip} (${reason})`] : [];
    }),
    isAbandoned: assessment.action === 'clean-up' && managerOf(object) !== 'other',
    deletion: `kubectl delete ${object.kind.toLowerCase()} ${object.name} -n ${namespace}`,
  }));
}
