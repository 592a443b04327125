import { EFFORTS } from "../../conversation/request.ts";
import { plain } from "../../protocols/members.ts";
import { valueAt } from "../../protocols/mends/paths.ts";
import { effortIn, leastRoom, limitIn } from "../../protocols/mends/settings.ts";
import { NOT_TAKEN, type Refusal, type Repair, repairOf } from "./refusal.ts";

/* Refusals that state a bound: the room in a window, the longest reply, the efforts that a model has. */

const LIMIT = /max.?(new.|completion.|output.?)?tokens|(completion|output) (tokens|length|limit)/;
/** No model's longest reply is shorter, so a smaller number is something else, such as a status. */
const SMALLEST_LIMIT = 1000;

/** Where the input would fit the window, had the request not kept so much of it for the reply. */
export function room(refusal: Refusal): Repair[] {
  const asked = limitIn(refusal.encoded.body, refusal.layout) ?? 0;
  const { numbers } = refusal;
  if (asked === 0 || !numbers.includes(asked) || !refusal.says(/context|window|input|prompt/)) return [];
  // The window is the largest number that is no sum, and the input the largest below that. A limit may equal the window.
  const others = [...new Set(numbers)].filter((number) => number !== asked).sort((a, b) => b - a);
  const total = others.find((sum) =>
    others.some((a) => others.some((b) => a + asked === sum || a + b + asked === sum)),
  );
  const parts = others.filter((number) => number !== total);
  const isWindow = (number: number) =>
    refusal.says(new RegExp(`(length|window|limit|size|>|<=)( is| of|:)? \\(?${number}\\b`));
  const tokens = [...parts, asked].find(isWindow) ?? parts[0] ?? 0;
  const input = total === undefined ? (parts.find((number) => number < tokens) ?? tokens) : total - asked;
  const left = tokens - input;
  if (left >= asked || left < leastRoom(tokens)) return [];
  return [repairOf({ type: "window", tokens, input }, "thread")];
}

export function outputLimit(refusal: Refusal): Repair[] {
  const { body } = refusal.encoded;
  const asked = limitIn(body, refusal.layout);
  if (asked === undefined || !refusal.says(LIMIT) || refusal.says(/budget/)) return [];
  const stated = Math.max(...refusal.numbers.filter((number) => number >= SMALLEST_LIMIT && number < asked));
  if (stated > 0) {
    const isExclusive = refusal.says(
      new RegExp(`(${stated} ?\\(exclusive|, ?${stated}\\)|(less than|below|< ?) ?.?${stated})`),
    );
    const isRoom = refusal.says(/context|remain|left|available|input|prompt|afford/);
    return [repairOf({ type: "limit", tokens: isExclusive ? stated - 1 : stated }, isRoom ? "request" : "model")];
  }
  // A cap is never left out, but Chat has two names for it.
  if (refusal.layout.limits.length < 2 || !(refusal.says(NOT_TAKEN) || refusal.says(/instead/))) return [];
  return [
    repairOf({ type: "limit_field", field: body.max_tokens === undefined ? "max_tokens" : "max_completion_tokens" }),
  ];
}

export function effort(refusal: Refusal): Repair[] {
  const asked = effortIn(plain(valueAt(refusal.encoded.body, refusal.layout.efforts)));
  if (asked === undefined || !refusal.says(/effort|level|reasoning|thinking|supported values|one of|input should be/))
    return [];
  const named = EFFORTS.filter(
    (one) => refusal.mention(one) !== undefined && !refusal.says(new RegExp(`${one} tokens`)),
  );
  const offered = named.filter((one) => one !== asked);
  const isAboutEffort = refusal.says(/effort|thinking.?level/) || named.includes(asked);
  if (named.length === 0 || !isAboutEffort) return [];
  return [
    repairOf({ type: "efforts", efforts: offered.length > 0 ? offered : EFFORTS.filter((one) => one !== asked) }),
  ];
}
