import { groupBy } from '../../model/group.ts';
import { lacksPorts } from '../../plan/verdict.ts';
import {
  type Check,
  declaredPorts,
  isTransient,
  listensOn,
  ownersOf,
  type PodVerdict,
  type Subject,
} from '../check.ts';
import { some, titleOf } from '../finding.ts';

/** The pods of workloads that serve none of the Service's ports, beside others that do. */
export function strangersIn({ service, live }: Subject): PodVerdict[] {
  const groups = [
    ...groupBy(
      live.filter((verdict) => !isTransient(verdict)),
      ({ owner }) => titleOf(owner),
    ).values(),
  ];
  const isMisnamed = misnamesPort(live);
  const deaf = groups.filter(
    (group) =>
      !group.some(
        (verdict) => isMisnamed(verdict) || service.ports.some((port) => listensOn(verdict.pod, port)),
      ),
  );
  if (deaf.length === groups.length) return [];
  // A bare pod that gets no traffic is more likely one of the family, with a port missing.
  return deaf.flat().filter(({ pod, backend }) => pod.controller ?? !lacksPorts(backend, service));
}

/** Tells a pod that has, under another name, a port on which the others serve. */
export function misnamesPort(pods: readonly PodVerdict[]): (verdict: PodVerdict) => boolean {
  const served = new Set(pods.flatMap(({ backend }) => backend.ports.ports.map(({ port }) => port)));
  return ({ pod, backend }) =>
    pod.ports.some(({ port }) => served.has(port) && !backend.ports.ports.some((own) => own.port === port));
}

export const selectsUnrelated: Check = {
  code: 'selects-unrelated',
  *find(subject) {
    const { service, live, inventory } = subject;
    const strangers = strangersIn(subject);
    const excluded = new Set(strangers);
    const family = ownersOf(live.filter((verdict) => !isTransient(verdict) && !excluded.has(verdict)));
    if (strangers.length > 0) {
      const culprits = ownersOf(strangers);
      const [caught, meant] = [some(culprits.map(titleOf)), some(family.map(titleOf))];
      const getsTraffic = strangers.some(({ backend }) => !lacksPorts(backend, service));
      yield {
        severity: getsTraffic ? 'warning' : 'note',
        message: `Beside ${meant}, the selector catches ${caught}, which has ${declaredPorts(strangers)} and not ${some(service.ports.map(({ targetPort }) => String(targetPort)))}.${getsTraffic ? ' It gets a share of the requests.' : ''}`,
        fix: `Select on a label that only ${meant} has.`,
        culprits,
      };
    }
    const own = family.find(({ name }) => name === service.name);
    const namesakes = family.filter(
      (owner) => owner.name !== service.name && inventory.cluster.service(owner),
    );
    if (!own || namesakes.length === 0) return;
    yield {
      severity: 'note',
      message: `Beside ${titleOf(own)}, the selector catches ${some(namesakes.map(titleOf))}, which has a Service of its own name.`,
      fix: `Unless both should get this traffic, select on a label that only ${titleOf(own)} has.`,
      culprits: namesakes,
    };
  },
};
