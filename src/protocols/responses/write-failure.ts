import { type Failure, type FailureKind, statusOf } from "../../conversation/failure.ts";
import type { ClientCodec } from "../codec.ts";
import { relayedError } from "../reply-failures.ts";

/** Codex gives up at once on a 429 that names no time to wait. */
const DEFAULT_WAIT_MS = 2000;

interface Form {
  readonly type: string;
  /** Set where clients act on the code, which then replaces the provider's own. */
  readonly code?: string;
  /** In `response.failed`, Codex retries every code but a few, and of those `invalid_prompt` alone shows its message. */
  readonly streamCode: string;
}

const STOP: Form = { type: "invalid_request_error", streamCode: "invalid_prompt" };
const RETRY: Form = { type: "server_error", streamCode: "server_error" };
const coded = (type: string, code: string): Form => ({ type, code, streamCode: code });

const FORMS: Record<FailureKind, Form> = {
  invalid_request: STOP,
  not_found: STOP,
  too_large: STOP,
  state_refused: STOP,
  unauthenticated: { ...STOP, type: "authentication_error" },
  forbidden: { ...STOP, type: "permission_error" },
  context_overflow: coded("invalid_request_error", "context_length_exceeded"),
  rate_limited: coded("rate_limit_error", "rate_limit_exceeded"),
  quota_exhausted: coded("insufficient_quota", "insufficient_quota"),
  // Not `server_is_overloaded`, which Codex takes for a reason to stop.
  overloaded: coded("server_error", "server_error"),
  provider_error: RETRY,
  unreachable: RETRY,
  cut: RETRY,
  timeout: RETRY,
  malformed_reply: RETRY,
  unavailable: RETRY,
  cancelled: RETRY,
  internal: RETRY,
};

export const encodeFailure: ClientCodec["encodeFailure"] = (failure) => {
  const headers: Record<string, string> = { "content-type": "application/json" };
  const wait = waitOf(failure);
  if (wait !== undefined) headers["retry-after"] = String(Math.max(1, Math.ceil(wait / 1000)));
  if (failure.kind === "quota_exhausted") headers["x-should-retry"] = "false";
  const form = FORMS[failure.kind];
  const upstream = relayedError(failure, "responses");
  const hidesOverflow = failure.kind === "context_overflow" && failure.code !== form.code;
  if (upstream !== undefined && !hidesOverflow) {
    return { status: upstream.status, headers, body: upstream.body };
  }
  const code = form.code ?? failure.code ?? null;
  const error = { message: failure.message, type: form.type, param: failure.param ?? null, code };
  return { status: statusOf(failure), headers, body: JSON.stringify({ error }) };
};

/** The `error` of a `response.failed` event. Codex reads the time to wait out of the message. */
export function streamError(failure: Failure): { code: string; message: string } {
  const code = FORMS[failure.kind].streamCode;
  const unsaid = failure.kind === "rate_limited" && !/try again in \d/i.test(failure.message);
  const advice = unsaid ? ` Please try again in ${(waitOf(failure) ?? 0) / 1000}s.` : "";
  return { code, message: failure.message + advice };
}

function waitOf({ kind, retryAfterMs }: Failure): number | undefined {
  return retryAfterMs ?? (kind === "rate_limited" || kind === "overloaded" ? DEFAULT_WAIT_MS : undefined);
}
