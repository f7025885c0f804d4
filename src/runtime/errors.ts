/** A problem that the user can fix. It is shown as its message alone. */
export class UserError extends Error {}

export function messageOf(error: unknown): string {
  // Node reports a host that failed on all its addresses as an AggregateError without a message.
  if (error instanceof AggregateError && error.message === '') return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}
