/** Stands for the namespaces that the command was not asked about. */
export const OTHER_NAMESPACES = '*';

export interface Gap {
  readonly plural: string;
  /** A namespace, or `OTHER_NAMESPACES`. Undefined if the whole kind is missing. */
  readonly place?: string | undefined;
  readonly cause: 'forbidden' | 'not-installed' | 'failed';
}

/** What could not be read from a cluster. */
export class Gaps {
  readonly #gaps: Gap[] = [];

  add(gap: Gap): void {
    this.#gaps.push(gap);
  }

  /** Whether objects of this kind may exist there without having been read. */
  hides(plural: string, namespace?: string): boolean {
    return this.#gaps.some(
      (gap) =>
        gap.plural === plural && gap.cause !== 'not-installed' && (gap.place ?? namespace) === namespace,
    );
  }

  labels(...causes: Gap['cause'][]): string[] {
    const labelOf = ({ plural, place }: Gap): string =>
      place ? `${plural} in ${place === OTHER_NAMESPACES ? 'other namespaces' : place}` : plural;
    return [...new Set(this.#gaps.filter(({ cause }) => causes.includes(cause)).map(labelOf))].sort();
  }
}
