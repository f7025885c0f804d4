// What the read-only commands say on standard error about an answer that is partial or empty.
import { fullTitleOf, some } from '../diagnose/finding.ts';
import type { ServiceReport } from '../diagnose/report.ts';
import { controllerStatus } from '../inventory/controllers.ts';
import type { Input } from '../inventory/input.ts';
import { KINDS } from '../inventory/kinds.ts';
import type { ServiceDetail } from '../inventory/model/details.ts';
import type { MissingNamespace } from '../inventory/names.ts';
import { noSuch, suggestion } from '../inventory/spelling.ts';
import { groupBy } from '../model/group.ts';
import { keyOf, type Named } from '../model/objects.ts';
import { UserError } from '../runtime/errors.ts';
import { serviceName } from './connect.ts';
import { remark } from './output.ts';

export function remarkOnMissingNamespace({ name, others }: MissingNamespace): void {
  remark(`Namespace "${name}" does not exist.${suggestion(name, others)}`);
}

/** Prints what could not be read, and each of the `misses`. If the namespace does not exist, it prints only that. */
export async function remarkOnInput(
  input: Input,
  misses: readonly string[] = [],
  needsService = false,
): Promise<void> {
  const { gaps } = input.inventory;
  // With `--live` a missing namespace is no mistake, because the apply may create it.
  const missing = input.isPreview ? undefined : await input.cluster?.missingNamespace();
  if (missing || misses.length > 0) process.exitCode = 1;
  if (missing) remarkOnMissingNamespace(missing);
  const [forbidden, failed] = [gaps.labels('forbidden'), gaps.labels('failed')];
  const zones = gaps.hides(KINDS.nodes.resource.plural) ? ' Without Nodes there are no zones.' : '';
  if (forbidden.length > 0)
    remark(`Partial answer: you are forbidden to read ${forbidden.join(', ')}.${zones}`);
  if (failed.length > 0) remark(`Partial answer: the API server failed to list ${failed.join(', ')}.`);
  for (const sentence of input.unchecked) remark(`Partial answer: ${sentence}`);
  if (missing) return;
  for (const miss of misses) remark(miss);
  if (needsService && input.ownServices.length === 0) remark(`There is no Service in ${input.place}.`);
}

export function remarkOnPolling({ inventory }: Input, services: readonly Named[]): void {
  const polled = services.filter((id) => inventory.needsPolling(id)).map(keyOf);
  if (polled.length > 0)
    remark(
      `This command neither resolves names nor probes, so it reports what is published for ${some(polled)}.`,
    );
}

/** Returns whether it has remarked on any Service. */
export function remarkOnUnknownController({ inventory }: Input, ids: readonly Named[]): boolean {
  const services = ids.flatMap((id) => inventory.cluster.service(id) ?? []);
  const unknown = services
    .filter((service) => controllerStatus(inventory, service).is === 'unknown')
    .map(keyOf);
  if (unknown.length === 0) return false;
  const cause = inventory.controllers?.isComplete
    ? 'no Lease of it was found'
    : inventory.offline
      ? 'the input may lack its Lease'
      : 'you are forbidden to list Leases in all namespaces';
  remark(`Partial answer: it is not known whether endpointer is alive for ${some(unknown)}, as ${cause}.`);
  return true;
}

/** Returns whether any step of `--from` or `--connect` has no verdict. */
export function remarkOnSteps(services: readonly ServiceReport[]): boolean {
  const open = services.flatMap(({ steps = [] }) => steps).filter(({ result }) => result === 'unknown');
  const causes = groupBy(open, ({ detail }) => detail);
  for (const [detail, steps] of causes)
    remark(`Partial answer on ${some(steps.map(({ target }) => target))}: ${detail}.`);
  return open.length > 0;
}

/** Returns the Services that the arguments name, or all without any, and remarks on the input. */
export async function pickServices(input: Input, args: readonly string[]): Promise<ServiceDetail[]> {
  const [all, wanted] = [input.ownServices, new Set(args.map(serviceName))];
  if (!input.cluster && all.length + wanted.size === 0) throw new UserError('the input has no Service');
  const known = all.map(({ name }) => name);
  const misses = [...wanted].filter((name) => !known.includes(name));
  await remarkOnInput(
    input,
    misses.map((name) => noSuch('Service', name, input.place, known)),
    wanted.size === 0,
  );
  for (const manifest of input.isPreview ? input.inventory.manifests.values() : [])
    for (const { cause } of manifest.refusals.filter(({ isUncertain }) => !isUncertain)) {
      remark(`The API server would refuse ${fullTitleOf(manifest)}: ${cause}.`);
      process.exitCode = 1;
    }
  return wanted.size > 0 ? all.filter(({ name }) => wanted.has(name)) : all;
}
