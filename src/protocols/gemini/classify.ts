import type { Failure, FailureKind } from "../../conversation/failure.ts";
import { type Headers, header } from "../../wire/headers.ts";
import { asFields, asList, asString, type Fields, parseJson } from "../../wire/unknown.ts";
import { causeInWords, messageIn } from "../refusal-words.ts";
import { kindOf } from "../reply-failures.ts";

/** All of these are a 400, a bad key too. */
const REFUSALS: readonly [FailureKind, RegExp][] = [
  ["state_refused", /(?:corrupted|invalid) thought[ _]signature|thought[ _]signature(?: is not valid|' \(TYPE_BYTES)/i],
  ["context_overflow", /payload size exceeds the limit/i],
  ["forbidden", /location is not supported|free tier is not available/i],
];

export function classify(status: number, headers: Headers, body: string): Failure {
  const error = errorIn(parseJson(body));
  const message = messageIn(parseJson(body)) ?? `The provider answered with HTTP ${status}.`;
  const details = asList(error?.details).map(asFields);
  const failure = { message, code: asString(error?.status), upstream: { protocol: "gemini", status, body } } as const;
  // A daily quota comes with a short delay too, after which it is still used up.
  if (status === 429 && details.some(isDailyQuota)) return { ...failure, kind: "quota_exhausted" };
  const badKey = details.some((detail) => detail?.reason === "API_KEY_INVALID");
  const kind = badKey ? "unauthenticated" : kindOf(status, message, REFUSALS);
  return { ...failure, kind, ...causeInWords(status, message), retryAfterMs: retryAfterMs(details, message, headers) };
}

/** An error may come wrapped in an array. */
export function errorIn(value: unknown): Fields | undefined {
  return asFields(asFields(Array.isArray(value) ? value[0] : value)?.error);
}

function isDailyQuota(detail: Fields | undefined): boolean {
  return asList(detail?.violations).some((violation) => /PerDay|Daily/.test(String(asFields(violation)?.quotaId)));
}

function retryAfterMs(details: readonly (Fields | undefined)[], message: string, headers: Headers): number | undefined {
  const delay =
    details.map((detail) => asString(detail?.retryDelay)).find(Boolean) ??
    /retry in ([\d.]+m?s)/.exec(message)?.[1] ??
    header(headers, "retry-after");
  const [, amount, unit] = /^(\d+(?:\.\d+)?)(m?s)?$/.exec(delay ?? "") ?? [];
  return amount === undefined ? undefined : Math.round(Number(amount) * (unit === "ms" ? 1 : 1000));
}
