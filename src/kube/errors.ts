import { UserError } from '../runtime/errors.ts';

export interface Status {
  readonly code?: number;
  readonly message?: string;
  readonly details?: { readonly causes?: readonly { readonly reason?: string }[] } | null;
}

/** Longer waits are cut short: one confused proxy must not stall a Service for an hour. */
const MAX_RETRY_AFTER_MS = 30_000;

/** The API server said no. For missing rights, its message names the verb and the resource. */
export class ApiError extends UserError {
  readonly code: number;
  readonly retryAfterMs: number;
  readonly namespaceTerminating: boolean;

  constructor({ code = 500, message, details }: Status, retryAfterSeconds = 0) {
    const fallback = `the API server answered with status ${code}`;
    super(code === 401 ? 'the API server rejected the credentials (401 Unauthorized)' : message || fallback);
    this.code = code;
    this.retryAfterMs = Math.min(retryAfterSeconds * 1000, MAX_RETRY_AFTER_MS);
    this.namespaceTerminating =
      details?.causes?.some(({ reason }) => reason === 'NamespaceTerminating') ?? false;
  }
}

/** No answer came, so a write may or may not have happened. */
export class ConnectionError extends UserError {}

export class TimeoutError extends ConnectionError {}

/** The bytes made no sense. */
export class DecodeError extends UserError {}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

export function retryAfterOf(error: unknown): number {
  return error instanceof ApiError ? error.retryAfterMs : 0;
}
