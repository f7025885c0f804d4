// The fields of a pod that only `--connect` needs. The pod is read anew for them, just before it is dialled.
import { causeText } from '../inventory/model/why-unready.ts';
import type { Resource } from '../kube/resource.ts';
import { conditionOf } from '../model/fields.ts';
import { canonicalIp } from '../model/ip.ts';
import type { List, Loose, WireCondition } from '../model/wire.ts';

type WireProbed = Loose<{ port: number | string; host: string }>;
type WireSecurity = Loose<{ runAsUser: number }>;

type WireDialledPod = Loose<{
  spec: Loose<{
    securityContext: WireSecurity;
    containers: List<{
      ports: List<{ name: string; containerPort: number }>;
      readinessProbe: Loose<Record<'httpGet' | 'tcpSocket' | 'grpc', WireProbed>>;
      securityContext: WireSecurity;
    }>;
  }>;
  status: Loose<{
    podIP: string;
    conditions: readonly WireCondition[];
    ephemeralContainerStatuses: List<{
      name: string;
      state: Loose<{
        waiting: Loose<{ reason: string; message: string }>;
        running: object;
        terminated: Loose<{ reason: string; message: string }>;
      }>;
    }>;
  }>;
}>;

export interface DialledPod {
  /** The API server's proxy dials only this address. */
  readonly firstIp: string;
  /** The ports that the kubelet reaches at that address: those of a ready pod's readiness probes. */
  readonly provenPorts: readonly number[];
  /** A user other than root that the pod runs as. */
  readonly user: number | undefined;
  /** The state of each ephemeral container that has one, by name. */
  readonly ephemeral: ReadonlyMap<string, ContainerState>;
}

export interface ContainerState {
  readonly hasStarted: boolean;
  /** Why the container cannot start. '' if nothing is wrong. */
  readonly failure: string;
}

function project({ spec, status }: WireDialledPod): DialledPod {
  const containers = spec?.containers ?? [];
  const probed = containers.flatMap(({ readinessProbe: probe, ports }) => {
    const { port, host } = probe?.httpGet ?? probe?.tcpSocket ?? probe?.grpc ?? {};
    const number = typeof port === 'string' ? ports?.find(({ name }) => name === port)?.containerPort : port;
    return number && !host ? number : [];
  });
  const states = (status?.ephemeralContainerStatuses ?? []).map(({ name, state }) => {
    const { waiting, running, terminated } = state ?? {};
    const isStuck = /Err|BackOff|Invalid/.test(waiting?.reason ?? '');
    const cause = isStuck ? waiting : terminated?.reason === 'StartError' ? terminated : undefined;
    return [
      name ?? '',
      { hasStarted: Boolean(running ?? terminated), failure: cause ? causeText(cause) : '' },
    ] as const;
  });
  return {
    firstIp: canonicalIp(status?.podIP ?? ''),
    provenPorts: conditionOf(status?.conditions, 'Ready')?.status === 'True' ? probed : [],
    user: [spec, ...containers].map((part) => part?.securityContext?.runAsUser).find(Boolean) ?? undefined,
    ephemeral: new Map(states),
  };
}

export const DIALLED_PODS: Resource<DialledPod> = {
  apiVersion: 'v1',
  kind: 'Pod',
  plural: 'pods',
  project: (wire) => project(wire as WireDialledPod),
};
