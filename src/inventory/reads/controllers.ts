// Finds the Leases of the installed controllers, wherever they run.
import type { Connection } from '../../kube/connection.ts';
import { ignoreForbidden } from '../../kube/errors.ts';
import { LEASES, type Scope } from '../../kube/resource.ts';
import { type ControllerLease, projectControllerLease, SCOPE_LABEL } from '../../model/controller-lease.ts';
import { keyOf, type Service } from '../../model/objects.ts';
import { sleep } from '../../runtime/clock.ts';
import { controllerStatus, mayDependOnUs, namespacesPublishedIn } from '../controllers.ts';
import type { Inventory } from '../inventory.ts';

const CONTROLLER_LEASES = { ...LEASES, project: projectControllerLease };
/** Together these cover a hand-over between replicas, and one renewal at the default period. */
const LOOKS = 4;
const PAUSE_MS = 1_000;

/** `ownScopes` are searched if the caller may not list the Leases of all namespaces. */
export async function readControllers(
  { api, clock }: Connection,
  inventory: Inventory,
  services: readonly Service[],
  ownScopes: readonly Scope[],
): Promise<void> {
  const dependents = services.filter((service) => mayDependOnUs(inventory, service));
  if (dependents.length === 0 || inventory.controllers) return;
  const list = async (scope: Scope): Promise<ControllerLease[] | undefined> => {
    const leases: ControllerLease[] = [];
    const listing = api.list(
      CONTROLLER_LEASES,
      { ...scope, labelSelector: SCOPE_LABEL },
      (lease) => void leases.push(lease),
    );
    return (await listing.catch(ignoreForbidden)) === undefined ? undefined : leases;
  };
  const publishedIn = namespacesPublishedIn(inventory);
  const firstRenewals = new Map<string, number>();
  // A Lease that is renewed while we look is held, even if its holder's clock makes it seem expired.
  const isHeld = (lease: ControllerLease): boolean => {
    const { holder, renewed, durationSeconds } = lease;
    if (!firstRenewals.has(keyOf(lease))) firstRenewals.set(keyOf(lease), renewed);
    const isFresh = (renewed + durationSeconds + 1) * 1000 > clock.wallTime();
    return holder !== '' && (isFresh || renewed !== firstRenewals.get(keyOf(lease)));
  };
  const mayRecover = (service: Service): boolean => {
    const status = controllerStatus(inventory, service);
    return status.is === 'down' && status.lease !== undefined;
  };
  for (let look = 1; ; look++) {
    const all = await list({});
    const found = all ?? (await Promise.all(ownScopes.map(list))).flatMap((leases) => leases ?? []);
    inventory.controllers = {
      leases: found.map((lease) => ({ ...lease, isHeld: isHeld(lease) })),
      isComplete: all !== undefined,
      publishedIn,
    };
    if (look === LOOKS || !dependents.some(mayRecover)) return;
    await sleep(clock, PAUSE_MS);
  }
}
