import { listedIn, managerOf, nameOf, routedIn, serviceOf } from './audit.ts';
import type { Client, Json } from './client.ts';

/** The backends that get traffic from one Service by one kind, before and after an event. */
type Rule = (service: string, before: string[], after: string[]) => string | undefined;

/** Watches both kinds in a namespace, and notes every event that breaks a rule. */
export class Guard {
  readonly violations: string[] = [];
  /** As `Kind Service pod`. A blind guard reports nothing, so its user checks these. */
  readonly seen = new Set<string>();
  readonly #stops: (() => void)[] = [];

  static async start(
    kube: Client,
    namespace: string,
    rule: Rule,
    counts: (object: Json) => boolean = () => true,
    backendsIn: typeof listedIn = routedIn,
  ) {
    const guard = new Guard();
    for (const kind of ['Endpoints', 'EndpointSlice']) {
      const services = new Map<string, Map<string, string[]>>();
      const stop = await kube.watch(kind, namespace, (type, object) => {
        const service = serviceOf(object);
        const objects = services.get(service) ?? new Map<string, string[]>();
        const routed = () => [...new Set([...objects.values()].flat())];
        const before = routed();
        if (type === 'DELETED' || !counts(object)) objects.delete(object.metadata.name);
        else objects.set(object.metadata.name, backendsIn(object).map(nameOf));
        services.set(service, objects);
        for (const pod of routed()) guard.seen.add(`${kind} ${service} ${pod}`);
        const violation = rule(service, before, routed());
        if (violation)
          guard.violations.push(
            `${new Date().toISOString()} ${type} ${kind} ${namespace}/${object.metadata.name}: ${violation}`,
          );
      });
      guard.#stops.push(stop);
    }
    return guard;
  }

  stop() {
    for (const stop of this.#stops.splice(0)) stop();
  }
}

/**
 * Sentinels are pods that stay healthy. `guarded` must keep them all. `swing` opts in and out, and so must keep
 * only the first: stock may know of a later one before a lagging pod watch does. `covered` has them as its
 * fallback, and may withdraw them only once another pod gets traffic.
 */
export function guardSentinels(kube: Client, namespace: string) {
  return Guard.start(kube, namespace, (service, before, after) => {
    if (service === 'covered')
      return after.length === 0 && before.some((pod) => pod.startsWith('sentinel'))
        ? 'left a gap'
        : undefined;
    const isGuarded = (pod: string) =>
      service === 'guarded' ? pod.startsWith('sentinel') : service === 'swing' && pod === 'sentinel-1';
    const lost = before.filter((pod) => isGuarded(pod) && !after.includes(pod));
    return lost.length > 0 ? `withdrew ${lost}` : undefined;
  });
}

/** Even a consumer that sends traffic to every listed backend must never see two of them. */
export function guardActives(kube: Client, namespace: string) {
  return Guard.start(
    kube,
    namespace,
    (service, _, after) =>
      service.startsWith('active') && after.length > 1 ? `${after} are active` : undefined,
    (object) => managerOf(object) === 'endpointer.dev',
    listedIn,
  );
}
