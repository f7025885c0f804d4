import { RoutingKey } from '../../model/keys.ts';
import type { Pod } from '../../model/objects.ts';
import { formatSelector, matches, type Selector } from '../../model/selector.ts';
import { parseSelector } from '../../model/selector-parser.ts';
import { type Backend, isRunning } from '../backend.ts';
import type { ParsedSource, RuleContext, Source } from '../phases.ts';
import { portResolver } from '../ports.ts';

export const pods: Source = {
  key: RoutingKey.selector,
  parse: (value) => new PodSelection(parseSelector(value), ' by annotation'),
  whileInvalid: {
    description: 'malformed selector: keeps the pods that are published',
    // The empty selector matches every pod, because any of them may be among those still published.
    podSelectors: [[]],
    backends: (context) => publishedPods(context).map((backend) => ({ ...backend, presumed: true })),
  },
};

/** The `spec.selector` that the chart's admission policy has moved out of a rule's way. */
export const movedSelector: Source = {
  key: RoutingKey.specSelector,
  supersededBy: RoutingKey.selector,
  parse: (value) => new PodSelection(parseSelector(value), ', moved from spec.selector'),
  whileInvalid: pods.whileInvalid,
};

/** The pods that a selector matches, whether it comes from the annotation or from `spec.selector`. */
export class PodSelection implements ParsedSource {
  readonly judgesEachAlone = true;
  readonly podSelectors: readonly [Selector];
  readonly #origin: string;

  constructor(selector: Selector, origin = '') {
    this.podSelectors = [selector];
    this.#origin = origin;
  }

  get description(): string {
    return `selects ${formatSelector(this.podSelectors[0])}${this.#origin}`;
  }

  backends<P extends Pod>(context: RuleContext<P>): Backend<P>[] {
    const { view, onlyPods } = context;
    const [{ namespace }, [selector]] = [context.service, this.podSelectors];
    if (!onlyPods) return backendsOf(view.podsMatching(namespace, selector), context);
    const named = [...onlyPods].map((name) => view.pod({ namespace, name }));
    return backendsOf(
      named.filter((pod): pod is P => pod !== undefined && matches(selector, pod.labels)),
      context,
    );
  }
}

/** The pods of a `spec.selector` to which the annotations add. */
export class SpecSelection extends PodSelection {
  override backends<P extends Pod>(context: RuleContext<P>): Backend<P>[] {
    return super.backends(context).map((backend) => Object.assign(backend, { bySpec: true as const }));
  }
}

export function publishedPods<P extends Pod>(context: RuleContext<P>): Backend<P>[] {
  const { service, view, published } = context;
  const listed = published
    .namesOf('Pod')
    .flatMap((name) => view.pod({ namespace: service.namespace, name }) ?? []);
  return backendsOf(listed, context);
}

function backendsOf<P extends Pod>(selected: readonly P[], { service, view }: RuleContext<P>): Backend<P>[] {
  const portsOf = portResolver(service.ports);
  return selected.map((pod) => {
    const node = view.node(pod.nodeName);
    return {
      id: pod.name,
      target: pod,
      pod,
      rank: pod.created,
      hostname: pod.subdomain === service.name ? pod.hostname : '',
      nodeName: pod.nodeName,
      node,
      nodeMissing: view.knowsNodes && !node,
      ports: portsOf(pod.ports),
      terminating: pod.terminating,
      tier: 0,
      ipv4: pod.ipv4,
      ipv6: pod.ipv6,
      healthy: pod.ready,
      running: isRunning(pod, node),
      standby: false,
      exclusion: pod.finished
        ? { code: 'finished' }
        : pod.ipv4 || pod.ipv6
          ? undefined
          : { code: 'no-pod-ip' },
    };
  });
}
