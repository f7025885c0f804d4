// `--live`: what an apply would change.
import type { Inventory } from '../inventory/inventory.ts';
import { referenceKey, serviceReference } from '../inventory/model/references.ts';
import { keyOf, type Named, type Published } from '../model/objects.ts';
import { differencesBetween, settledObjects } from '../plan/drift.ts';
import { listedAddresses } from '../plan/rows.ts';
import { type ServiceDiff, withReasons } from './diff.ts';
import type { Finding } from './finding.ts';
import { withoutMirrors } from './publication.ts';
import type { ServiceReport } from './report.ts';
import type { Explanation } from './run-checks.ts';

/** Records every Service's endpoints as a controller would settle them. Returns a function that compares with those. */
export function remember(inventory: Inventory): (service: Named) => ServiceDiff {
  const settled = (id: Named): Published[] => withoutMirrors(settledObjects(inventory.assess(id)));
  const remembered = new Map(
    inventory.stores.services.list().map((service) => [keyOf(service), settled(service)]),
  );
  const isServed = (objects: readonly Published[]): boolean =>
    objects.flatMap(listedAddresses).some(({ ready, ports }) => ready && ports.length > 0);
  return ({ namespace, name }) => {
    const id = { namespace, name };
    const [before, after] = [remembered.get(keyOf(id)) ?? [], settled(id)];
    const assessment = inventory.assess(id);
    // A stand-in has no zone, and one endpoint without a zone would remove the hints from all the others.
    const hasStandIns =
      assessment.action === 'manage' && assessment.verdicts.some(({ backend }) => backend.pod?.standIn);
    const differences = differencesBetween(before, after, inventory.cluster.knowsNodes && !hasStandIns);
    return {
      ...id,
      changes: withReasons(assessment, differences),
      losesAll: isServed(before) && !isServed(after),
    };
  };
}

/** Removes the objects that a controller would delete because the manifests take a Service's selector away. */
export function withdrawAbandoned(inventory: Inventory, wasManaged: readonly Named[]): void {
  const { cluster, stores } = inventory;
  for (const id of wasManaged) {
    const assessment = inventory.assess(id);
    if (assessment.action !== 'clean-up') continue;
    const kept = new Set(settledObjects(assessment).map(referenceKey));
    const endpoints = cluster.endpoints(id);
    for (const slice of cluster.slicesOf(id)) if (!kept.has(referenceKey(slice))) stores.slices.delete(slice);
    if (endpoints && !kept.has(referenceKey(endpoints))) stores.endpoints.delete(endpoints);
  }
}

/** Keeps only the Services and findings that the manifests name, or that the apply would change. */
export function touchedBy({ manifests }: Inventory, before: Explanation, after: Explanation): Explanation {
  const gistOf = ({ ports, pods, findings }: ServiceReport): string =>
    JSON.stringify([ports, pods.map(({ name }) => name), findings.map(textOf)]);
  const gists = new Map(before.services.map((report) => [keyOf(report), gistOf(report)]));
  const known = new Set(before.others.map(textOf));
  return {
    services: after.services.filter(
      (report) =>
        gists.get(keyOf(report)) !== gistOf(report) ||
        [serviceReference(report), ...report.callers].some((object) => manifests.has(referenceKey(object))),
    ),
    others: after.others.filter(
      (finding) => manifests.has(referenceKey(finding.subject)) || !known.has(textOf(finding)),
    ),
  };
}

function textOf({ severity, code, message }: Finding): string {
  return `${severity} ${code} ${message}`;
}
