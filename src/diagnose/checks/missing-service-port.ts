import { isForIngressNginx } from '../../inventory/front-door/ingress-class.ts';
import { isFullySeen } from '../../inventory/links.ts';
import { serviceReference } from '../../inventory/model/references.ts';
import { keyOf } from '../../model/objects.ts';
import { formatPort } from '../../plan/rows.ts';
import type { LinkCheck } from '../check.ts';
import { fullTitleOf, some } from '../finding.ts';

export const missingServicePort: LinkCheck = {
  code: 'missing-service-port',
  *find({ link, links, inventory }) {
    const { caller, call, service, scrape, lacksPort } = link;
    if (!service || !lacksPort || !isFullySeen(link, inventory)) return;
    const { port, blocks, isUdp } = call;
    const [title, culprits] = [fullTitleOf(caller), [serviceReference(service)]];
    // Charts often have a second ServiceMonitor or endpoint, for a feature that is off.
    const isSpare = scrape && links.to(service).some((other) => other.scrape && !other.lacksPort);
    if (scrape?.isOfPods) {
      yield {
        severity: isSpare ? 'warning' : 'error',
        message: `${title} scrapes the targetPort ${JSON.stringify(port)}, which no pod of Service ${keyOf(service)} declares.`,
        fix: "Name one of the Service's ports in port, or declare the targetPort on a container.",
        culprits,
      };
      return;
    }
    const present = some(service.ports.map(formatPort), 12) || 'no ports';
    const front = service.ports.find(
      ({ targetPort, protocol }) => targetPort === port && protocol === (isUdp ? 'UDP' : 'TCP'),
    );
    const meant = front && (typeof port === 'string' && front.name ? `"${front.name}"` : front.port);
    const isTolerated = front && caller.is === 'ingress' && isForIngressNginx(caller, inventory);
    const called = port === undefined ? 'no port' : `${isUdp ? 'UDP ' : ''}port ${JSON.stringify(port)}`;
    const effect = isTolerated
      ? ' ingress-nginx accepts that, but no other controller does.'
      : blocks
        ? ` That blocks ${blocks}.`
        : '';
    yield {
      severity: isTolerated ? 'note' : isSpare ? 'warning' : 'error',
      message: `${title} calls ${called} of Service ${keyOf(service)}, which has ${present}.${effect}`,
      fix: meant
        ? `That is the pods' port. Callers name the Service's: ${meant}.`
        : "Call one of the Service's ports, or add that one to the Service.",
      culprits,
    };
  },
};
