import { isFullySeen } from '../../inventory/links.ts';
import { serviceReference } from '../../inventory/model/references.ts';
import { keyOf } from '../../model/objects.ts';
import { formatPort } from '../../plan/rows.ts';
import type { LinkCheck } from '../check.ts';
import { fullTitleOf, some } from '../finding.ts';

export const missingServicePort: LinkCheck = {
  code: 'missing-service-port',
  *find({ link, links, inventory }) {
    const { caller, call, service, monitor, lacksPort } = link;
    if (!service || !lacksPort || !isFullySeen(link, inventory)) return;
    const { port, blocks } = call;
    const present = some(service.ports.map(formatPort), 12) || 'no ports';
    const front = service.ports.find(({ targetPort, protocol }) => targetPort === port && protocol === 'TCP');
    const meant = front && (typeof port === 'string' && front.name ? `"${front.name}"` : front.port);
    // Charts often have a second ServiceMonitor for a feature that is off.
    const isSpare =
      monitor &&
      links.to(service).some((other) => other.monitor && other.monitor !== monitor && !other.lacksPort);
    yield {
      severity: isSpare ? 'warning' : 'error',
      message: `${fullTitleOf(caller)} calls port ${JSON.stringify(port)} of Service ${keyOf(service)}, which has ${present}.${blocks ? ` That blocks ${blocks}.` : ''}`,
      fix: meant
        ? `That is the pods' port. Callers name the Service's: ${meant}.`
        : "Call one of the Service's ports, or add that one to the Service.",
      culprits: [serviceReference(service)],
    };
  },
};
