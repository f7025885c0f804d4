// Whether an endpointer is at work on a Service, as far as its Lease shows.
import type { ControllerLease } from '../model/controller-lease.ts';
import { timestampOf } from '../model/fields.ts';
import { OUR_WRITER } from '../model/keys.ts';
import { keyOf, type Published, type Service } from '../model/objects.ts';
import { managerOf } from '../plan/metadata.ts';
import { optsIn } from '../plan/routing.ts';
import type { Inventory } from './inventory.ts';

export interface KnownLease extends ControllerLease {
  readonly isHeld: boolean;
}

export interface ControllerLeases {
  readonly leases: readonly KnownLease[];
  /** False if some namespace could not be searched for Leases. */
  readonly isComplete: boolean;
  /** The namespaces in which an endpointer has published something, and so has run, with a Lease or without. */
  readonly publishedIn: ReadonlySet<string>;
}

export type ControllerStatus =
  | { readonly is: 'alive'; readonly lease: KnownLease }
  /** Without `lease`, no controller has ever served the Service. */
  | { readonly is: 'down'; readonly lease: KnownLease | undefined }
  /** No Lease was found. The controller may run without leader election, or its Lease may be out of sight. */
  | { readonly is: 'unknown' }
  | { readonly is: 'not-needed' };

export function namespacesPublishedIn({ stores }: Inventory): Set<string> {
  const ours = [...stores.slices.list(), ...stores.endpoints.list()].filter(
    (object) => managerOf(object) === 'ours' || object.writer === OUR_WRITER,
  );
  return new Set(ours.map(({ namespace }) => namespace));
}

/** A Service without our annotations depends on us only if we have taken stock's place. */
export function mayDependOnUs({ cluster }: Inventory, service: Service): boolean {
  if (service.type === 'ExternalName') return false;
  if (optsIn(service)) return true;
  const objects: (Published | undefined)[] = [...cluster.slicesOf(service), cluster.endpoints(service)];
  return service.selector !== undefined && objects.some((object) => object?.writer === OUR_WRITER);
}

export function controllerStatus(inventory: Inventory, service: Service): ControllerStatus {
  const { controllers } = inventory;
  if (!controllers || !mayDependOnUs(inventory, service)) return { is: 'not-needed' };
  const serving = controllers.leases
    .filter(
      ({ namespaces, replacesStock }) =>
        (namespaces?.includes(service.namespace) ?? true) && (replacesStock || optsIn(service)),
    )
    .sort((a, b) => Number(b.isHeld) - Number(a.isHeld) || b.renewed - a.renewed);
  const [lease] = serving;
  if (lease?.isHeld) return { is: 'alive', lease };
  if (!optsIn(service)) return lease ? { is: 'down', lease } : { is: 'not-needed' };
  if (lease) return { is: 'down', lease };
  const hasRun = controllers.publishedIn.has(service.namespace);
  return hasRun || !controllers.isComplete ? { is: 'unknown' } : { is: 'down', lease };
}

export function whyDown(lease: KnownLease | undefined, { namespace }: Service): string {
  if (!lease) return `no endpointer serves namespace ${namespace}`;
  return `no replica holds Lease ${keyOf(lease)}, which was last written at ${timestampOf(lease.renewed)}`;
}
