import type { Failure, FailureKind } from "../conversation/failure.ts";

/** What to do about a failed attempt. */
export type Remedy =
  /** The client gets the failure. */
  | "fail"
  /** The same target, without the values that it refused. */
  | "rebuild"
  /** The next candidate. */
  | "failover"
  /** The next candidate or, if there is none, the same one again. */
  | "failover_or_retry";

export interface Progress {
  /** Whether content has gone out to the client. */
  readonly begun: boolean;
  readonly attemptsLeft: number;
  /** A turn sends one request to a target a second time at most, rebuilt or not. */
  readonly mayResend: boolean;
  readonly mayRetry: boolean;
}

/** A client waits out anything longer better than we can: it shows the wait, and can be interrupted. */
const LONGEST_RETRY_WAIT_MS = 2_000;

const AFTER: Record<FailureKind, Remedy> = {
  invalid_request: "fail",
  too_large: "fail",
  unavailable: "fail",
  cancelled: "fail",
  internal: "fail",
  state_refused: "rebuild",
  // Only to a candidate with a larger window.
  context_overflow: "failover",
  not_found: "failover",
  unauthenticated: "failover",
  forbidden: "failover",
  rate_limited: "failover",
  quota_exhausted: "failover",
  timeout: "failover",
  malformed_reply: "failover",
  overloaded: "failover_or_retry",
  provider_error: "failover_or_retry",
  unreachable: "failover_or_retry",
  cut: "failover_or_retry",
};

/** Whether the provider may have taken the request up. One that it could not be sent, or was too busy for, it has not. */
export const mayHaveArrived = ({ kind }: Failure): boolean => kind === "cut" || kind === "provider_error";

export function remedyFor(failure: Failure, progress: Progress): Remedy {
  if (progress.begun || progress.attemptsLeft <= 0) return "fail";
  const remedy = AFTER[failure.kind];
  if (remedy === "rebuild") return progress.mayResend ? remedy : "fail";
  if (remedy !== "failover_or_retry") return remedy;
  const isSoon = (failure.retryAfterMs ?? 0) <= LONGEST_RETRY_WAIT_MS;
  return progress.mayRetry && isSoon && (progress.mayResend || !mayHaveArrived(failure)) ? remedy : "failover";
}
