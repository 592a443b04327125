import type { FailureKind } from "../conversation/failure.ts";
import { asFields, asList, asString, parseJson } from "../wire/unknown.ts";

/* Servers agree on neither the shape of an error nor its status. What they say is the most reliable thing about it. */

const LONGEST_MESSAGE = 2000;
const MAX_DEPTH = 6;
const TEXT_MEMBERS = ["error", "message", "msg", "detail", "errors", "title"];

/**
 * What an error says, wherever its body keeps that: in a member of any usual name, in a list of pydantic's, or in the
 * error of another server behind it.
 */
export function messageIn(error: unknown, depth = 0): string | undefined {
  if (typeof error === "string") return error.slice(0, LONGEST_MESSAGE) || undefined;
  if (depth > MAX_DEPTH) return undefined;
  if (Array.isArray(error)) return messageIn(error.flatMap((one) => messageIn(one, depth + 1) ?? []).join("; "));
  const fields = asFields(error) ?? {};
  const text = TEXT_MEMBERS.map((key) => messageIn(fields[key], depth + 1)).find(Boolean);
  const place = asList(fields.loc).filter((step) => step !== "body");
  const raw = asString(asFields(fields.metadata)?.raw);
  const inner = raw && (messageIn(parseJson(raw), depth + 1) ?? raw);
  return messageIn([place.join("."), text, inner].filter(Boolean).join(": "));
}

const OVERFLOW = [
  /context.(length|window|size|limit).{0,40}(exceed|overflow|too (small|long))|maximum (context|model|prompt|input) (length|size)/,
  /(exceed|greater than|longer than|larger than|over|beyond|too (long|large|big) for|not fit).{0,50}(context.(length|window|size|limit)|max.model.len|max.seq.len)/,
  /(prompt|input|conversation|messages|history) (is |are |was )?too (long|large)|prompt.too.long|too large for (this |the )?model/,
  /too.many.(prompt|input|total).(text )?tokens|too many tokens(?!,? please wait| per)|exceeded model token limit/,
  /(input|prompt) (token count|tokens?|length).{0,60}exceed|range of input length|reduce the length of the (messages|prompt|input)/,
  /`inputs` (must have less than|tokens \+)|prompt exceeds max length|(上下文|输入|prompt).{0,12}(超过|超出|过长|超长)/,
];

const BAD_KEY =
  /(incorrect|invalid|wrong|expired)[ _](x-)?api[ _-]?key|api[ _]key (is |was )?(not valid|invalid|expired|incorrect)|authentication fail/;
const NO_CREDIT =
  /insufficient[ _](balance|credits?|funds|quota)|(credit )?balance is (too low|insufficient)|(out of|have any|all available) credits|arrearage|余额不足/;
const NO_MODEL =
  /\bmodel.not.found|^(invalid|unknown) model\b|\bmodel \S+ (does not exist|not found)|supported api model names|not a valid model id|model identifier is invalid/;
const NOT_ON_ACCOUNT =
  /model is not supported when using .{0,40} account|(account|plan|project) .{0,60}does not have access to model/;

/** The code of a `not_found` failure that another account of the same provider may not meet. */
export const MODEL_NOT_ON_ACCOUNT = "model_not_on_account";

/** For an error that its status and its protocol's own codes would misplace. */
export function causeInWords(
  status: number | undefined,
  message: string,
  labels = "",
): { kind: FailureKind; code?: string } | undefined {
  const words = message.toLowerCase();
  // A rate limit may speak of token limits too.
  const isOverflow = status !== 429 && OVERFLOW.some((pattern) => pattern.test(words) || pattern.test(labels));
  if (isOverflow && !/per (minute|day|hour)/.test(words)) return { kind: "context_overflow" };
  // Further on, an error may quote the request, where any word can stand.
  const opening = words.split(/['"`]input|\binput_value/)[0]?.slice(0, 160) ?? "";
  if (status === 401 || (status !== undefined && status >= 500)) return undefined;
  if (NO_CREDIT.test(opening)) return { kind: "quota_exhausted" };
  if (status === 429) return undefined;
  if (BAD_KEY.test(opening)) return { kind: "unauthenticated" };
  if (NOT_ON_ACCOUNT.test(opening)) return { kind: "not_found", code: MODEL_NOT_ON_ACCOUNT };
  return NO_MODEL.test(opening) || NO_MODEL.test(labels) ? { kind: "not_found" } : undefined;
}
