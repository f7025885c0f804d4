import type { Client, Json } from './client.ts';
import { service } from './objects.ts';
import { HOST_IPS } from './outside.ts';
import type { Random } from './random.ts';

export const isBorrower = (name: string) => name.startsWith('mix-');
const BORROWERS = 5;
const APPS = ['web', 'api', 'db'];

/**
 * Seeded random changes to Services that add to a selector or take the backends of others, among the pods and Services
 * of an `AnnotatedHistory`. `lend-N` shares with another namespace now and then. `mix-N` names only higher numbers, so
 * there is no cycle.
 */
export class BorrowingHistory {
  readonly #kube: Client;
  readonly #random: Random;
  readonly #namespace: string;
  readonly #neighbour: string;

  constructor(kube: Client, random: Random, namespace: string, neighbour: string) {
    this.#kube = kube;
    this.#random = random;
    this.#namespace = namespace;
    this.#neighbour = neighbour;
  }

  /** It has few objects, so it makes a third as many changes as the other histories. */
  async play(changes: number) {
    const random = this.#random;
    for (let done = 0; done < changes / 3; done++) {
      const number = random.below(BORROWERS);
      const change = random.percent(35)
        ? this.#set(`lend-${number % 2}`, this.#lender())
        : this.#set(`mix-${number}`, this.#borrower(number));
      await change.catch((error: Json) => {
        // A terminating namespace takes nothing new.
        if (![403, 404, 409].includes(error.code)) throw error;
      });
    }
  }

  #lender() {
    const random = this.#random;
    return {
      app: random.pick(APPS),
      'share-with': random.pick(['*', this.#neighbour, this.#neighbour, 'nobody', null]),
    };
  }

  #borrower(number: number) {
    const random = this.#random;
    const local = ['lend-0', 'svc-1', 'svc-2', 'active-0', `mix-${number + 1}`];
    const lender = () =>
      random.percent(45) ? `${this.#neighbour}/lend-${random.below(2)}` : random.pick(local);
    const base = random.pick(['spec', 'spec', 'moved', 'none']);
    return {
      app: base === 'spec' ? random.pick(APPS) : undefined,
      'spec-selector': base === 'moved' ? `app=${random.pick(APPS)}` : null,
      services:
        base === 'none' || random.percent(30) ? random.pick([lender(), `${lender()},${lender()}`]) : null,
      addresses: random.percent(15) ? random.pick(HOST_IPS) : null,
      fallback: random.percent(70)
        ? random.pick([`service:${lender()}`, `service:${lender()};service:${lender()}`])
        : null,
    };
  }

  async #set(name: string, { app, ...ours }: Json) {
    const existing = await this.#kube.get('Service', this.#namespace, name);
    if (existing && this.#random.percent(8)) return this.#kube.delete(existing);
    // Few pods have the label `canary`, so such a Service often needs its fallback.
    const selector = app ? { app, canary: isBorrower(name) ? '' : undefined } : null;
    const spec = { selector, ports: [{ name: 'http', port: 80, targetPort: 8080 }] };
    if (!existing)
      return this.#kube.create(service(this.#namespace, name, { ours: { selector: null, ...ours }, spec }));
    const annotations = Object.fromEntries(
      Object.entries(ours).map(([key, value]) => [`endpointer.dev/${key}`, value]),
    );
    return this.#kube.patch(existing, { metadata: { annotations }, spec });
  }
}
