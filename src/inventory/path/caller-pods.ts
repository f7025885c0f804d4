// Which pods send the requests of an Ingress, a route or a ServiceMonitor. Their makers' charts and operators set these labels.
import { matches, type Selector, selectorFromPairs } from '../../model/selector.ts';
import { classOf } from '../front-door/ingress-class.ts';
import type { Inventory } from '../inventory.ts';
import type { Link } from '../links.ts';
import type { PodDetail } from '../model/details.ts';
import { runsToCompletion } from '../model/workload.ts';

/** Without a namespace, the pods may be in any. */
export interface PodSearch {
  readonly namespace?: string;
  readonly selector: Selector;
}

const named = (...values: string[]): PodSearch => ({
  selector: [{ key: 'app.kubernetes.io/name', operator: 'in', values }],
});

const INGRESS_CONTROLLERS = new Map([
  ['k8s.io/ingress-nginx', named('ingress-nginx', 'rke2-ingress-nginx')],
  ['nginx.org/ingress-controller', named('nginx-ingress')],
  ['traefik.io/ingress-controller', named('traefik', 'rke2-traefik')],
  ['haproxy-ingress.github.io/controller', named('haproxy-ingress')],
]);
const PROMETHEUS = named('prometheus', 'prometheus-agent');

export function searchesFor(caller: Link['caller'], inventory: Inventory): PodSearch[] {
  switch (caller.is) {
    case 'ingress':
      return [INGRESS_CONTROLLERS.get(classOf(caller, inventory)?.controller ?? '') ?? []].flat();
    case 'route':
      return caller.parents
        .filter(({ isGateway }) => isGateway)
        .flatMap(({ namespace, name }) => [
          { namespace, selector: selectorFromPairs({ 'gateway.networking.k8s.io/gateway-name': name }) },
          {
            selector: selectorFromPairs({
              'gateway.envoyproxy.io/owning-gateway-namespace': namespace,
              'gateway.envoyproxy.io/owning-gateway-name': name,
            }),
          },
        ]);
    case 'monitor':
      return [PROMETHEUS];
    case 'api-server':
      return [];
  }
}

export function podsFoundBy({ namespace, selector }: PodSearch, { stores }: Inventory): PodDetail[] {
  return stores.pods
    .list(namespace)
    .filter((pod) => matches(selector, pod.labels) && !pod.finished && !runsToCompletion(pod));
}
