// The pipeline of `explain`: read, check, read what the findings ask for, check again, and connect if asked to.
import type { Dialled } from '../dial/dial.ts';
import type { ContainerOptions } from '../dial/from-pod.ts';
import { planDials } from '../dial/plan.ts';
import type { Input } from '../inventory/input.ts';
import { KINDS, WORKLOAD_KINDS } from '../inventory/kinds.ts';
import { Links } from '../inventory/links.ts';
import { type ClientName, clientParties, titleOfClient } from '../inventory/path/client.ts';
import type { Party } from '../inventory/path/parties.ts';
import { GATEWAYS, PATH_KINDS } from '../inventory/path-kinds.ts';
import type { ClusterReader, Needs } from '../inventory/reads/cluster-reader.ts';
import {
  readBackends,
  readCalled,
  readCauses,
  readForAll,
  readForNamed,
  readHistory,
  readNearMisses,
} from '../inventory/reads/explain.ts';
import { readForUrls, readFrontDoor } from '../inventory/reads/front-door.ts';
import { readCallerPods, readClientPath, readClusterBasics } from '../inventory/reads/path.ts';
import { UserError } from '../runtime/errors.ts';
import type { Confirm } from './check.ts';
import { focusOn } from './focus.ts';
import { touchedBy, withdrawAbandoned } from './preview.ts';
import type { ServiceReport } from './report.ts';
import { callersInFocus, type Explanation, linksInFocus, runChecks } from './run-checks.ts';
import type { Target } from './targets.ts';

export interface Examination extends Explanation {
  /** A sentence for each target that leads to no Service. */
  readonly misses: readonly string[];
}

export interface Question {
  /** Without targets, every Service is examined. */
  readonly targets: readonly Target[];
  readonly client: ClientName | undefined;
  /** Set with `--connect`. */
  readonly connect: ContainerOptions | undefined;
}

export const EXPLAIN_NEEDS: Needs = {
  required: [KINDS.services, KINDS.pods],
  optional: [KINDS.nodes, KINDS.endpoints, KINDS.slices, ...Object.values(WORKLOAD_KINDS), ...PATH_KINDS],
};

export async function examine(input: Input, { targets, client, connect }: Question): Promise<Examination> {
  const { inventory, cluster, isPreview } = input;
  const parties = (): Party[] => (client ? clientParties(client, input) : []);
  const check = (
    wanted: readonly Target[],
    confirm: Confirm,
    dialled?: Map<string, Dialled>,
  ): Examination => {
    const focus = focusOn(wanted, input);
    return { ...runChecks(inventory, focus, confirm, { client: parties(), dialled }), misses: focus.misses };
  };
  if (!cluster) {
    requireClient(client, input);
    return check(targets, () => true);
  }

  // 1. Read. What a target leads to after an apply is not known yet, so a preview first examines every Service.
  const present = isPreview ? [] : targets;
  const isNarrow = present.length > 0 && present.every(({ is }) => is !== 'workload');
  const names = present.flatMap((target) => (target.is === 'service' ? target.name : []));
  await (isNarrow ? readForNamed(cluster, inventory, names) : readForAll(cluster));
  const urls = targets.filter((target) => target.is === 'url');
  if (urls.length > 0)
    await readForUrls(
      cluster,
      inventory,
      urls.flatMap(({ service }) => service ?? []),
    );
  if (targets.some((target) => target.is === 'caller' && target.kind === GATEWAYS))
    await cluster.add(GATEWAYS, cluster.scopes);
  await readFocus(input, cluster, present, client);
  if (!isPreview) requireClient(client, input);

  // 2. Check. Each difference from what is published is only a suspicion, as a controller may be at work on it.
  const suspicions = new Set<string>();
  const wasSuspected: Confirm = (suspicion) => suspicions.has(suspicion);
  let found = check(present, (suspicion) => Boolean(suspicions.add(suspicion)));

  // 3. Read what the findings ask for, and check again. A suspicion counts only if the second look shows it too.
  const troubled = found.services.filter(isTroubled);
  if (suspicions.size > 0) {
    await input.lookAgain();
    await readFocus(input, cluster, present, client);
  }
  if (troubled.length > 0 || suspicions.size > 0) {
    const { services } = focusOn(present, input);
    await Promise.all([readCauses(cluster, troubled), readNearMisses(cluster, inventory, services)]);
    found = check(present, wasSuspected);
  }

  // 4. Open real connections, and check once more with what came of them.
  if (connect && found.services.length > 0) {
    const [from] = parties();
    if (from && (!from.pod || from.pod.standIn))
      throw new UserError(`--connect needs a pod to connect from, but ${from.title} has none`);
    const planned = planDials(inventory, focusOn(targets, input).services);
    // The code that dials is loaded only now, because its WebSocket client would slow every other run.
    const { dial } = await import('../dial/dial.ts');
    return check(targets, wasSuspected, await dial(cluster.connection, planned, from, connect));
  }
  if (!isPreview) return found;

  // 5. Apply the manifests in memory, and check that state. Nothing of it is published, so only earlier suspicions count.
  await input.applyManifests();
  withdrawAbandoned(
    inventory,
    found.services.filter(({ managed }) => managed),
  );
  await readFocus(input, cluster, targets, client);
  requireClient(client, input);
  const after = check(targets, wasSuspected);
  return targets.length > 0 ? after : { ...after, ...touchedBy(inventory, found, after) };
}

/** Reads the Services that the targets call in other namespaces, and then the backends of all Services in focus. */
async function readFocus(
  input: Input,
  cluster: ClusterReader,
  targets: readonly Target[],
  client: ClientName | undefined,
): Promise<void> {
  const { inventory } = input;
  const focus = focusOn(targets, input);
  const links = linksInFocus(new Links(inventory), focus);
  await readCalled(cluster, links, focus.services);
  const { services } = focusOn(targets, input);
  await Promise.all([
    readBackends(cluster, inventory, services),
    readFrontDoor(cluster, inventory, callersInFocus(links, focus, inventory)),
    readHistory(cluster, targets.length > 0 ? services : []),
    readClusterBasics(cluster, inventory),
  ]);
  await Promise.all([
    cluster.readControllers(services),
    client ? readClientPath(input, cluster, client, services) : readCallerPods(cluster, inventory, links),
  ]);
}

function requireClient(client: ClientName | undefined, input: Input): void {
  if (!client || client.is === 'ip' || clientParties(client, input).length > 0) return;
  const place = client.namespace ?? input.namespace;
  const isHidden = ['pods', client.kind?.resource.plural].some(
    (plural) => plural && input.inventory.gaps.hides(plural, place),
  );
  const where = place ? `namespace ${place}` : input.place;
  throw new UserError(
    isHidden
      ? `cannot read the client ${titleOfClient(client)}: that is forbidden, or it failed`
      : `the client ${client.type}/${client.name} is not in ${where}; for another namespace, write --from NAMESPACE/TYPE/NAME`,
  );
}

function isTroubled({ findings, pods }: ServiceReport): boolean {
  return findings.some(({ severity }) => severity !== 'note') || pods.some(({ state }) => state !== 'ready');
}
