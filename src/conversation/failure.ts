import type { Protocol } from "./items.ts";

/** Named by what a client or the turn loop should do about it, not by who reported it. */
export type FailureKind =
  /** The request is at fault, wherever it is sent. */
  | "invalid_request"
  | "not_found"
  | "too_large"
  /** The history no longer fits the model, in tokens or in bytes: the client should compact. */
  | "context_overflow"
  /** The provider refused a signature, a blob or an id in the history. */
  | "state_refused"
  | "unauthenticated"
  | "forbidden"
  /** A limit that lifts by itself, soon. */
  | "rate_limited"
  /** A plan's limit or a balance is used up. */
  | "quota_exhausted"
  | "overloaded"
  | "provider_error"
  /** No connection was made, so nothing was sent. */
  | "unreachable"
  /** The connection broke after the request may have arrived. */
  | "cut"
  | "timeout"
  /** The provider's stream contradicts itself or its protocol. */
  | "malformed_reply"
  /** The gateway cannot serve now: its store is down, it is stopping, or another turn got there first. */
  | "unavailable"
  | "cancelled"
  | "internal";

/** When a limit ends by itself. `target` is a `provider/model`. */
export interface Reopening {
  readonly at: number;
  readonly target: string;
  readonly reason: "rate_limited" | "quota_exhausted";
}

export interface Failure {
  readonly kind: FailureKind;
  /** For the client. It may quote the conversation, so it is never logged. */
  readonly message: string;
  /** A machine-readable cause, such as `previous_response_not_found`. */
  readonly code?: string;
  /** The field at fault. */
  readonly param?: string;
  readonly retryAfterMs?: number;
  /** Set when every target is limited: the first that reopens by itself. A balance and a cap that the user set do not. */
  readonly reopening?: Reopening | "never";
  /** Set when the user lets the agent wait, however long that takes: when it should ask again. */
  readonly retryAt?: number;
  /** The provider's own HTTP error, which a client of the same protocol gets as it is. */
  readonly upstream?: { readonly protocol: Protocol; readonly status: number; readonly body: string };
  /** The event in which a provider of the client's protocol refused, inside a stream. */
  readonly frame?: { readonly event?: string; readonly data: string };
}

export class FailureError extends Error {
  readonly failure: Failure;

  constructor(failure: Failure, options?: ErrorOptions) {
    super(failure.message, options);
    this.name = "FailureError";
    this.failure = failure;
  }
}

export function invalidRequest(message: string, param?: string): FailureError {
  return new FailureError({ kind: "invalid_request", message, param });
}

/** An unexpected error's own message could hold anything, so it is not passed on. */
export function failureOf(error: unknown): Failure {
  return error instanceof FailureError
    ? error.failure
    : { kind: "internal", message: "The gateway failed unexpectedly." };
}

const STATUS: Record<FailureKind, number> = {
  invalid_request: 400,
  not_found: 404,
  too_large: 413,
  context_overflow: 400,
  state_refused: 400,
  unauthenticated: 401,
  forbidden: 403,
  rate_limited: 429,
  quota_exhausted: 429,
  overloaded: 503,
  provider_error: 502,
  unreachable: 502,
  cut: 502,
  timeout: 504,
  malformed_reply: 502,
  unavailable: 503,
  cancelled: 499,
  internal: 500,
};

export function statusOf(failure: Failure): number {
  return STATUS[failure.kind];
}
