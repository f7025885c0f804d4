import { type ControllerLeases, namespacesPublishedIn } from '../inventory/controllers.ts';
import type { Inventory } from '../inventory/inventory.ts';
import { type ControllerLease, projectControllerLease, SCOPE_LABEL } from '../model/controller-lease.ts';
import type { WireLease } from '../model/wire.ts';

/** The Leases in files. A dump does not say when it was made, but it is no older than the last renewal that it holds. */
export class DumpedLeases {
  readonly #ours: ControllerLease[] = [];
  #lastRenewal = 0;

  add({ stores }: Inventory, wire: WireLease): void {
    const lease = projectControllerLease(wire);
    const { namespace, name, holder, renewed, uid } = lease;
    // Only a Lease of the API server or a kubelet tells the time, because a tenant can write any time into its own.
    if (uid && namespace.startsWith('kube-')) this.#lastRenewal = Math.max(this.#lastRenewal, renewed);
    if (uid && wire.metadata?.labels?.[SCOPE_LABEL]) this.#ours.push(lease);
    stores.leases.put({ namespace, name, ...(holder ? { status: 'held', holder } : { status: 'released' }) });
  }

  /** Undefined if the files hold no Lease that could show whether an endpointer is alive. */
  controllersOf(inventory: Inventory): ControllerLeases | undefined {
    if (this.#lastRenewal === 0 && this.#ours.length === 0) return undefined;
    const isHeld = ({ holder, renewed, durationSeconds }: ControllerLease): boolean =>
      holder !== '' && renewed + durationSeconds + 1 > this.#lastRenewal;
    return {
      leases: this.#ours.map((lease) => ({ ...lease, isHeld: isHeld(lease) })),
      isComplete: this.#lastRenewal > 0,
      publishedIn: namespacesPublishedIn(inventory),
    };
  }
}
