import { MultiMap } from '../indexes/multimap.ts';
import type { Store } from '../indexes/store.ts';
import { byName } from '../model/objects.ts';
import { matches } from '../model/selector.ts';
import type { Owner, PodDetail } from './model/details.ts';
import type { Workload } from './model/workload.ts';

export interface ResolvedOwner extends Owner {
  /** The owner was found by its selector, not by an owner reference. */
  readonly inferred?: true;
}

/** Owners are identified by UID, so that a recreated workload inherits no pods. Only manifests lack a UID. */
function identity(namespace: string, { kind, name, uid }: Owner): string {
  return uid || `${kind}/${namespace}/${name}`;
}

/** Who owns which pod, through ReplicaSets and Jobs. Objects may arrive in any order. */
export class Owners {
  readonly #workloads = new Map<string, Workload>();
  /** Deleted owners, which are remembered until their last pod has gone or has another owner. */
  readonly #deleted = new Set<string>();
  readonly #pods = new MultiMap<string, PodDetail>();
  readonly #children = new MultiMap<string, Workload>();
  /** This map and the next are keyed by namespace. */
  readonly #deployments = new MultiMap<string, Workload>();
  readonly #orphanedReplicaSets = new MultiMap<string, Workload>();

  constructor(pods: Store<PodDetail>) {
    pods.addIndex((before, after) => {
      if (after?.controller) this.#pods.add(identity(after.namespace, after.controller), after);
      if (!before?.controller) return;
      const owner = identity(before.namespace, before.controller);
      this.#pods.delete(owner, before);
      if (this.#deleted.has(owner) && this.#pods.get(owner).size === 0) this.#forget(owner);
    });
  }

  get size(): number {
    const parts = [
      this.#workloads,
      this.#deleted,
      this.#pods,
      this.#children,
      this.#deployments,
      this.#orphanedReplicaSets,
    ];
    return parts.reduce((total, { size }) => total + size, 0);
  }

  follow(workloads: Store<Workload>): void {
    workloads.addIndex((before, after) => {
      if (before) {
        const id = identity(before.namespace, before);
        this.#deployments.delete(before.namespace, before);
        if (this.#pods.get(id).size > 0) this.#deleted.add(id);
        else this.#forget(id);
      }
      if (after) this.#remember(after);
    });
  }

  /** The pod's owners, from its own controller upwards. Empty for a bare pod. */
  chainOf({ namespace, controller }: Pick<PodDetail, 'namespace' | 'controller'>): ResolvedOwner[] {
    const chain: ResolvedOwner[] = [];
    // The length is limited, because owner references can form a cycle.
    for (let owner: ResolvedOwner | undefined = controller; owner && chain.length < 8;) {
      chain.push(owner);
      const workload = this.#workloads.get(identity(namespace, owner));
      owner = workload && (workload.controller ?? this.#inferDeployment(workload));
    }
    return chain;
  }

  /** A bare pod is its own owner. */
  topOwnerOf(pod: PodDetail): ResolvedOwner {
    return this.chainOf(pod).at(-1) ?? { kind: 'Pod', name: pod.name, uid: pod.uid };
  }

  childrenOf(workload: Workload): Workload[] {
    return [...this.#children.get(identity(workload.namespace, workload))];
  }

  /** False for a workload that an operator owns, so such a workload still represents its pods. */
  hasKnownParent({ namespace, controller }: Workload): boolean {
    return controller !== undefined && this.#workloads.has(identity(namespace, controller));
  }

  podsOf(workload: Workload): PodDetail[] {
    const id = identity(workload.namespace, workload);
    const adopted = [...this.#orphanedReplicaSets.get(workload.namespace)].filter((replicaSet) => {
      const inferred = this.#inferDeployment(replicaSet);
      return inferred !== undefined && identity(workload.namespace, inferred) === id;
    });
    const owners = new Set([workload, ...this.#children.get(id), ...adopted]);
    return [...owners].flatMap((owner) => [...this.#pods.get(identity(owner.namespace, owner))]);
  }

  #inferDeployment({ kind, namespace, podLabels }: Workload): ResolvedOwner | undefined {
    if (kind !== 'ReplicaSet') return undefined;
    const [match] = [...this.#deployments.get(namespace)]
      .filter(({ selector }) => selector && matches(selector, podLabels))
      .sort(byName);
    return match && { kind: match.kind, name: match.name, uid: match.uid, inferred: true };
  }

  #remember(workload: Workload): void {
    const { namespace, kind, controller } = workload;
    const id = identity(namespace, workload);
    this.#forget(id);
    this.#workloads.set(id, workload);
    if (kind === 'Deployment') this.#deployments.add(namespace, workload);
    if (controller) this.#children.add(identity(namespace, controller), workload);
    else if (kind === 'ReplicaSet') this.#orphanedReplicaSets.add(namespace, workload);
  }

  #forget(id: string): void {
    const workload = this.#workloads.get(id);
    this.#workloads.delete(id);
    this.#deleted.delete(id);
    if (workload?.controller)
      this.#children.delete(identity(workload.namespace, workload.controller), workload);
    else if (workload) this.#orphanedReplicaSets.delete(workload.namespace, workload);
  }
}
