import { onlyNamed } from '../../kube/resource.ts';
import { Label } from '../../model/keys.ts';
import { keyOf, type Service } from '../../model/objects.ts';
import { lendsTo } from '../../plan/borrowing/consent.ts';
import { namedBy } from '../../plan/claim.ts';
import type { Inventory } from '../inventory.ts';
import { KINDS } from '../kinds.ts';
import type { ClusterReader } from './cluster-reader.ts';

/** Reads the Services that these borrow from, directly or through others, and what is published for those that consent. */
export async function readLenders(
  reader: ClusterReader,
  { cluster, settings }: Inventory,
  services: readonly Service[],
): Promise<void> {
  const seen = new Set<string>();
  for (let borrowers = services; borrowers.length > 0;) {
    const loans = borrowers.flatMap((borrower) =>
      namedBy(borrower, 'lenders', settings).map((id) => ({ id, to: borrower.namespace })),
    );
    const named = new Map(loans.map(({ id }) => [keyOf(id), id]));
    await reader.add(KINDS.services, [...named.values()].map(onlyNamed));
    const consenting = loans.flatMap(({ id, to }) => {
      const lender = cluster.service(id);
      return lendsTo(lender, to) && !seen.has(keyOf(id)) ? lender : [];
    });
    borrowers = [...new Set(consenting)];
    for (const lender of borrowers) seen.add(keyOf(lender));
    const slices = borrowers.map(({ namespace, name }) => ({
      namespace,
      labelSelector: `${Label.serviceName}=${name}`,
    }));
    await Promise.all([
      reader.add(KINDS.slices, slices),
      reader.add(KINDS.endpoints, borrowers.map(onlyNamed)),
    ]);
  }
}
