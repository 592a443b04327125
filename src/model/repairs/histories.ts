import type { Mend, MendOf } from "../../protocols/mends/mend.ts";
import { NOT_TAKEN, type Refusal, type Repair, repairOf } from "./refusal.ts";

const roles = (rule: MendOf<"roles">["rule"]): Mend => ({ type: "roles", rule });
const empty = (rule: MendOf<"empty">["rule"]): Mend => ({ type: "empty", rule });

/** What a refusal says, all of it, and the mends to try for that, mildest first. */
const FAULTS: readonly [readonly RegExp[], ...Mend[]][] = [
  [[/reasoning.content/, /missing|must be (passed|provided|sent|present)|required/], { type: "missing_reasoning" }],
  [[/developer/], roles("no_developer"), roles("one_system"), roles("no_system")],
  [
    [/\buser\b.{0,40}(after|follow).{0,40}\b(tool|function)\b|\btool\b.{0,40}followed by.{0,20}assistant/],
    roles("bridge_results"),
  ],
  [
    [
      /alternat|consecutive|successive|adjacent|in a row|same role|take turns|交替|(first message|(start|begin) with).{0,40}user/,
    ],
    roles("alternate"),
  ],
  [
    [/\bsystem\b/, /beginning|first|start|only one|single|multiple|more than one|at most|after|position/],
    roles("one_system"),
  ],
  [[/\bsystem\b/, /role|message|prompt|instruction/, NOT_TAKEN], roles("one_system"), roles("no_system")],
  [[/prefill|(last|final) (message|role).{0,60}user|end with a user/], roles("user_last")],
  [[/no tool output found/], roles("calls_last")],
  [[/media.?type|mime|image|\bpdf\b/], { type: "media" }],
  [
    [
      /arguments|unterminated string|expecting (value|property|.{1,3} delimiter)|extra data|(parse|parsing|decode|invalid|valid|malformed|end of).{0,20}json|eof while/,
    ],
    { type: "arguments" },
  ],
  [[/content.{0,40}(required|missing|null|none)|(missing|null).{0,40}content/], empty("content"), empty("results")],
  [[/empty|blank|whitespace|at least 1|too short|为空/], empty("texts"), empty("results"), empty("content")],
];

/** Histories that a server would refuse on every later turn of their thread. */
export function historyFaults(refusal: Refusal): Repair[] {
  return FAULTS.flatMap(([patterns, ...mends]) =>
    refusal.says(...patterns) ? mends.map((mend) => repairOf(mend)) : [],
  );
}

export function callIds(refusal: Refusal): Repair[] {
  if (
    !refusal.says(
      /(call|tool.?use)s?(\W\d+\W?)?.?(id|identifier)/,
      /length|long|pattern|character|alphanumeric|letters|a-z|format/,
    )
  )
    return [];
  const stated = /(?:length(?: of)?|exactly|at most|than|max(?:imum)?|\{(?:\d+,)?) ?(\d+)|(\d+)[ -](?:\w+ )?char/.exec(
    refusal.words,
  );
  const length = Math.min(64, Number(stated?.[1] ?? stated?.[2] ?? 24));
  if (length < 6) return [];
  const isCeiling = refusal.says(/max|at most|than|too long|up to|exceed|,\d+\}/);
  const exact = repairOf({ type: "ids", length, exact: true });
  return isCeiling ? [repairOf({ type: "ids", length }), exact] : [exact];
}
