import { controllerStatus } from '../inventory/controllers.ts';
import type { Inventory } from '../inventory/inventory.ts';
import type { PodDetail } from '../inventory/model/details.ts';
import type { ClusterEvent } from '../inventory/model/event.ts';
import { referenceKey } from '../inventory/model/references.ts';
import type { Workload } from '../inventory/model/workload.ts';
import { reasonText } from '../inventory/verdict-text.ts';
import { groupBy } from '../model/group.ts';
import type { Meta, Service } from '../model/objects.ts';
import { optsIn } from '../plan/routing.ts';
import type { Verdict } from '../plan/verdict.ts';

/** The failures that the kubelet reports only in Events. The others are in the pod's status. */
const POD_REASONS =
  /^(?:Unhealthy|NetworkNotReady|Failed(?:Mount|AttachVolume|CreatePodSandBox|PostStartHook))$/;
const BALANCER_REASONS = /LoadBalancer|Allocat|DeployModel|BuildModel/;
/** Events about hints, or about the API server's repair of cluster IPs and node ports, do not explain missing endpoints. */
const HARMLESS_REASONS = /TopologyAwareHints|ClusterIP|IPAddress|^Port/;
/** These Events report an effect. Quoting them would hide the Event that reports its cause. */
const EFFECT_REASONS = /^(?:NoActivePod|FallbackChanged|FailingOpen|BackendFailed|NoReadyBackend)$/;
const TURNING_POINTS = ['RoutingChanged', 'ReadyAgain'];
/** A write that keeps failing renews its Event every ten minutes. */
const WRITE_FAILURE_SECONDS = 11 * 60;

const isAboutBalancer = ({ reason }: ClusterEvent): boolean =>
  BALANCER_REASONS.test(reason) && !HARMLESS_REASONS.test(reason);

/** What the cluster itself says about failures, in statuses and Events. */
export class Causes {
  readonly #inventory: Inventory;
  /** The Events of each object, latest first. */
  readonly #events: ReadonlyMap<string, readonly ClusterEvent[]>;

  constructor(inventory: Inventory) {
    this.#inventory = inventory;
    // An Event's time has whole seconds only. Within one second, the order of the writes decides.
    const byAge = (a: ClusterEvent, b: ClusterEvent): number =>
      b.lastSeen - a.lastSeen || Number(b.resourceVersion) - Number(a.resourceVersion);
    this.#events = groupBy(inventory.stores.events.list().sort(byAge), ({ namespace, about }) =>
      referenceKey({ ...about, namespace }),
    );
  }

  /** A verdict's reasons in words. For an unready pod, the last failure that the kubelet reported is added. */
  reasonFor(verdict: Verdict<PodDetail>): string {
    const { pod } = verdict.backend;
    const isFailing = pod && !pod.ready && !pod.finished && !pod.terminating;
    const failure = isFailing && this.#latest('Pod', pod, ({ reason }) => POD_REASONS.test(reason));
    return reasonText(verdict) + (failure ? ` (${failure})` : '');
  }

  whyNoPods(workload: Workload): string | undefined {
    return [workload, ...this.#inventory.owners.childrenOf(workload)]
      .map((one) => one.failure || this.#latest(one.kind, one, ({ reason }) => reason === 'FailedCreate'))
      .find(Boolean);
  }

  /** Stock reports a failure to write an Endpoints on that object, and any other failure on the Service. */
  whyUnpublished(service: Service): string | undefined {
    const applies = this.#currencyTest(service);
    const isAboutEndpoints = (event: ClusterEvent): boolean =>
      !isAboutBalancer(event) && !HARMLESS_REASONS.test(event.reason) && applies(event);
    return (
      this.#latest(
        'Service',
        service,
        (event) => isAboutEndpoints(event) && !EFFECT_REASONS.test(event.reason),
      ) ??
      this.#latest('Endpoints', { ...service, uid: '' }, isAboutEndpoints) ??
      this.#latest('Service', service, (event) => event.reason === 'NoActivePod' && applies(event))
    );
  }

  whyNoBalancer(service: Meta): string | undefined {
    return this.#latest('Service', service, isAboutBalancer);
  }

  /** A Warning counts until the same controller reports something normal about the Ingress. */
  whyNotServed(ingress: Meta): string | undefined {
    const events = this.#events.get(referenceKey({ ...ingress, kind: 'Ingress' })) ?? [];
    const isOutdated = ({ component, lastSeen }: ClusterEvent): boolean =>
      events.some((other) => !other.isWarning && other.component === component && other.lastSeen > lastSeen);
    return this.#latest('Ingress', ingress, (event) => !isOutdated(event));
  }

  /** The Events of the Service and of earlier ones of its name, oldest first. */
  historyOf({ namespace, name }: Meta): ClusterEvent[] {
    return this.#events.get(referenceKey({ kind: 'Service', namespace, name }))?.toReversed() ?? [];
  }

  /** The leader sends each warning that still applies anew when it starts, and after each of the `TURNING_POINTS`. */
  #currencyTest(service: Service): (event: ClusterEvent) => boolean {
    const status = controllerStatus(this.#inventory, service);
    const turn = this.historyOf(service).findLast(
      ({ isOurs, reason }) => isOurs && TURNING_POINTS.includes(reason),
    );
    const lease = status.is === 'alive' ? status.lease : undefined;
    const since = Math.max(turn?.lastSeen ?? 0, lease?.acquired ?? 0);
    const isStocksToo = service.selector !== undefined || !optsIn(service);
    return ({ isOurs, reason, lastSeen }) => {
      if (!isOurs) return isStocksToo && lastSeen >= (turn?.lastSeen ?? 0);
      // The Lease's last renewal is the present time by the clock that has stamped the Event.
      const hasCeased =
        reason.startsWith('FailedToUpdate') && lastSeen < (lease?.renewed ?? 0) - WRITE_FAILURE_SECONDS;
      return status.is !== 'down' && lastSeen >= since && !hasCeased;
    };
  }

  #latest(kind: string, object: Meta, fits: (event: ClusterEvent) => boolean): string | undefined {
    const { namespace, name, uid } = object;
    // Events outlive their object, so the UID is compared: a new object may have the same name.
    const isOwn = ({ about }: ClusterEvent): boolean => !about.uid || !uid || about.uid === uid;
    return this.#events
      .get(referenceKey({ kind, namespace, name }))
      ?.find((event) => event.isWarning && isOwn(event) && fits(event))?.text;
  }
}
