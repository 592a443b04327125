import type { Failure, FailureKind } from "../../conversation/failure.ts";
import { type Headers, header } from "../../wire/headers.ts";
import { asFields, asString, type Fields, parseJson } from "../../wire/unknown.ts";
import { causeInWords, messageIn } from "../refusal-words.ts";
import { kindOf, plainText, retryAfter } from "../reply-failures.ts";

/** The status that each type has as an HTTP error. Inside a stream, the type is all there is. */
const STATUSES = new Map<unknown, number>([
  ["invalid_request_error", 400],
  ["authentication_error", 401],
  ["billing_error", 402],
  ["permission_error", 403],
  ["not_found_error", 404],
  ["request_too_large", 413],
  ["rate_limit_error", 429],
  ["timeout_error", 504],
  ["overloaded_error", 529],
]);

/** Anthropic gives all of these the same type and no code. */
const REFUSALS: readonly [FailureKind, RegExp][] = [
  ["state_refused", /invalid `?(?:signature|data|encrypted_\w+)`? in |thinking`? blocks? .*cannot be modified/i],
  ["state_refused", /bound to a different conversation|thinking\.signature: field required/i],
  ["context_overflow", /too (?:much media|many images)/i],
  ["quota_exhausted", /credit balance is too low|reached your specified .*usage limits/i],
];

export function classify(status: number, headers: Headers, body: string): Failure {
  const error = asFields(asFields(parseJson(body))?.error);
  const message = messageIn(parseJson(body) ?? plainText(body)) ?? `The provider answered with HTTP ${status}.`;
  // A subscription's five-hour or weekly limit is a 429 like any other, but for these headers.
  const spent = status === 429 && header(headers, "anthropic-ratelimit-unified-status") === "rejected";
  return {
    kind: spent ? "quota_exhausted" : kindOf(status, message, REFUSALS),
    message,
    code: asString(error?.type),
    ...causeInWords(status, message, asString(error?.type)),
    retryAfterMs: retryAfter(headers),
    upstream: error === undefined ? undefined : { protocol: "messages", status, body },
  };
}

export function classifyEvent(event: Fields, data: string): Failure {
  return classify(STATUSES.get(asFields(event.error)?.type) ?? 500, {}, data);
}
