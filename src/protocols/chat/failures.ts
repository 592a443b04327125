import { type Failure, type FailureKind, statusOf } from "../../conversation/failure.ts";
import type { Headers } from "../../wire/headers.ts";
import { asFields, asList, asNumber, asString, type Fields, parseJson } from "../../wire/unknown.ts";
import { causeInWords, messageIn } from "../refusal-words.ts";
import { kindOf, plainText, relayedError, retryAfter, waitInMessage } from "../reply-failures.ts";
import type { Chunk } from "./chunk.ts";

/** Servers agree on little but their wording, so each rule reads an error's code, type and message together. */
const CAUSES: readonly [FailureKind, RegExp][] = [
  [
    "quota_exhausted",
    /insufficient_quota|exceeded_current_quota|insufficient (balance|credits)|credit_balance_exhausted|(usage|spend)_limit_exceeded/i,
  ],
  ["rate_limited", /rate_limit|slow_down/i],
  ["overloaded", /server_is_overloaded|overloaded_error/i],
  ["unauthenticated", /invalid_api_key|authentication_error/i],
];

/** These count only where the request is blamed: a 429 may speak of token limits too. */
const REQUEST_CAUSES: readonly [FailureKind, RegExp][] = [
  ["context_overflow", /exceeds the (available )?context/i],
  [
    "state_refused",
    /invalid_encrypted_content|thinking_signature_invalid|invalid .?signature.? in .?thinking|thought.signature|thinking.*cannot be modified/i,
  ],
];

export function classify(status: number, headers: Headers, body: string): Failure {
  const parsed = parseJson(body);
  // Gemini's Chat endpoint wraps its error in an array.
  const fields = asFields(parsed) ?? asFields(asList(parsed)[0]);
  const failure = describe(status, errorIn(fields ?? {}) ?? fields ?? { message: plainText(body) });
  return {
    ...failure,
    retryAfterMs: retryAfter(headers) ?? failure.retryAfterMs,
    upstream: fields?.error ? { protocol: "chat", status, body } : undefined,
  };
}

export function classifyInStream({ body, choice }: Chunk): Failure | undefined {
  const error = errorIn(body) ?? asFields(choice?.error);
  if (error === undefined) return undefined;
  return describe(asNumber(error.code) ?? (error.type === "invalid_request_error" ? 400 : undefined), error);
}

function errorIn(body: Fields): Fields | undefined {
  if (typeof body.error === "string" && body.error !== "") return { message: body.error, code: body.code };
  // Older vLLM puts an error's members at the top.
  return body.object === "error" ? body : asFields(body.error);
}

function describe(status: number | undefined, error: Fields): Failure {
  const message = messageIn(error) ?? `The provider answered ${status ?? "with an error"}.`;
  const labels = `${asString(error.code)} ${asString(error.type)}`;
  const cause =
    (status === 429 ? undefined : REQUEST_CAUSES.find(([, words]) => words.test(`${labels} ${message}`))) ??
    // A 400 may quote the request, where any word can stand.
    CAUSES.find(([, words]) => words.test(status === 400 ? labels : `${labels} ${message}`));
  return {
    kind: cause?.[0] ?? kindOf(status ?? 500, message, []),
    message,
    code: asString(error.code),
    ...(cause === undefined && causeInWords(status, message, labels)),
    param: asString(error.param),
    retryAfterMs: waitInMessage(message),
  };
}

/** The code, type and opening words by which Chat clients tell what to do. pi reads nothing but the words. */
const SIGNALS: Partial<Record<FailureKind, { type: string; code: string; lead?: string }>> = {
  context_overflow: {
    type: "invalid_request_error",
    code: "context_length_exceeded",
    lead: "The input exceeds the context window of this model.",
  },
  unauthenticated: { type: "authentication_error", code: "invalid_api_key" },
  rate_limited: { type: "rate_limit_error", code: "rate_limit_exceeded", lead: "Rate limit reached." },
  quota_exhausted: { type: "insufficient_quota", code: "insufficient_quota" },
  overloaded: { type: "server_error", code: "server_is_overloaded", lead: "Overloaded." },
};

export function encodeFailure(failure: Failure): { status: number; headers: Record<string, string>; body: string } {
  const headers: Record<string, string> = {};
  if (failure.retryAfterMs !== undefined) {
    headers["retry-after"] = String(Math.ceil(failure.retryAfterMs / 1000));
    headers["retry-after-ms"] = String(Math.ceil(failure.retryAfterMs));
  }
  if (failure.kind === "quota_exhausted") headers["x-should-retry"] = "false";
  // Each server words an overflow in its own way, and a client that misses it never compacts.
  const own = failure.kind === "context_overflow" ? undefined : relayedError(failure, "chat");
  if (own !== undefined) return { status: own.status, headers, body: own.body };
  return { status: statusOf(failure), headers, body: errorBody(failure, undefined) };
}

/** With no status to go by, the words must say that another try may help. */
export function streamError(failure: Failure): string {
  return errorBody(failure, statusOf(failure) >= 500 ? "Server error." : undefined);
}

function errorBody(failure: Failure, defaultLead: string | undefined): string {
  const signal = SIGNALS[failure.kind];
  const lead = signal?.lead ?? defaultLead;
  const isOurFault = statusOf(failure) >= 500;
  const error = {
    message: lead === undefined ? failure.message : `${lead} ${failure.message}`,
    type: signal?.type ?? (isOurFault ? "server_error" : "invalid_request_error"),
    param: failure.param ?? null,
    code: signal?.code ?? failure.code ?? (isOurFault ? "server_error" : null),
  };
  return JSON.stringify({ error });
}
