// Opens the connections of `--connect`, and gathers what came of them. It judges nothing.
import { canDial, type Destination, ipIn, type Party } from '../inventory/path/parties.ts';
import type { Api } from '../kube/client/api.ts';
import type { Connection } from '../kube/connection.ts';
import { familyOf } from '../model/ip.ts';
import { keyOf } from '../model/objects.ts';
import { messageOf, UserError } from '../runtime/errors.ts';
import { plural } from '../runtime/text.ts';
import { type ContainerOptions, type Run, runInPod } from './from-pod.ts';
import { type Answer, type Outcome, untried } from './outcome.ts';
import type { PlannedPort, PlannedService } from './plan.ts';
import { tryAtPodIp } from './pod-proxy.ts';
import { DIALLED_PODS } from './pod-spec.ts';
import { tryInside } from './port-forward.ts';
import { answerIn, connect, lookup, outcomeIn, type Report, type Task } from './script.ts';

export interface DialledBackend {
  readonly destination: Destination;
  /** From the API server to the pod's IP. */
  readonly atPodIp: Outcome;
  /** From inside the pod to localhost. */
  readonly inside: Outcome;
  /** From the client. Undefined if there is none, or if it lacks the address's family. */
  readonly direct: Outcome | undefined;
}

export interface DialledPort extends Pick<PlannedPort, 'port' | 'further' | 'whyUntried'> {
  readonly clusterIps: readonly { readonly ip: string; readonly outcome: Outcome }[];
  readonly backends: readonly DialledBackend[];
}

/** What came of dialling one Service. */
export interface Dialled {
  readonly client: Party | undefined;
  /** The Service's DNS name without the cluster's domain, and the address that it should have. */
  readonly name: string;
  readonly clusterIp: string | undefined;
  readonly answer: Answer;
  readonly ports: readonly DialledPort[];
}

/** Returns the result for each Service, by `keyOf`. */
export async function dial(
  connection: Connection,
  planned: readonly PlannedService[],
  client: Party | undefined,
  options: ContainerOptions,
): Promise<Map<string, Dialled>> {
  const nameOf = ({ service }: PlannedService): string => `${service.name}.${service.namespace}.svc`;
  const lookupOf = (one: PlannedService): Task => lookup(nameOf(one), one.service.families[0] ?? 'IPv4');
  const clusterIpsOf = ({ clusterIps }: PlannedPort): string[] =>
    clusterIps.filter((ip) => client && ipIn(familyOf(ip), client));
  const isDirect = (destination: Destination): boolean =>
    client !== undefined && canDial(client, destination);
  const ports = planned.flatMap((one) => one.ports);
  const destinations = ports.flatMap((port) => port.destinations);
  const tasks = [
    ...planned.map(lookupOf),
    ...ports.flatMap((port) => clusterIpsOf(port).map((ip) => connect(ip, port.port.port))),
    ...destinations.filter(isDirect).map(({ ip, port }) => connect(ip, port.port)),
  ];

  options.onProgress(`Trying ${plural(destinations.length, 'backend port')} through the API server.`);
  const viaApiServer = new Map(
    await Promise.all(
      destinations.map(async (one) => [one, await throughApiServer(connection.api, one)] as const),
    ),
  );
  const run: Run = client?.pod
    ? await runInPod(connection, client.pod, tasks, options)
    : { reports: new Map(), whyMissing: '' };
  const read = <T>(task: Task, parse: (report: Report) => T): T | ReturnType<typeof untried> => {
    const report = run.reports.get(tasks.findIndex((other) => other.join() === task.join()));
    return report ? parse(report) : untried(run.whyMissing);
  };

  const dialledPort = (port: PlannedPort): DialledPort => ({
    ...port,
    clusterIps: clusterIpsOf(port).map((ip) => ({
      ip,
      outcome: read(connect(ip, port.port.port), outcomeIn),
    })),
    backends: [...viaApiServer]
      .filter(([destination]) => port.destinations.includes(destination))
      .map(([destination, outcomes]) => ({
        destination,
        ...outcomes,
        direct: isDirect(destination)
          ? read(connect(destination.ip, destination.port.port), outcomeIn)
          : undefined,
      })),
  });
  return new Map(
    planned.map((one) => [
      keyOf(one.service),
      {
        client,
        name: nameOf(one),
        clusterIp: one.clusterIps[0],
        answer: read(lookupOf(one), answerIn),
        ports: one.ports.map(dialledPort),
      },
    ]),
  );
}

async function throughApiServer(
  api: Api,
  { party: { pod }, ip, port: { port } }: Destination,
): Promise<Pick<DialledBackend, 'atPodIp' | 'inside'>> {
  if (!pod) {
    const outcome = untried('the API server dials only pods, so it takes --from to try this backend');
    return { atPodIp: outcome, inside: outcome };
  }
  const atPodIp = async (): Promise<Outcome> => {
    const present = await api.get(DIALLED_PODS, pod);
    if (present?.firstIp !== ip)
      return untried(`the API server dials only a pod's first address, which is not ${ip}`);
    const outcome = await tryAtPodIp(api, pod, ip, port);
    const [proven] = present.provenPorts;
    if (outcome.is !== 'refused' || proven === undefined) return outcome;
    // If even a port that the kubelet reaches is refused, a firewall on the API server's way is refusing.
    const control = present.provenPorts.includes(port) ? outcome : await tryAtPodIp(api, pod, ip, proven);
    return control.is === 'refused'
      ? {
          is: 'no-answer',
          why: "the API server is refused even where the kubelet's probe succeeds; its way to pods may be closed",
        }
      : outcome;
  };
  const [outside, inside] = await Promise.all([
    atPodIp().catch(asUntried),
    tryInside(api, pod, port).catch(asUntried),
  ]);
  return { atPodIp: outside, inside };
}

function asUntried(error: unknown): Outcome {
  if (error instanceof UserError || (error instanceof Error && 'code' in error))
    return untried(messageOf(error));
  throw error;
}
