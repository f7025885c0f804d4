import type { Pod } from '../../model/objects.ts';
import { parseSelector } from '../../model/selector-parser.ts';
import { formatSelector, matches, type Selector } from '../../model/selector.ts';
import type { Context, Selection, Source } from '../annotation.ts';
import { type Backend, isDown, type Reason } from '../backend.ts';
import { portResolver } from '../ports.ts';

export const pods: Source = {
  key: 'endpointer.dev/selector',
  parse: (value) => new PodSelection(parseSelector(value), ' by annotation'),
  whileInvalid: {
    description: 'malformed selector: keeps the pods that are published',
    // The empty selector: any pod of the namespace may be among those still published.
    podSelectors: [[]],
    backends: (context) => publishedPods(context).map((backend) => ({ ...backend, presumed: true })),
  },
};

/** Also serves `spec.selector`. */
export class PodSelection implements Selection {
  readonly podSelectors: readonly [Selector];
  readonly #origin: string;

  constructor(selector: Selector, origin = '') {
    this.podSelectors = [selector];
    this.#origin = origin;
  }

  get description(): string {
    return `selects ${formatSelector(this.podSelectors[0])}${this.#origin}`;
  }

  backends<P extends Pod>(context: Context<P>): Backend<P>[] {
    const { world, only } = context;
    const [{ namespace }, [selector]] = [context.service, this.podSelectors];
    if (!only) return backendsOf(world.podsMatching(namespace, selector), context);
    const named = [...only].map((name) => world.pod({ namespace, name }));
    return backendsOf(
      named.filter((pod): pod is P => pod !== undefined && matches(selector, pod.labels)),
      context,
    );
  }
}

export function publishedPods<P extends Pod>(context: Context<P>): Backend<P>[] {
  const { service, world, record } = context;
  const published = record
    .namesOf('Pod')
    .flatMap((name) => world.pod({ namespace: service.namespace, name }) ?? []);
  return backendsOf(published, context);
}

const FINISHED: Reason = { code: 'finished', text: 'it has finished' };
const NO_IP: Reason = { code: 'no-address', text: 'it has no IP yet' };

function backendsOf<P extends Pod>(selected: readonly P[], { service, world }: Context<P>): Backend<P>[] {
  const portsOf = portResolver(service.ports);
  return selected.map((pod) => {
    const node = world.node(pod.nodeName);
    return {
      id: pod.name,
      target: pod,
      pod,
      rank: pod.created,
      hostname: pod.subdomain === service.name ? pod.hostname : '',
      nodeName: pod.nodeName,
      node,
      nodeMissing: world.knowsNodes && !node,
      ports: portsOf(pod.ports),
      terminating: pod.terminating,
      tier: 0,
      ipv4: pod.ipv4,
      ipv6: pod.ipv6,
      healthy: pod.ready,
      running: pod.running && !isDown(node) && !pod.containers.some(({ stopped }) => stopped),
      standby: false,
      exclusion: pod.finished ? FINISHED : pod.ipv4 || pod.ipv6 ? undefined : NO_IP,
      note: undefined,
    };
  });
}
