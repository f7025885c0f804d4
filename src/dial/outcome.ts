/** What came of one connection. `why` is a clause for the user. */
export type Outcome =
  | { readonly is: 'accepted' }
  /** `no-answer` also covers a missing route. `untried`: the attempt could not be made, so it says nothing about the target. */
  | { readonly is: 'refused' | 'no-answer' | 'untried'; readonly why: string };

/** What came of one DNS lookup. */
export type Answer =
  | { readonly is: 'resolved'; readonly ips: readonly string[] }
  | { readonly is: 'no-such-name' | 'no-answer' | 'untried'; readonly why: string };

export const ACCEPTED = { is: 'accepted' } as const;
export const REFUSED = { is: 'refused', why: 'the connection is refused' } as const;

export function untried(why: string): { readonly is: 'untried'; readonly why: string } {
  return { is: 'untried', why };
}
