import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseDuration } from '../model/duration.ts';
import { type Cidr, parseCidr } from '../model/ip.ts';
import type { Selector } from '../model/selector.ts';
import { isDnsLabel, isNamespacedName, parseSelector } from '../model/selector-parser.ts';
import { EVERY_NAMESPACE, type Ranges, type Settings } from '../plan/settings.ts';
import { messageOf } from '../runtime/errors.ts';

export function refuse(expected: string): never {
  throw new InvalidArgumentError(`Expected ${expected}.`);
}

export function repeatable<T>(
  parse: (text: string) => T,
): (text: string, previous: readonly T[] | undefined) => T[] {
  return (text, previous = []) => [...previous, parse(text)];
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) =>
    /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max
      ? Number(text)
      : refuse(`a whole number from ${min} to ${max}`);
}

export function duration(text: string): number {
  return parseDuration(text) ?? refuse('a duration such as 500ms, 15s or 1m30s');
}

export function namespaceName(text: string): string {
  return isDnsLabel(text) ? text : refuse('a namespace name: lower-case letters, digits and "-"');
}

const isNamespaceOrAll = (text: string): boolean => text === EVERY_NAMESPACE || isDnsLabel(text);

/** Reads `KEY=CIDR,CIDR`. */
function rangesBy(
  isKey: (key: string) => boolean,
  expected: string,
): (text: string, previous: Ranges) => Ranges {
  return (text, previous) => {
    const [key = '', ranges = '', ...rest] = text.split('=');
    const cidrs = ranges.split(',').map(parseCidr);
    if (!isKey(key) || rest.length > 0 || cidrs.includes(undefined)) refuse(expected);
    return new Map(previous).set(key, [...(previous.get(key) ?? []), ...(cidrs as Cidr[])]);
  };
}

export function addClusterFlags(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'default: $KUBECONFIG, then ~/.kube/config, then in-cluster credentials')
    .option('--context <name>', 'the kubeconfig context to use')
    .option('--as <user>', 'act as this user or service account')
    .option('--as-group <group>', 'with --as, act as a member of this group; repeatable', repeatable(String))
    .option('--as-uid <uid>', 'with --as, act with this UID');
}

export interface PlannerFlags {
  readonly allowNetwork: Ranges;
  readonly allowNodes: readonly string[];
  readonly allowAddresses: Ranges;
  readonly allowSecret: readonly string[];
  readonly maxEndpointsPerSlice: number;
}

export function addPlannerFlags(command: Command, allowanceRemark = ''): Command {
  const allowance = <T>(
    flags: string,
    what: string,
    parse: (text: string, previous: T) => T,
    none: T,
  ): Option =>
    new Option(flags, `${what}; repeatable${allowanceRemark}`).argParser(parse).default(none, 'none');
  return command
    .option('--max-endpoints-per-slice <count>', 'the size of a full slice', wholeNumber(1, 1000), 100)
    .addOption(
      allowance(
        '--allow-network <namespace/name=cidr>',
        'a secondary network that Services may publish',
        rangesBy(isNamespacedName, 'NAMESPACE/NAME=CIDR, such as default/storage=10.10.0.0/16'),
        new Map(),
      ),
    )
    .addOption(
      allowance(
        '--allow-nodes <namespace>',
        'a namespace whose Services may publish and probe Nodes, or * for all',
        repeatable((text) => (isNamespaceOrAll(text) ? text : refuse("a namespace's name, or '*'"))),
        [],
      ),
    )
    .addOption(
      allowance(
        '--allow-addresses <namespace=cidr>',
        'a namespace, or * for all, and a range that its Services may publish and probe',
        rangesBy(isNamespaceOrAll, "NAMESPACE=CIDR, such as shop=192.168.5.0/24 or '*=192.168.5.0/24'"),
        new Map(),
      ),
    )
    .addOption(
      allowance(
        '--allow-secret <namespace/name>',
        "a Secret that its namespace's Services may name in probe-options",
        repeatable((text) =>
          isNamespacedName(text) ? text : refuse('NAMESPACE/NAME, such as shop/db-probe'),
        ),
        [],
      ),
    );
}

export interface ResourcesFlag {
  readonly resources: readonly string[];
}

export function resourcesOption(description: string): Option {
  const kinds = ['endpoints', 'endpointslices'];
  const parse = (text: string): string[] =>
    text.split(',').every((kind) => kinds.includes(kind))
      ? text.split(',')
      : refuse('endpoints, endpointslices, or both with a comma');
  return new Option('--resources <kinds>', description).argParser(parse).default(kinds, kinds.join());
}

export function maintainedKinds({
  resources,
}: ResourcesFlag): Pick<Settings, 'maintainsEndpoints' | 'maintainsSlices'> {
  return {
    maintainsEndpoints: resources.includes('endpoints'),
    maintainsSlices: resources.includes('endpointslices'),
  };
}

export function labelSelector(text: string, previous: Selector = []): Selector {
  try {
    return [...previous, ...parseSelector(text)];
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export type Format = 'table' | 'json' | 'yaml';

export function outputOption(description = 'output format', ...extra: string[]): Option {
  const formats = ['table', 'json', 'yaml', ...extra];
  const parse = (text: string): string =>
    formats.find((format) => format === text) ?? refuse(formats.join(', '));
  return new Option('-o, --output <format>', description).choices(formats).argParser(parse).default('table');
}
