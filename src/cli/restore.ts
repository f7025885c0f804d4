// `release --restore`: says what becomes of each Service, asks, and gives back those that lose nothing.
import { serviceKeysOf } from '../cluster/view/cluster.ts';
import { listServices, type WayBack, wayBackOf } from '../controller/leaving/dependents.ts';
import { ourObjects } from '../controller/leaving/release.ts';
import {
  giveSelector,
  handOverSlices,
  hasHandWrittenEndpoints,
  STOCK_PATIENCE_MS,
} from '../controller/leaving/restore.ts';
import { noSuch } from '../inventory/spelling.ts';
import type { Connection } from '../kube/connection.ts';
import { ApiError } from '../kube/errors.ts';
import { keyOf, type Service } from '../model/objects.ts';
import { formatSelector, selectorFromPairs } from '../model/selector.ts';
import { optsIn } from '../plan/routing.ts';
import { messageOf } from '../runtime/errors.ts';
import { plural } from '../runtime/text.ts';
import { agrees } from './consent.ts';
import type { Format } from './flags.ts';
import { print, printData, remark, table } from './output.ts';

interface Options {
  readonly namespace: string | undefined;
  readonly names: readonly string[];
  readonly yes?: boolean | undefined;
  readonly output: Format;
}

interface Candidate extends WayBack {
  readonly service: Service;
}

export async function restore(connection: Connection, options: Options): Promise<void> {
  const candidates = await candidatesIn(connection, options);
  const restorable = candidates.filter(({ losses }) => losses.length === 0);
  const kept = candidates.length - restorable.length;
  if (options.output === 'table' && candidates.length > 0)
    print(table(['NAMESPACE', 'SERVICE', 'WAY BACK'], candidates.map(rowOf)));
  const question = `Give ${plural(restorable.length, 'Service')} back to stock?`;
  const isAgreed = restorable.length === 0 || options.yes || (await agrees(question, 'nothing was changed'));
  const restored = isAgreed ? await giveBack(connection, restorable) : new Set<string>();

  if (options.output !== 'table') {
    const services = candidates.map(({ service, selector, losses }) => {
      const { namespace, name } = service;
      return { namespace, name, restored: restored.has(keyOf(service)), selector, losses };
    });
    printData({ services }, options.output);
  }
  if (restored.size < candidates.length) process.exitCode = 1;
  if (!isAgreed) return remark('Nothing was changed.');
  if (restored.size > 0)
    remark(
      `Gave ${plural(restored.size, 'Service')} back to stock. Change the manifests too, or the next apply undoes this.`,
    );
  if (kept > 0) remark(`Left ${plural(kept, 'Service')} unchanged, as no plain selector says the same.`);
}

/** A Service that has its selector back counts for as long as slices of ours are left. So a second run finishes the first. */
async function candidatesIn({ api }: Connection, { namespace, names }: Options): Promise<Candidate[]> {
  const [all, objects] = await Promise.all([listServices(api, [namespace]), ourObjects(api, namespace)]);
  const withSlices = new Set(objects.filter(({ kind }) => kind === 'EndpointSlice').flatMap(serviceKeysOf));
  const dependents = all.filter(
    (service) => optsIn(service) || (service.selector && withSlices.has(keyOf(service))),
  );
  const [place, known] = [
    namespace ? `namespace ${namespace}` : 'any namespace',
    dependents.map(({ name }) => name),
  ];
  if (names.length + dependents.length === 0) remark(`No Service in ${place} depends on endpointer.`);
  for (const name of names.filter((one) => !known.includes(one))) {
    process.exitCode = 1;
    remark(noSuch('opted-in Service', name, place, known));
  }
  const candidates: Candidate[] = [];
  for (const service of dependents.filter(({ name }) => names.length === 0 || names.includes(name))) {
    const way = wayBackOf(service);
    const isOccupied = way.selector && (await hasHandWrittenEndpoints(api, service));
    candidates.push(
      isOccupied
        ? { service, selector: undefined, losses: ['its hand-written Endpoints'] }
        : { service, ...way },
    );
  }
  return candidates;
}

function rowOf({ service: { namespace, name }, selector, losses }: Candidate): string[] {
  if (losses.length > 0) return [namespace, name, `none: it would lose ${losses.join('; ')}`];
  return [
    namespace,
    name,
    selector
      ? `spec.selector ${formatSelector(selectorFromPairs(selector))}`
      : 'delete the slices that are left',
  ];
}

/** One Service that fails stops no other. Returns the keys of those that stock has taken over. */
async function giveBack(connection: Connection, candidates: readonly Candidate[]): Promise<Set<string>> {
  const attempt = <T>(service: Service, step: Promise<T>): Promise<T | undefined> =>
    step.catch((error: unknown) => {
      if (!(error instanceof ApiError)) throw error;
      return void remark(`Service ${keyOf(service)}: ${messageOf(error)}`);
    });
  const selecting: Service[] = [];
  for (const { service, selector } of candidates) {
    const changed = selector
      ? await attempt(service, giveSelector(connection.api, service, selector))
      : service;
    if (changed) selecting.push(changed);
  }
  const [restored, deadline] = [new Set<string>(), connection.clock.now() + STOCK_PATIENCE_MS];
  for (const service of selecting) {
    const isDone = await attempt(service, handOverSlices(connection, service, deadline));
    if (isDone) restored.add(keyOf(service));
    if (isDone === false)
      remark(
        `Service ${keyOf(service)} has its selector, but stock has not published its pods, so our slices stay. Check kube-controller-manager, and run this again.`,
      );
  }
  return restored;
}
