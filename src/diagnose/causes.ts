import type { Inventory } from '../inventory/inventory.ts';
import type { PodDetail } from '../inventory/model/details.ts';
import type { ClusterEvent } from '../inventory/model/event.ts';
import { referenceKey } from '../inventory/model/references.ts';
import type { Workload } from '../inventory/model/workload.ts';
import { reasonText } from '../inventory/verdict-text.ts';
import { groupBy } from '../model/group.ts';
import type { Meta } from '../model/objects.ts';
import type { Verdict } from '../plan/verdict.ts';

/** The failures that the kubelet reports only in Events. The others are in the pod's status. */
const POD_REASONS =
  /^(?:Unhealthy|NetworkNotReady|Failed(?:Mount|AttachVolume|CreatePodSandBox|PostStartHook))$/;
const BALANCER_REASONS = /LoadBalancer|Allocat|DeployModel|BuildModel/;
/** Events about hints, or about the API server's repair of cluster IPs and node ports, do not explain missing endpoints. */
const HARMLESS_REASONS = /TopologyAwareHints|ClusterIP|IPAddress|^Port/;
/** These Events report an effect. Quoting them would hide the Event that reports its cause. */
const EFFECT_REASONS = /^(?:NoActivePod|FallbackChanged|FailingOpen|BackendFailed)$/;

const isAboutBalancer = (reason: string): boolean =>
  BALANCER_REASONS.test(reason) && !HARMLESS_REASONS.test(reason);

/** What the cluster itself says about failures, in statuses and Warning Events. */
export class Causes {
  readonly #inventory: Inventory;
  /** The Warning Events of each object, latest first. */
  readonly #warnings: ReadonlyMap<string, readonly ClusterEvent[]>;

  constructor(inventory: Inventory) {
    this.#inventory = inventory;
    const warnings = inventory.stores.events.list().filter(({ isWarning }) => isWarning);
    this.#warnings = groupBy(
      warnings.sort((a, b) => b.lastSeen - a.lastSeen),
      ({ namespace, about }) => referenceKey({ ...about, namespace }),
    );
  }

  /** A verdict's reasons in words. For an unready pod, the last failure that the kubelet reported is added. */
  reasonFor(verdict: Verdict<PodDetail>): string {
    const { pod } = verdict.backend;
    const isFailing = pod && !pod.ready && !pod.finished && !pod.terminating;
    const failure = isFailing && this.#latest('Pod', pod, (reason) => POD_REASONS.test(reason));
    return reasonText(verdict) + (failure ? ` (${failure})` : '');
  }

  whyNoPods(workload: Workload): string | undefined {
    return [workload, ...this.#inventory.owners.childrenOf(workload)]
      .map((one) => one.failure || this.#latest(one.kind, one, (reason) => reason === 'FailedCreate'))
      .find(Boolean);
  }

  /** Stock reports a failure to write an Endpoints on that object, and any other failure on the Service. */
  whyUnpublished(service: Meta): string | undefined {
    const isAboutEndpoints = (reason: string): boolean =>
      !isAboutBalancer(reason) && !HARMLESS_REASONS.test(reason);
    const isCause = (reason: string): boolean => isAboutEndpoints(reason) && !EFFECT_REASONS.test(reason);
    return (
      this.#latest('Service', service, isCause) ??
      this.#latest('Endpoints', { ...service, uid: '' }, isAboutEndpoints) ??
      this.#latest('Service', service, (reason) => reason === 'NoActivePod')
    );
  }

  whyNoBalancer(service: Meta): string | undefined {
    return this.#latest('Service', service, isAboutBalancer);
  }

  #latest(kind: string, object: Meta, fits: (reason: string) => boolean): string | undefined {
    const { namespace, name, uid } = object;
    // Events outlive their object, so the UID is compared: a new object may have the same name.
    return this.#warnings
      .get(referenceKey({ kind, namespace, name }))
      ?.find(({ about, reason }) => (!about.uid || !uid || about.uid === uid) && fits(reason))?.text;
  }
}
