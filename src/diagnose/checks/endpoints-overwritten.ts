import { Annotation } from '../../model/keys.ts';
import type { Endpoints } from '../../model/objects.ts';
import { addressesOf, podOf } from '../../model/published.ts';
import { formatSelector } from '../../model/selector.ts';
import { isHandWritten } from '../../plan/claim.ts';
import type { Check } from '../check.ts';
import { some } from '../finding.ts';

export const endpointsOverwritten: Check = {
  code: 'endpoints-overwritten',
  *find({ service, inventory }) {
    const endpoints = inventory.cluster.endpoints(service);
    if (!service.selector || !endpoints || service.type === 'ExternalName') return;
    // Only a controller names pods by their UIDs.
    const written = addressesOf(endpoints).flatMap((address) => (podOf(address)?.uid ? [] : address.ip));
    const isStillThere = written.length > 0 && isHandWritten(endpoints);
    const ips = isStillThere ? written : lastAppliedIps(endpoints);
    if (ips.length === 0) return;
    const isManifest = inventory.originOf(endpoints) !== undefined && !(inventory.offline && endpoints.uid);
    yield {
      severity: isManifest && isStillThere ? 'error' : 'warning',
      message: `Endpoints ${service.name} is written by hand, with ${some(ips)}. But the Service selects ${formatSelector(service.selector)}, so a controller replaces those addresses with the selected pods.`,
      fix: "Remove the Service's selector. Kustomize's commonLabels adds one to every Service; its labels field does not.",
      culprits: [endpoints],
    };
  },
};

/** The controller keeps the object's annotations, so kubectl's record shows what has been overwritten. */
function lastAppliedIps({ annotations }: Endpoints): string[] {
  const applied = annotations.get(Annotation.lastApplied) ?? '';
  return [...applied.matchAll(/"ip":"([^"]+)"/g)].flatMap(([, ip]) => ip ?? []);
}
