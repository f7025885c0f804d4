import { whyStale } from '../inventory/stale.ts';
import { verdictsById } from '../inventory/verdict-text.ts';
import type { Published } from '../model/objects.ts';
import { holdsState, identityOf, podOf } from '../model/published.ts';
import { titleOfBackend } from '../plan/backend.ts';
import { managerOf } from '../plan/metadata.ts';
import { type ListedAddress, listedAddresses } from '../plan/rows.ts';
import type { Subject } from './check.ts';

interface Examined {
  readonly object: Published;
  /** The addresses that should get no traffic, each with the reason. */
  readonly stale: readonly string[];
  /** A controller wrote the object, and no controller updates it any more. */
  readonly isAbandoned: boolean;
  /** The command that deletes the object. Undefined if deleting it could destroy some program's state. */
  readonly deletion: string | undefined;
}

export function examineObjects(subject: Subject, objects = subject.publication.objects): Examined[] {
  const { service, assessment, inventory, confirm } = subject;
  const { namespace } = service;
  const whyUnwanted = unwantedAddresses(subject);
  return objects.map((object) => ({
    object,
    stale: listedAddresses(object).flatMap((entry) => {
      const { ip, target } = entry.address;
      const isLocal = (target?.namespace || namespace) === namespace;
      const reason = isLocal && (whyStale(inventory, object, entry.address) ?? whyUnwanted(entry));
      return reason && confirm(`stale ${object.kind} ${namespace}/${service.name} ${ip}`)
        ? `${ip} (${reason})`
        : [];
    }),
    isAbandoned: assessment.action === 'clean-up' && managerOf(object) !== 'other',
    deletion:
      object.kind === 'Endpoints' && holdsState(object)
        ? undefined
        : `kubectl delete ${object.kind.toLowerCase()} ${object.name} -n ${namespace}`,
  }));
}

/** Why a backend that exists, and is published as ready, should not be. */
function unwantedAddresses({
  assessment,
  inventory,
  publication,
  causes,
  unverified,
}: Subject): (entry: ListedAddress) => string | undefined {
  const verdicts = verdictsById(assessment);
  return ({ object, address, ready }) => {
    const name = podOf(address)?.name;
    const isControllers =
      managerOf(object) !== 'other' || (object.kind === 'Endpoints' && name !== undefined);
    if (
      assessment.action !== 'manage' ||
      !publication.kinds.includes(object.kind) ||
      !isControllers ||
      !ready
    )
      return;
    const id = identityOf(address);
    const title = titleOfBackend({ id, target: address.target });
    const verdict = verdicts.get(id);
    if (verdict)
      return unverified.has(id) ||
        (verdict.ready && (object.kind === 'Endpoints' ? verdict.inEndpoints : verdict.inSlices))
        ? undefined
        : `${title} should get no traffic: ${causes.reasonFor(verdict)}`;
    return name && inventory.cluster.pod({ ...object, name })?.standIn
      ? undefined
      : `${title} is not selected`;
  };
}
