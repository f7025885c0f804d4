import type { Reference } from './references.ts';

/** Where a manifest begins. */
export interface Origin {
  /** The file's name as messages show it. */
  readonly file: string;
  readonly line: number;
  /** The text came from standard input or from kustomize, so `file` is no path. */
  readonly isGenerated: boolean;
  /** The Helm template or the kustomization that the manifest was rendered from. */
  readonly template: string | undefined;
}

export interface Misspelling {
  readonly field: string;
  readonly meant: string;
}

export interface Refusal {
  readonly cause: string;
  /** Whether the refusal depends on how the cluster is set up. */
  readonly isUncertain?: boolean;
}

/** An object that came from a manifest, with what only its text can tell. */
export interface Manifested extends Reference {
  origin(): Origin;
  /** Why the API server would refuse the manifest. */
  readonly refusals: readonly Refusal[];
  readonly misspellings: readonly Misspelling[];
  /** Set if a missing `---` has merged two objects into one document: the line of the second `kind`. */
  readonly secondKindLine: number | undefined;
}
