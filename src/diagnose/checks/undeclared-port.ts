import type { ContainerPort, ServicePort } from '../../model/objects.ts';
import {
  type Check,
  declaredPorts,
  isTransient,
  listensOn,
  mayGetMorePorts,
  ownersOf,
  type Subject,
} from '../check.ts';

/** A port with such a name is often in no Service, and cannot stand in for one that serves the application's requests. */
const SIDE_PORT = /metric|prom|telemetry|monitor|stats|health|probe|live|ready|status|pprof|debug/;

export const undeclaredPort: Check = {
  code: 'undeclared-port',
  *find(subject) {
    const { service, live } = subject;
    if (live.length === 0) return;
    for (const port of service.ports) {
      const { targetPort, protocol } = port;
      if (typeof targetPort !== 'number' || live.some(({ pod }) => listensOn(pod, port))) continue;
      // No other port is suggested for a headless Service, because its clients choose the port themselves.
      const spare =
        service.clusterIP === 'None' || mayGetMorePorts(subject) ? undefined : untargetedPort(subject, port);
      const message = `No pod declares targetPort ${targetPort}/${protocol}. They declare: ${declaredPorts(live)}.`;
      yield {
        severity: spare ? 'warning' : 'note',
        message: message + (spare ? ` Nothing targets ${spare.port}/${spare.protocol}.` : ''),
        fix: spare
          ? `If the process listens on ${spare.port}/${spare.protocol}, target that. If on ${targetPort}/${protocol}, declare it.`
          : 'Nothing, if the process listens there: a port need not be declared. Otherwise correct the targetPort.',
        culprits: ownersOf(live),
      };
    }
  },
};

/** A port that the pods declare and no Service targets: probably the one that was meant. */
function untargetedPort({ live, inventory }: Subject, wanted: ServicePort): ContainerPort | undefined {
  const pod = live.find((verdict) => !isTransient(verdict) && verdict.pod.ports.length > 0)?.pod;
  if (!pod) return undefined;
  const targets = inventory
    .servicesSelecting(pod)
    .flatMap((id) => inventory.cluster.service(id)?.ports ?? []);
  return pod.ports.find(
    ({ name, port, protocol }) =>
      SIDE_PORT.test(name) === SIDE_PORT.test(wanted.name) &&
      !targets.some((one) => one.protocol === protocol && [name, port].includes(one.targetPort)),
  );
}
