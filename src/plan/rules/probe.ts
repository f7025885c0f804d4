import { RoutingKey } from '../../model/keys.ts';
import { judgeByProbe, keepHealthAsPublished, parseHealthProbe } from '../health-probe.ts';
import { type Rule, unexpected } from '../phases.ts';

/** Nodes and addresses are healthy only while they pass the probe. */
export const probe: Rule = {
  key: RoutingKey.probe,
  needsOneOf: [RoutingKey.nodes, RoutingKey.addresses],
  parse(value) {
    const healthProbe = parseHealthProbe(value);
    if (typeof healthProbe.port === 'string')
      throw unexpected('a port number, as only pods have named ports,', healthProbe.port);
    return {
      health(backends, context) {
        for (const backend of backends) if (!backend.pod) judgeByProbe(backend, healthProbe, context);
      },
    };
  },
  whileInvalid: {
    health: (backends, context) => backends.forEach((one) => keepHealthAsPublished(one, context)),
  },
};
