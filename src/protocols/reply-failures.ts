import { type Failure, FailureError, type FailureKind } from "../conversation/failure.ts";
import type { Protocol } from "../conversation/items.ts";
import { type Headers, header } from "../wire/headers.ts";

export const STREAM_CUT: Failure = {
  kind: "cut",
  message: "The provider closed the stream before the reply was complete.",
};

export function malformed(problem: string): FailureError {
  return new FailureError({ kind: "malformed_reply", message: `The provider's stream is broken: ${problem}.` });
}

/** A reader decodes with the same checks as a request gets, but what they find here is the provider's fault. */
export function readingFailure(error: unknown): Failure {
  if (!(error instanceof FailureError)) return malformed("an event cannot be read").failure;
  const { kind, message } = error.failure;
  return kind === "malformed_reply" ? error.failure : malformed(message.replace(/\.$/, "")).failure;
}

const STATUS_KINDS = new Map<number, FailureKind>([
  [401, "unauthenticated"],
  [402, "quota_exhausted"],
  [403, "forbidden"],
  [404, "not_found"],
  [408, "timeout"],
  // Only a shorter history can help, and that takes a compaction.
  [413, "context_overflow"],
  [429, "rate_limited"],
  [503, "overloaded"],
  [504, "timeout"],
  [529, "overloaded"],
]);

/** For a provider that gives no code, and whose 400s can be told apart only by their words. The first match counts. */
export function kindOf(status: number, message: string, refusals: readonly [FailureKind, RegExp][]): FailureKind {
  const kind = STATUS_KINDS.get(status);
  if (kind !== undefined) return kind;
  // Google's 499 is a request that it cancelled.
  if (status < 400 || status >= 499) return "provider_error";
  return refusals.find(([, pattern]) => pattern.test(message))?.[0] ?? "invalid_request";
}

/** The provider's own error, for a client of its protocol. Not a bad key under a 400, which no client would take for one. */
export function relayedError({ kind, upstream }: Failure, protocol: Protocol): Failure["upstream"] {
  return upstream?.protocol !== protocol || (kind === "unauthenticated" && upstream.status === 400)
    ? undefined
    : upstream;
}

/** An error's body that is a few words and no JSON. A proxy's HTML page would mean nothing to the client. */
export function plainText(body: string): string | undefined {
  return /^\s*[^<\s{[]/.test(body) && !body.includes("\ufffd") ? body.trim() : undefined;
}

/** The time to wait that the headers name. An HTTP date is measured against the provider's own clock. */
export function retryAfter(headers: Headers): number | undefined {
  const after = header(headers, "retry-after") ?? "";
  const untilDate = Date.parse(after) - Date.parse(header(headers, "date") ?? "");
  const waits = [Number(header(headers, "retry-after-ms")), Number(after || undefined) * 1000, untilDate];
  return waits.find((wait) => Number.isFinite(wait) && wait >= 0);
}

/** The time to wait that OpenAI puts in the message of a rate limit. */
export function waitInMessage(message: string): number | undefined {
  const [, amount, unit] = /try again in (\d+(?:\.\d+)?) ?(ms|s)/i.exec(message) ?? [];
  return amount === undefined ? undefined : Number(amount) * (unit === "ms" ? 1 : 1000);
}
