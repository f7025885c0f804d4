import { groupBy } from '../../model/group.ts';
import { firstOf } from '../../model/ip.ts';
import { RoutingKey } from '../../model/keys.ts';
import type { Node } from '../../model/objects.ts';
import { identityOf } from '../../model/published.ts';
import { formatSelector } from '../../model/selector.ts';
import { parseSelector } from '../../model/selector-parser.ts';
import { type Backend, hostBackend } from '../backend.ts';
import type { RuleContext, Source } from '../phases.ts';
import { EVERY_NAMESPACE, type Settings } from '../settings.ts';

export const nodes: Source = {
  key: RoutingKey.nodes,
  onlyAdds: true,
  parse(value, settings, namespace) {
    if (value.trim() === '')
      throw new Error('the selector is empty; "kubernetes.io/hostname" matches every Node');
    const nodeSelector = parseSelector(value);
    if (!isAllowed(settings, namespace)) {
      throw new Error(
        `namespace ${namespace} may not publish Nodes; the operator allows that with --allow-nodes ${namespace}`,
      );
    }
    return {
      description: `publishes the Nodes with ${formatSelector(nodeSelector)}`,
      nodeSelector,
      backends: (context) =>
        cannotReadNodes(context)
          ? asPublished(context)
          : context.view.nodesMatching(nodeSelector).map((node) => backendOf(node, context)),
    };
  },
  whileInvalid: {
    description: 'unusable Node selector: keeps the Nodes that are published, if they are allowed',
    // The empty selector matches every Node, because any of them may be among those still published.
    nodeSelector: [],
    backends(context) {
      const { service, view, settings, published } = context;
      if (!isAllowed(settings, service.namespace)) return [];
      if (cannotReadNodes(context)) return asPublished(context);
      return published.namesOf('Node').flatMap((name) => {
        const node = view.node(name);
        return node ? backendOf(node, context) : [];
      });
    },
  },
};

function isAllowed({ allowedNodes }: Settings, namespace: string): boolean {
  return allowedNodes === 'any' || allowedNodes.includes(namespace) || allowedNodes.includes(EVERY_NAMESPACE);
}

function backendOf(node: Node, { service }: RuleContext): Backend<never> {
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
    exclusion: ipv4 || ipv6 ? undefined : { code: 'no-internal-ip' },
    healthReason: healthy ? undefined : { code: 'itself-not-ready' },
  });
}

/** A leader that has lost the right to read Nodes goes on with the Nodes that it already knows. */
function cannotReadNodes({ view }: RuleContext): boolean {
  return !view.knowsNodes && !view.polls;
}

function asPublished({ service, view, published }: RuleContext): Backend<never>[] {
  const listed = published.own.filter(({ target }) => target?.kind === 'Node');
  return [...groupBy(listed, identityOf)].map(([id, addresses]) => {
    const [{ target, nodeName }] = addresses;
    const ips = addresses.map(({ ip }) => ip);
    const backend = hostBackend(service, {
      id,
      target,
      nodeName,
      node: view.node(nodeName),
      ipv4: firstOf('IPv4', ips),
      ipv6: firstOf('IPv6', ips),
      healthReason: { code: 'nodes-unreadable' },
    });
    return { ...backend, healthy: published.foundHealthy(backend) };
  });
}
