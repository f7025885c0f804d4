import type { Reference } from './references.ts';

/** Where a manifest begins. */
export interface Origin {
  /** As it is named in messages. */
  readonly file: string;
  readonly line: number;
  /** The text came from standard input or from kustomize, so `file` is no path. */
  readonly isGenerated: boolean;
  /** The Helm template or the kustomization that it was rendered from. */
  readonly template: string | undefined;
}

export interface Misspelling {
  readonly field: string;
  readonly meant: string;
}

/** An object that came from a manifest, with what only its text can tell. */
export interface Manifested extends Reference {
  origin(): Origin;
  readonly misspellings: readonly Misspelling[];
  /** Its document holds another object before it, which it overrides. This is the line of its own `kind`. */
  readonly secondKindLine: number | undefined;
}
