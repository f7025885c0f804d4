import { RoutingKey } from '../../model/keys.ts';
import type { ProbeQuery } from '../../model/polling.ts';
import { addressIn } from '../backend.ts';
import { familiesOf } from '../families.ts';
import { type JudgedBackend, type Rule, type RuleContext, unexpected } from '../phases.ts';

const PROBE = /^(?:tcp:(\d{1,5})|http:(\d{1,5})(\/[!-~]{0,1023})?)$/;

/** Nodes and addresses are healthy only while they pass the probe. Pods are left to their kubelet's probes. */
export const probe: Rule = {
  key: RoutingKey.probe,
  needsOneOf: [RoutingKey.nodes, RoutingKey.addresses],
  parse(value) {
    const [, tcp, http, path = '/'] = PROBE.exec(value.trim()) ?? [];
    const port = Number(tcp ?? http);
    if (!(port >= 1 && port <= 65_535)) throw unexpected('"tcp:PORT" or "http:PORT/PATH"', value);
    const request = { protocol: http ? 'http' : 'tcp', port, path: http && path } as const;
    return { health: (backend, context) => judgeByProbe(backend, value.trim(), request, context) };
  },
  whileInvalid: {
    health(backend, { published }) {
      if (backend.pod || !backend.healthy) return;
      const hasMoved = published.routesToName(backend) && published.ipsOf(backend).length === 0;
      backend.healthy = hasMoved || published.foundHealthy(backend);
      backend.healthReason = { code: 'probe-invalid' };
    },
  },
};

function judgeByProbe(
  backend: JudgedBackend,
  probe: string,
  request: Pick<ProbeQuery, 'protocol' | 'port' | 'path'>,
  { service, view, published, queries }: RuleContext,
): void {
  if (backend.pod) return;
  const [ip = ''] = familiesOf(service, [backend]).flatMap((family) => addressIn(backend, family) || []);
  const query = { ...request, id: `${ip} ${probe}`, ip, wasPassing: published.foundHealthy(backend) };
  queries.probes.push(query);
  const result = view.probeResult(service, query.id);
  if (view.polls && !result && !published.routesTo(backend)) {
    backend.pending = true;
    backend.running = false;
  }
  if (!backend.healthy) return;
  if (!result) {
    backend.healthy = query.wasPassing;
    backend.healthReason = view.polls ? { code: 'probe-pending', probe } : { code: 'probe-not-run-here' };
    return;
  }
  const { failure } = result;
  backend.healthy = failure === undefined;
  backend.healthReason =
    failure === undefined ? { code: 'probe-passes', probe } : { code: 'probe-fails', probe, failure };
}
