import { RoutingKey } from '../../model/keys.ts';
import type { Backend } from '../backend.ts';
import { judgeByProbe, keepHealthAsPublished, parseHealthProbe } from '../health-probe.ts';
import { type Rule, type RuleContext, unexpected } from '../phases.ts';

/** Nodes, addresses and the backends of `services` are healthy only while they pass the probe. */
export const probe: Rule = {
  key: RoutingKey.probe,
  onlyAdds: true,
  needsOneOf: [RoutingKey.nodes, RoutingKey.addresses, RoutingKey.services],
  parse(value) {
    const healthProbe = parseHealthProbe(value);
    if (typeof healthProbe.port === 'string')
      throw unexpected('a port number, as only pods have named ports,', healthProbe.port);
    return {
      health(backends, context) {
        for (const backend of backends)
          if (isProbed(backend, context)) judgeByProbe(backend, healthProbe, context);
      },
    };
  },
  whileInvalid: {
    health: (backends, context) =>
      backends.filter((one) => isProbed(one, context)).forEach((one) => keepHealthAsPublished(one, context)),
  },
};

/** A backend has one probe, so `pod-probe` takes precedence for a pod of another Service. */
function isProbed({ tier, pod, loan }: Backend, { service }: RuleContext): boolean {
  const hasPodProbe = !service.selector && service.annotations.has(RoutingKey.podProbe);
  return tier === 0 && (!pod || (loan !== undefined && !hasPodProbe));
}
