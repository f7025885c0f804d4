import { groupBy } from '../../model/group.ts';
import { firstOf } from '../../model/ip.ts';
import type { Node } from '../../model/objects.ts';
import { identityOf } from '../../model/published.ts';
import { parseSelector } from '../../model/selector-parser.ts';
import { formatSelector } from '../../model/selector.ts';
import { type Context, InvalidValue, type Source } from '../annotation.ts';
import { type Backend, hostBackend } from '../backend.ts';
import { EVERY_NAMESPACE, type Settings } from '../world.ts';

export const nodes: Source = {
  key: 'endpointer.dev/nodes',
  parse(value, settings, namespace) {
    if (value.trim() === '')
      throw new InvalidValue('the selector is empty; "kubernetes.io/hostname" matches every Node');
    const nodeSelector = parseSelector(value);
    if (!isAllowed(settings, namespace)) {
      throw new InvalidValue(
        `namespace ${namespace} may not publish Nodes; the operator allows that with --allow-nodes ${namespace}`,
      );
    }
    return {
      description: `publishes the Nodes with ${formatSelector(nodeSelector)}`,
      nodeSelector,
      backends: (context) =>
        isBlind(context)
          ? asPublished(context)
          : context.world.nodesMatching(nodeSelector).map((node) => backendOf(node, context)),
    };
  },
  whileInvalid: {
    description: 'unusable Node selector: keeps the Nodes that are published, if they are allowed',
    // The empty selector: any Node may be among those still published.
    nodeSelector: [],
    backends(context) {
      const { service, world, settings, record } = context;
      if (!isAllowed(settings, service.namespace)) return [];
      if (isBlind(context)) return asPublished(context);
      return record.namesOf('Node').flatMap((name) => {
        const node = world.node(name);
        return node ? backendOf(node, context) : [];
      });
    },
  },
};

function isAllowed({ allowedNodes }: Settings, namespace: string): boolean {
  return allowedNodes === 'any' || allowedNodes.includes(namespace) || allowedNodes.includes(EVERY_NAMESPACE);
}

function backendOf(node: Node, { service }: Context): Backend<never> {
  const { name, uid, ipv4, ipv6 } = node;
  const target = { kind: 'Node', namespace: '', name, uid };
  const healthy = node.readiness === 'True';
  return hostBackend(service, {
    id: identityOf({ ip: '', target }),
    target,
    rank: node.created,
    nodeName: name,
    node,
    terminating: node.deleting,
    ipv4,
    ipv6,
    healthy,
    exclusion: ipv4 || ipv6 ? undefined : { code: 'no-address', text: 'it has no InternalIP' },
    note: healthy ? undefined : { code: 'health-rule', text: 'it is not Ready' },
  });
}

/** A leader that has lost the right to Nodes goes on with those that it knows. */
function isBlind({ world }: Context): boolean {
  return !world.knowsNodes && !world.polls;
}

function asPublished({ service, world, record }: Context): Backend<never>[] {
  const listed = record.listed.filter(({ target }) => target?.kind === 'Node');
  return [...groupBy(listed, identityOf)].map(([id, addresses]) => {
    const [{ target, nodeName }] = addresses;
    const ips = addresses.map(({ ip }) => ip);
    const backend = hostBackend(service, {
      id,
      target,
      nodeName,
      node: world.node(nodeName),
      ipv4: firstOf('IPv4', ips),
      ipv6: firstOf('IPv6', ips),
      note: { code: 'health-rule', text: 'as published, because Nodes cannot be read' },
    });
    return { ...backend, healthy: record.foundHealthy(backend) };
  });
}
