import { UserError } from '../runtime/errors.ts';

export interface Status {
  readonly code?: number;
  readonly message?: string;
  readonly reason?: string;
  readonly details?: {
    readonly name?: string;
    /** Despite its name, this field holds the resource, such as `namespaces` or `pods`. */
    readonly kind?: string;
    readonly causes?: readonly { readonly reason?: string }[];
  } | null;
}

/** A longer Retry-After is cut short, so that a misconfigured proxy cannot stall a Service for an hour. */
const MAX_RETRY_AFTER_MS = 30_000;

/** The API server answered with an error. For missing rights, its message names the verb and the resource. */
export class ApiError extends UserError {
  readonly code: number;
  readonly retryAfterMs: number;
  /** The object does not exist. A bare 404 does not prove that: a proxy or an unknown path causes one too. */
  readonly isNotFound: boolean;
  /** The namespace is being deleted, or does not exist. */
  readonly isNamespaceTerminating: boolean;

  constructor({ code = 500, message, reason, details }: Status, retryAfterSeconds = 0) {
    const fallback = `the API server answered with status ${code}`;
    super(code === 401 ? 'the API server rejected the credentials (401 Unauthorized)' : message || fallback);
    this.code = code;
    this.retryAfterMs = Math.min(retryAfterSeconds * 1000, MAX_RETRY_AFTER_MS);
    this.isNotFound = code === 404 && reason === 'NotFound' && Boolean(details?.name);
    this.isNamespaceTerminating =
      (this.isNotFound && details?.kind === 'namespaces') ||
      (details?.causes ?? []).some((cause) => cause.reason === 'NamespaceTerminating');
  }
}

/** No answer came, so a write may or may not have happened. */
export class ConnectionError extends UserError {}

export class TimeoutError extends ConnectionError {}

/** The reply could not be decoded. */
export class DecodeError extends UserError {}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

/** Whether the error is a 401 or a 403: credentials or rights are missing. */
export function isRefusal(error: unknown): error is ApiError {
  return hasCode(error, 401, 403);
}

export function ignoreForbidden(error: unknown): undefined {
  if (!hasCode(error, 403)) throw error;
}

export function ignoreNotFound(error: unknown): undefined {
  if (!isNotFound(error)) throw error;
}

function isNotFound(error: unknown): boolean {
  return error instanceof ApiError && error.isNotFound;
}

export function isNamespaceTerminating(error: unknown): boolean {
  return error instanceof ApiError && error.isNamespaceTerminating;
}

/** The object is not as the request assumed: it has changed, exists already, or is gone. */
export function isConflict(error: unknown): boolean {
  return hasCode(error, 409) || isNotFound(error);
}

export function retryAfterOf(error: unknown): number {
  return error instanceof ApiError ? error.retryAfterMs : 0;
}
