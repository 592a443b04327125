import type { Failure, FailureKind } from "../../conversation/failure.ts";
import type { Headers } from "../../wire/headers.ts";
import { asFields, asNumber, asString, type Fields, parseJson } from "../../wire/unknown.ts";
import { causeInWords, messageIn } from "../refusal-words.ts";
import { kindOf, plainText, retryAfter, waitInMessage } from "../reply-failures.ts";

/** Matched against an error's code, then its type. */
const BY_CODE: readonly [RegExp, FailureKind][] = [
  [/^(context_length_exceeded|context_window_exceeded)$/, "context_overflow"],
  [/^(invalid_encrypted_content|thinking_signature_invalid|invalid_id_prefix)$/, "state_refused"],
  [
    /insufficient_quota|usage_limit_|usage_not_included|credit_balance_exhausted|spend_limit_exceeded/,
    "quota_exhausted",
  ],
  [/^(rate_limit_exceeded|rate_limit_error|slow_down)$/, "rate_limited"],
  [/^(server_is_overloaded|overloaded_error)$|usage_unavailable$/, "overloaded"],
  [/^(invalid_api_key|token_expired|token_invalidated|authentication_error)$|invalid_user$/, "unauthenticated"],
  [/user_not_eligible$/, "forbidden"],
  [/^model_not_found$/, "not_found"],
];

/** For refusals that come with no code of their own. */
const BY_MESSAGE: readonly [RegExp, FailureKind][] = [
  [/encrypted.content.{0,200}could not be (verified|decrypted)/is, "state_refused"],
  [/Items are not persisted when|Item with id '[^']+' not found|was provided without its required/, "state_refused"],
];

const REQUEST_AT_FAULT = /^(invalid_|unsupported_|unknown_parameter|missing_required)|_policy|unsupported_capability$/;

export function classify(status: number, headers: Headers, body: string): Failure {
  const fields = asFields(parseJson(body));
  const text = fields === undefined ? plainText(body) : (asString(fields.error) ?? asString(fields.detail));
  const error = asFields(fields?.error) ?? asFields(fields?.detail) ?? (text ? { message: text } : fields) ?? {};
  const failure = classifyError(error, status, headers);
  // A proxy's HTML page would mean nothing to the client.
  return fields === undefined ? failure : { ...failure, upstream: { protocol: "responses", status, body } };
}

/** `status` is absent for an error inside a stream. */
export function classifyError(error: Fields, status?: number, headers: Headers = {}): Failure {
  const code = asString(error.code);
  const names = [code, asString(error.type)].filter((name) => name !== undefined);
  const message =
    messageIn(error) ?? (status ? `The provider answered with status ${status}.` : "The provider failed.");
  const mayBeRefusal = status === undefined || (status < 500 && status !== 429);
  const kind =
    names.map((name) => match(BY_CODE, name)).find(Boolean) ?? (mayBeRefusal ? match(BY_MESSAGE, message) : undefined);
  const cause = kind
    ? { kind }
    : (causeInWords(status, message, names.join(" ")) ?? { kind: fallbackKind(names, status) });
  return { message, code, ...cause, param: asString(error.param), retryAfterMs: waitOf(error, message, headers) };
}

function match(table: readonly [RegExp, FailureKind][], text: string): FailureKind | undefined {
  return table.find(([pattern]) => pattern.test(text))?.[1];
}

function fallbackKind(names: readonly string[], status: number | undefined): FailureKind {
  if (status === undefined)
    return names.some((name) => REQUEST_AT_FAULT.test(name)) ? "invalid_request" : "provider_error";
  return kindOf(status, "", []);
}

function waitOf(error: Fields, message: string, headers: Headers): number | undefined {
  const resetsAt = asNumber(error.resets_at);
  const seconds = asNumber(error.resets_in_seconds) ?? (resetsAt && resetsAt - Date.now() / 1000);
  return seconds !== undefined && seconds > 0 ? seconds * 1000 : (retryAfter(headers) ?? waitInMessage(message));
}
