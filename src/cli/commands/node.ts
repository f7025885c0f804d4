import type { Command } from 'commander';
import { KINDS, OWNER_KINDS, REFERRING_PODS } from '../../inventory/kinds.ts';
import { type Reference, referenceKey } from '../../inventory/model/references.ts';
import type { ClusterReader } from '../../inventory/reads/cluster-reader.ts';
import { readNode } from '../../inventory/reads/lookups.ts';
import { type DrainEffect, type NodeReport, reportNode } from '../../lookups/node.ts';
import type { Edge } from '../../lookups/node-graph.ts';
import { groupBy } from '../../model/group.ts';
import { keyOf } from '../../model/objects.ts';
import { plural } from '../../runtime/text.ts';
import { type Format, outputOption } from '../flags.ts';
import { addInputFlags, type InputFlags, openInput, watchOption } from '../input.ts';
import { asFact, lookUp } from '../lookup.ts';
import { columns, show, styled, type Tree, tree } from '../output.ts';

interface Flags extends InputFlags {
  readonly output: Format | 'dot' | 'mermaid';
  readonly watch?: boolean;
}

export function define(command: Command): void {
  command
    .description('say what a drain of a Node would do, and what the Node depends on')
    .argument('<name>', 'NAME or node/NAME')
    .addOption(watchOption())
    .addOption(outputOption('output format; table is a tree', 'dot', 'mermaid'));
  addInputFlags(command, 'all').action(run);
}

async function run(argument: string, flags: Flags): Promise<void> {
  const name = argument.replace(/^(?:no|nodes?)\//i, '');
  const { services, nodes, endpoints, slices, claims, volumes, attachments } = KINDS;
  const optional = [
    REFERRING_PODS,
    services,
    endpoints,
    slices,
    ...OWNER_KINDS,
    nodes,
    claims,
    volumes,
    attachments,
  ];
  const input = await openInput(
    { ...flags, allNamespaces: flags.allNamespaces ?? !flags.namespace },
    { optional },
  );
  const { inventory } = input;
  const read = (cluster: ClusterReader): Promise<void> => readNode(cluster, inventory, name);
  const draw = flags.output === 'dot' ? dot : flags.output === 'mermaid' ? mermaid : undefined;
  await lookUp(input, flags, read, () => {
    const report = reportNode(inventory, name);
    const isKnown = report.exists || report.edges.length > 0;
    return {
      data: report,
      lines: () =>
        isKnown ? (draw?.(report).map(show) ?? nodeTree(report, inventory.cluster.knowsNodes)) : [],
      facts: draw
        ? undefined
        : () => [...report.services.map(drainRow).map(asFact), ...report.edges.map(edgeFact)],
      misses: isKnown ? [] : [`Found no Node "${name}", and no pod on one of that name.`],
    };
  });
}

function title({ kind, namespace, name }: Reference): string {
  return `${kind} ${namespace && `${namespace}/`}${name}`;
}

function edgeFact({ from, to }: Edge): string {
  return `${title(from)} → ${title(to)}`;
}

function drainRow(effect: DrainEffect): [string, string, string] {
  const { ready, readyElsewhere, standbysElsewhere } = effect;
  const standbys = standbysElsewhere > 0 ? `, ${plural(standbysElsewhere, 'standby')} to take over` : '';
  const rest = readyElsewhere > 0 ? `${readyElsewhere} ready elsewhere` : `none left${standbys}`;
  return [`Service ${keyOf(effect)}`, `${ready} ready here`, rest];
}

function nodeTree({ name, exists, services, edges }: NodeReport, knowsNodes: boolean): string[] {
  const outgoing = groupBy(edges, ({ from }) => referenceKey(from));
  const below = (parent: Reference): Tree[] =>
    (outgoing.get(referenceKey(parent)) ?? []).map(({ to }) => ({
      label: show(title(to)),
      children: below(to),
    }));
  const drain = columns(
    services.map((effect) =>
      drainRow(effect).map((text) => styled(effect.readyElsewhere === 0 ? 'red' : undefined, text)),
    ),
  );
  return tree({
    label: show(styled('bold', `Node ${name}${exists || !knowsNodes ? '' : ' (deleted)'}`)),
    children: [
      {
        label: drain.length > 0 ? 'a drain affects' : 'a drain affects no Service',
        children: drain.map((label) => ({ label })),
      },
      { label: 'pods and references', children: below({ kind: 'Node', namespace: '', name }) },
    ],
  });
}

function dot({ name, edges }: NodeReport): string[] {
  const quoted = (reference: Reference): string => `"${title(reference).replace(/["\\]/g, '\\$&')}"`;
  const links = edges.map(({ from, to }) => `  ${quoted(from)} -> ${quoted(to)};`);
  return [
    'digraph references {',
    '  rankdir=LR;',
    '  node [shape=box];',
    `  ${quoted({ kind: 'Node', namespace: '', name })};`,
    ...links,
    '}',
  ];
}

function mermaid({ name, edges }: NodeReport): string[] {
  const titles = [...new Set([`Node ${name}`, ...edges.map(({ to }) => title(to))])];
  const ids = new Map(titles.map((text, index) => [text, `n${index}`]));
  const escaped = (text: string): string =>
    text.replace(/[^\w ./-]/g, (character) => `#${character.charCodeAt(0)};`);
  return [
    'graph LR',
    ...titles.map((text) => `  ${ids.get(text)}["${escaped(text)}"]`),
    ...edges.map(({ from, to }) => `  ${ids.get(title(from))} --> ${ids.get(title(to))}`),
  ];
}
