export const OTHER_NAMESPACES = 'other namespaces';

export interface Gap {
  readonly plural: string;
  /** Unless the whole kind is missing: a namespace, or `OTHER_NAMESPACES`. */
  readonly place?: string | undefined;
  readonly cause: 'forbidden' | 'not-installed' | 'failed';
}

const labelOf = ({ plural, place }: Omit<Gap, 'cause'>): string => (place ? `${plural} in ${place}` : plural);

/** What could not be read from a cluster. */
export class Gaps {
  readonly #causes = new Map<string, Gap['cause']>();

  add(gap: Gap): void {
    this.#causes.set(labelOf(gap), gap.cause);
  }

  /** Objects of this kind may exist there, unseen. */
  hides(plural: string, namespace?: string): boolean {
    return [plural, labelOf({ plural, place: namespace })].some(
      (label) => (this.#causes.get(label) ?? 'not-installed') !== 'not-installed',
    );
  }

  labels(...causes: Gap['cause'][]): string[] {
    return [...this.#causes].flatMap(([label, cause]) => (causes.includes(cause) ? label : [])).sort();
  }
}
