import type { ProbeQuery } from '../../model/polling.ts';
import { type Context, type Rule, unexpected } from '../annotation.ts';
import { addressIn, type Backend } from '../backend.ts';
import { familiesOf } from '../families.ts';
import { addresses } from '../sources/addresses.ts';
import { nodes } from '../sources/nodes.ts';

const PROBE = /^(?:tcp:(\d{1,5})|http:(\d{1,5})(\/[!-~]{0,1023})?)$/;

type Probe = Pick<ProbeQuery, 'port' | 'path'> & { readonly text: string };

/** Nodes and addresses are healthy only while they pass. Pods have their kubelet's probes. */
export const probe: Rule = {
  key: 'endpointer.dev/probe',
  parse(value) {
    const text = value.trim();
    const [, tcp, http, path = '/'] = PROBE.exec(text) ?? [];
    const port = Number(tcp ?? http);
    if (!(port >= 1 && port <= 65_535)) throw unexpected('"tcp:PORT" or "http:PORT/PATH"', value);
    // Not `adjust`: only by now is every address that may not be published, or dialled, gone.
    return { choose: (backends, context) => judge({ text, port, path: http && path }, backends, context) };
  },
  whileInvalid: {
    adjust(backend, { record }) {
      if (backend.pod || !backend.healthy) return;
      backend.healthy = record.foundHealthy(backend);
      backend.note = { code: 'health-rule', text: 'as published, until the probe is fixed' };
    },
  },
};

function judge({ text, port, path }: Probe, backends: readonly Backend[], context: Context): void {
  const { service, world, record, queries, warnings } = context;
  if (![nodes, addresses].some(({ key }) => service.annotations.has(key))) {
    const message = `${probe.key} is ignored, because it applies only to ${nodes.key} and ${addresses.key}.`;
    warnings.push({ reason: 'AnnotationIgnored', message });
  }
  const families = familiesOf(service, backends);
  for (const backend of backends) {
    if (backend.pod || backend.exclusion) continue;
    const [ip = ''] = families.map((family) => addressIn(backend, family)).filter(Boolean);
    const query = { id: `${ip} ${text}`, ip, port, path, wasPassing: record.foundHealthy(backend) };
    queries.probes.push(query);
    const result = world.probeResult(service, query.id);
    if (world.polls && !result && !record.routesTo(backend)) {
      backend.pending = true;
      backend.running = false;
    }
    if (!backend.healthy) continue;
    backend.healthy = result ? result.failure === undefined : query.wasPassing;
    const untried = world.polls
      ? `probe ${text} has not run yet`
      : 'as published: only the controller probes';
    const outcome = result?.failure ? `it fails probe ${text}: ${result.failure}` : `it passes probe ${text}`;
    backend.note = { code: 'health-rule', text: result ? outcome : untried };
  }
}
