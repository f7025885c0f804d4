import { UserError } from '../runtime/errors.ts';

export interface Status {
  readonly code?: number;
  readonly message?: string;
  readonly reason?: string;
  readonly details?: {
    readonly name?: string;
    /** Despite its name, the resource: `namespaces`, `pods`. */
    readonly kind?: string;
    readonly causes?: readonly { readonly reason?: string }[];
  } | null;
}

/** Longer waits are cut short: one confused proxy must not stall a Service for an hour. */
const MAX_RETRY_AFTER_MS = 30_000;

/** The API server said no. For missing rights, its message names the verb and the resource. */
export class ApiError extends UserError {
  readonly code: number;
  readonly retryAfterMs: number;
  /** The object does not exist. A bare 404 does not say so: a proxy sends it too, as does an unknown path. */
  readonly isNotFound: boolean;
  /** The namespace is being deleted, or does not exist. */
  readonly isNamespaceGoing: boolean;

  constructor({ code = 500, message, reason, details }: Status, retryAfterSeconds = 0) {
    const fallback = `the API server answered with status ${code}`;
    super(code === 401 ? 'the API server rejected the credentials (401 Unauthorized)' : message || fallback);
    this.code = code;
    this.retryAfterMs = Math.min(retryAfterSeconds * 1000, MAX_RETRY_AFTER_MS);
    this.isNotFound = code === 404 && reason === 'NotFound' && Boolean(details?.name);
    this.isNamespaceGoing =
      (this.isNotFound && details?.kind === 'namespaces') ||
      (details?.causes ?? []).some((cause) => cause.reason === 'NamespaceTerminating');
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

/** Credentials or rights are missing. */
export function isRefusal(error: unknown): error is ApiError {
  return hasCode(error, 401, 403);
}

export function ignoreForbidden(error: unknown): undefined {
  if (!hasCode(error, 403)) throw error;
}

export function isNotFound(error: unknown): boolean {
  return error instanceof ApiError && error.isNotFound;
}

export function isNamespaceGoing(error: unknown): boolean {
  return error instanceof ApiError && error.isNamespaceGoing;
}

/** The object is not as the request assumed: it has changed, exists already, or is gone. */
export function isConflict(error: unknown): boolean {
  return hasCode(error, 409) || isNotFound(error);
}

export function retryAfterOf(error: unknown): number {
  return error instanceof ApiError ? error.retryAfterMs : 0;
}
