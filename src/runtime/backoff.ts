export interface Backoff {
  readonly firstMs: number;
  readonly maxMs: number;
}

/** The delay doubles with each failure. Jitter only shortens it, so `maxMs` is a true bound on recovery time. */
export function backoffDelay({ firstMs, maxMs }: Backoff, failures: number): number {
  return Math.min(maxMs, firstMs * 2 ** (failures - 1)) * (1 - Math.random() / 5);
}
