import type { Frame } from "../../conversation/events.ts";
import { type Failure, type FailureKind, statusOf } from "../../conversation/failure.ts";
import { relayedError } from "../reply-failures.ts";

const TYPES: Partial<Record<FailureKind, string>> = {
  invalid_request: "invalid_request_error",
  context_overflow: "invalid_request_error",
  state_refused: "invalid_request_error",
  not_found: "not_found_error",
  too_large: "request_too_large",
  unauthenticated: "authentication_error",
  forbidden: "permission_error",
  rate_limited: "rate_limit_error",
  quota_exhausted: "rate_limit_error",
  overloaded: "overloaded_error",
  timeout: "timeout_error",
};

/** Claude Code compacts when it reads these words. */
const TOO_LONG = "prompt is too long";

/** Claude Code sleeps through any `retry-after` with no word of why. Past this, it should stop and show the message. */
const LONGEST_WAIT_MS = 60_000;

export function encodeFailure(failure: Failure): { status: number; headers: Record<string, string>; body: string } {
  const { kind, retryAfterMs } = failure;
  const upstream = relayedError(failure, "messages");
  const headers: Record<string, string> = {};
  if (retryAfterMs !== undefined) headers["retry-after"] = String(Math.max(1, Math.ceil(retryAfterMs / 1000)));
  if (failure.retryAt !== undefined)
    return { status: 429, headers: waitingHeaders(failure.retryAt, retryAfterMs), body: errorBody(failure) };
  const lasting = retryAfterMs === undefined ? kind === "quota_exhausted" : retryAfterMs > LONGEST_WAIT_MS;
  if (lasting) headers["x-should-retry"] = "false";
  if (upstream !== undefined && (kind !== "context_overflow" || upstream.body.includes(TOO_LONG))) {
    return { status: upstream.status, headers, body: upstream.body };
  }
  return { status: kind === "overloaded" ? 529 : statusOf(failure), headers, body: errorBody(failure) };
}

/**
 * With its retry watchdog on, Claude Code sleeps until the reset. Without it, Claude Code and the SDKs go by
 * `retry-after`, and only up to a minute.
 */
function waitingHeaders(retryAt: number, retryAfterMs = 0): Record<string, string> {
  return {
    "anthropic-ratelimit-unified-reset": String(Math.ceil(retryAt / 1000)),
    "retry-after": String(Math.ceil(Math.min(retryAfterMs, LONGEST_WAIT_MS) / 1000)),
  };
}

/**
 * Inside a stream, Claude Code retries an `overloaded_error`. After any other it asks again without streaming, and so
 * gets the HTTP error that tells it to wait, compact or stop.
 */
export function failureFrame(failure: Failure): Frame {
  const passing = statusOf(failure) > 500;
  return { event: "error", data: errorBody(failure, passing ? "overloaded_error" : undefined) };
}

function errorBody({ kind, message }: Failure, type = TYPES[kind] ?? "api_error"): string {
  const text = kind === "context_overflow" && !message.startsWith(TOO_LONG) ? `${TOO_LONG}: ${message}` : message;
  return JSON.stringify({ type: "error", error: { type, message: text } });
}
