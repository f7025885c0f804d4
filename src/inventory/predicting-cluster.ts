import { Cluster } from '../cluster/view/cluster.ts';
import { keyOf, type Named, type Published } from '../model/objects.ts';
import type { NodeDetail, PodDetail, ServiceDetail } from './model/details.ts';

/** A view in which a Service can borrow from one that exists only as a manifest, and so has nothing published yet. */
export class PredictingCluster extends Cluster<PodDetail, ServiceDetail, NodeDetail> {
  /** Returns undefined if what is published for the Service counts. */
  readonly #predict: (service: Named) => Published[] | undefined;
  /** The predictions within one outermost call. No store changes during that call. */
  #predicted: Map<string, readonly Published[]> | undefined;

  constructor(predict: (service: Named) => Published[] | undefined) {
    super();
    this.#predict = predict;
  }

  override publishedFor(service: Named): readonly Published[] {
    const [key, outer] = [keyOf(service), this.#predicted];
    const known = outer?.get(key);
    if (known) return known;
    // A Service that is reached again through a cycle lends nothing.
    const predicted = (this.#predicted = (outer ?? new Map<string, readonly Published[]>()).set(key, []));
    const objects = this.#predict(service) ?? super.publishedFor(service);
    predicted.set(key, objects);
    this.#predicted = outer;
    return objects;
  }
}
