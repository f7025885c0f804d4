// Pods that do not exist yet, made up from their workloads so that the planner has something to select.
import type { Inventory } from '../inventory/inventory.ts';
import { nodeDetail, podDetail, type PodDetail, STAND_IN_NODE } from '../inventory/model/details.ts';
import { READY } from '../inventory/model/why-unready.ts';
import type { WirePodDetail, WireWorkload } from '../inventory/model/wire-details.ts';
import { isBatch, templateOf, type Workload } from '../inventory/model/workload.ts';
import { labelsOf } from '../model/fields.ts';
import { UserError } from '../runtime/errors.ts';

/** The limit is for the stand-ins, and also for their endpoints: a pod has one in each Service that selects it. */
const MAX_STAND_INS = 200_000;

/** RFC 5737 reserves these ranges for documentation, so no real pod has them. Addresses repeat once all are used. */
const IPV4_RANGES = ['192.0.2', '198.51.100', '203.0.113'];

export interface WorkloadManifest {
  readonly workload: Workload;
  readonly wire: WireWorkload;
}

/** The manifests that would result in pods on a cluster. */
export interface Unstarted {
  readonly pods: WirePodDetail[];
  readonly workloads: Map<string, WorkloadManifest>;
}

/** Adds stand-ins when there are only manifests and no cluster. */
export function addStandIns(inventory: Inventory, unstarted: Unstarted): void {
  const standIns = new StandIns(inventory);
  const workloads = [...unstarted.workloads.values()].filter(({ workload }) => {
    const { controller, namespace, uid } = workload;
    const parent =
      controller && inventory.workloadsOf(controller.kind).get({ namespace, name: controller.name });
    // In a dump that has pods, a workload without any really has none.
    return !parent && !(uid && inventory.hasRealPods) && !hasPods(inventory, workload);
  });
  standIns.checkLimit(workloads);
  const made = [
    ...unstarted.pods.map((pod) => standIns.forPod(pod)),
    ...workloads.flatMap((one) =>
      asReported(standIns.forWorkload(one), one).filter((pod) => !inventory.cluster.pod(pod)),
    ),
  ];
  standIns.start(made);
}

/** A workload from a cluster has only as many pods as its status says, and only as many of them are ready. */
function asReported(pods: PodDetail[], { workload, wire: { status } }: WorkloadManifest): PodDetail[] {
  const isReported = status && (workload.uid || status.observedGeneration || status.conditions?.length);
  if (!isReported || isBatch(workload)) return pods;
  const ready = status.readyReplicas ?? status.numberReady ?? 0;
  const whyUnready = `the status of ${workload.kind} ${workload.name} counts it as not ready; add the pods to the input to see why`;
  return pods.slice(0, status.replicas ?? status.currentNumberScheduled ?? ready).map((pod, index) => {
    const containers = pod.containers.map((container) => ({ ...container, ready: false }));
    return index < ready ? pod : { ...pod, ready: false, containers, whyUnready };
  });
}

function hasPods(inventory: Inventory, workload: Workload): boolean {
  const { namespace, name, selector } = workload;
  if (inventory.owners.podsOf(workload).length > 0) return true;
  // The selector is tried too, because the ReplicaSets may be missing from the input, or the pods written by hand.
  return (selector ? inventory.cluster.podsMatching(namespace, selector) : []).some(
    ({ phase, ipv4, ipv6, controller }) => {
      const hasStatus = Boolean(phase || ipv4 || ipv6);
      return (
        hasStatus &&
        (!controller ||
          controller.name === name ||
          (controller.kind === 'ReplicaSet' && controller.name.startsWith(`${name}-`)))
      );
    },
  );
}

export class StandIns {
  readonly #inventory: Inventory;
  readonly #nodeNames: readonly string[];
  #made = 0;
  #endpoints = 0;

  constructor(inventory: Inventory) {
    this.#inventory = inventory;
    this.#nodeNames = inventory.stores.nodes
      .list()
      .map(({ name }) => name)
      .sort();
  }

  checkLimit(workloads: readonly WorkloadManifest[]): void {
    const total = workloads.reduce((sum, { workload }) => sum + this.countFor(workload), 0);
    if (total > MAX_STAND_INS)
      throw new UserError(`the workloads ask for ${total} replicas in all; the limit is ${MAX_STAND_INS}`);
  }

  start(pods: readonly PodDetail[]): void {
    const { stores } = this.#inventory;
    let previous: PodDetail | undefined;
    let services = 0;
    for (const pod of pods) {
      // The pods of one workload share their labels, unless it is a StatefulSet.
      if (pod.labels !== previous?.labels || pod.namespace !== previous.namespace)
        services = this.#inventory.servicesSelecting(pod).length;
      previous = pod;
      if ((this.#endpoints += services) > MAX_STAND_INS) {
        throw new UserError(
          `the Services would have over ${MAX_STAND_INS} endpoints in all, which is the limit; lower the replicas, or check fewer Services at once`,
        );
      }
      stores.pods.put(pod);
    }
    if (pods.some(({ nodeName }) => nodeName === STAND_IN_NODE))
      stores.nodes.put(nodeDetail({ metadata: { name: STAND_IN_NODE } }));
  }

  countFor({ kind, replicas }: Workload): number {
    return kind === 'DaemonSet' ? Math.max(1, this.#nodeNames.length) : replicas;
  }

  forPod(pod: WirePodDetail): PodDetail {
    return this.#running(podDetail(pod), {});
  }

  forWorkload({ workload, wire }: WorkloadManifest): PodDetail[] {
    const { kind, namespace, name, uid } = workload;
    const template = templateOf(wire);
    const jobLabels = kind === 'Job' && { 'job-name': name, 'batch.kubernetes.io/job-name': name };
    const labels = { ...template?.metadata?.labels, ...jobLabels };
    const metadata = { namespace, labels, annotations: template?.metadata?.annotations };
    const model = {
      ...podDetail({ metadata, spec: template?.spec }),
      controller: { kind, name, uid },
    };

    return Array.from({ length: this.countFor(workload) }, (_, index) => {
      if (kind !== 'StatefulSet') {
        const nodeName = (kind === 'DaemonSet' && this.#nodeNames[index]) || model.nodeName;
        return this.#running(model, { name: `${name}-${kind.toLowerCase()}-${index}`, nodeName });
      }
      const ordinal = String(index + (wire.spec?.ordinals?.start ?? 0));
      const podName = `${name}-${ordinal}`;
      return this.#running(model, {
        name: podName,
        hostname: podName,
        subdomain: wire.spec?.serviceName ?? '',
        labels: labelsOf({
          ...labels,
          'statefulset.kubernetes.io/pod-name': podName,
          'apps.kubernetes.io/pod-index': ordinal,
        }),
      });
    });
  }

  #running(model: PodDetail, changes: Partial<PodDetail>): PodDetail {
    const serial = this.#made++;
    const nodeName = changes.nodeName ?? model.nodeName;
    const [high, low] = [(serial >> 15).toString(16), ((serial % 0x8000) + 1).toString(16)];
    return {
      ...model,
      ...changes,
      standIn: true,
      phase: 'Running',
      running: true,
      ready: true,
      gated: false,
      ...READY,
      containers: model.containers.map(({ name }) => ({ name, ready: true, stopped: false })),
      nodeName: nodeName || (this.#nodeNames.length > 0 ? STAND_IN_NODE : ''),
      ipv4: `${IPV4_RANGES[Math.floor(serial / 254) % IPV4_RANGES.length]}.${(serial % 254) + 1}`,
      ipv6: `2001:db8::${high === '0' ? '' : `${high}:`}${low}`,
    };
  }
}
