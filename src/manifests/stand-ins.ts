// Pods that do not exist yet, made up from their workloads so that the planner has something to select.
import { podDetail, type PodDetail, templateOf, type Workload } from '../model/details.ts';
import { labelsOf } from '../model/fields.ts';
import type { WirePodDetail, WireWorkload } from '../model/wire-details.ts';

export const MAX_STAND_INS = 200_000;
export const STAND_IN_NODE = 'stand-in';

/** Reserved for documentation by RFC 5737, so they can be no one's real address. They repeat once used up. */
const IPV4_RANGES = ['192.0.2', '198.51.100', '203.0.113'];

export class StandIns {
  readonly #nodeNames: readonly string[];
  #made = 0;

  constructor(nodeNames: readonly string[]) {
    this.#nodeNames = nodeNames;
  }

  countFor({ kind, replicas }: Workload): number {
    return kind === 'DaemonSet' ? Math.max(1, this.#nodeNames.length) : replicas;
  }

  forPod(pod: WirePodDetail): PodDetail {
    return this.#running(podDetail(pod), {});
  }

  forWorkload(workload: Workload, wire: WireWorkload): PodDetail[] {
    const { kind, namespace, name, uid } = workload;
    const template = templateOf(wire);
    const jobLabels = kind === 'Job' && { 'job-name': name, 'batch.kubernetes.io/job-name': name };
    const labels = { ...template?.metadata?.labels, ...jobLabels };
    const metadata = { namespace, labels, annotations: template?.metadata?.annotations };
    const model = { ...podDetail({ metadata, spec: template?.spec }), controller: { kind, name, uid } };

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
      ready: true,
      gated: false,
      whyUnready: '',
      containers: model.containers.map(({ name }) => ({ name, ready: true })),
      nodeName: nodeName || (this.#nodeNames.length > 0 ? STAND_IN_NODE : ''),
      ipv4: `${IPV4_RANGES[Math.floor(serial / 254) % IPV4_RANGES.length]}.${(serial % 254) + 1}`,
      ipv6: `2001:db8::${high === '0' ? '' : `${high}:`}${low}`,
    };
  }
}
