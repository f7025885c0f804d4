// Gathers what the checks need to know about one Service.
import type { Dialled } from '../dial/dial.ts';
import { MultiMap } from '../indexes/multimap.ts';
import { controllerStatus } from '../inventory/controllers.ts';
import type { Inventory } from '../inventory/inventory.ts';
import type { PodDetail, ServiceDetail } from '../inventory/model/details.ts';
import type { Workload } from '../inventory/model/workload.ts';
import { byName, compareText, keyOf } from '../model/objects.ts';
import { matches } from '../model/selector.ts';
import { traitsOf } from '../plan/routing.ts';
import type { Verdict } from '../plan/verdict.ts';
import { PodVerdict, type Subject, type Surroundings } from './check.ts';
import { connectionSteps } from './path/connection-steps.ts';
import { publicationOf, type VisibleKinds } from './publication.ts';

export function subjectOf(
  service: ServiceDetail,
  surroundings: Surroundings,
  workloadsOf: MultiMap<string, Workload>,
  visibleKinds: VisibleKinds,
  dialled: Dialled | undefined,
): Subject {
  const { inventory, links, client } = surroundings;
  const assessment = inventory.assess(service);
  const isManaged = assessment.action === 'manage';
  const verdicts = (isManaged ? assessment.verdicts : []).toSorted((a, b) =>
    compareText(a.backend.id, b.backend.id),
  );
  const own = verdicts.filter(({ backend }) => backend.tier === 0);
  const pods = own.flatMap((verdict) => {
    const { pod, loan } = verdict.backend;
    return pod && !loan
      ? new PodVerdict(verdict, pod, { ...inventory.owners.topOwnerOf(pod), namespace: pod.namespace })
      : [];
  });
  const controller = controllerStatus(inventory, service);
  const followed = (isManaged ? traitsOf(assessment.routing) : []).flatMap(({ follows }) => follows ?? []);
  const isPolled = (): boolean =>
    [service.name, ...followed].some((name) =>
      inventory.needsPolling({ namespace: service.namespace, name }),
    );
  const unverified = controller.is === 'down' && isPolled() ? own.filter(mayHaveChanged) : [];
  return {
    ...surroundings,
    service,
    assessment,
    controller,
    unverified: new Set(unverified.map(({ backend }) => backend.id)),
    pods,
    live: pods.filter(({ pod }) => !pod.finished),
    fallbacks: verdicts.filter(({ backend }) => backend.tier > 0),
    hosts: own.filter(({ backend }) => !backend.pod || backend.loan),
    workloads: isManaged ? [...workloadsOf.get(keyOf(service))].sort(byName) : [],
    publication: publicationOf(inventory, service, visibleKinds(service.namespace)),
    callers: links.to(service),
    steps: [...(client?.stepsTo(service) ?? []), ...(dialled ? connectionSteps(dialled, surroundings) : [])],
  };
}

/** Without a controller, Kubernetes itself still knows about the pods that stock publishes, and those that are not ready. */
function mayHaveChanged({ backend: { bySpec, pod }, state }: Verdict<PodDetail>): boolean {
  return !bySpec && (pod ? pod.ready : state !== 'left-out');
}

export function workloadsByService(inventory: Inventory): MultiMap<string, Workload> {
  const byService = new MultiMap<string, Workload>();
  for (const workload of inventory.workloads()) {
    if (inventory.owners.hasKnownParent(workload)) continue;
    const services = inventory.servicesSelecting({
      namespace: workload.namespace,
      labels: workload.podLabels,
    });
    for (const id of services) {
      const service = inventory.cluster.service(id);
      const selector = service && inventory.selectorOf(service);
      // A workload that only a fallback selects is not one of the Service's own.
      if (selector && matches(selector, workload.podLabels)) byService.add(keyOf(id), workload);
    }
  }
  return byService;
}
