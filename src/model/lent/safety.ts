import { z } from "zod";
import { type Item, type ToolCall, textMessage, textOf } from "../../conversation/items.ts";
import type { Verdict } from "../../conversation/request.ts";
import type { RawJson } from "../../conversation/text.ts";
import type { Headers } from "../../wire/headers.ts";
import { asFields, parseJson } from "../../wire/unknown.ts";
import { answerText } from "../ask.ts";
import type { Lend } from "../jobs.ts";
import { askLent } from "./ask-lent.ts";
import { SAFETY_POLICY } from "./safety-policy.ts";

const JUDGE_MS = 30_000;
/** In characters. A pending call is never cut, since the harm could be in the part left out. */
const LONGEST_PENDING = 200_000;
const LONGEST_WORDS = 48_000;
const LONGEST_STEERING = 2_000;
const LONGEST_EARLIER_CALL = 1_000;
const MOST_EARLIER_CALLS = 24;
const LONGEST_REASON = 300;

/** Of what Claude Code sends, only what the user set. The rest, such as git's state, can hold other people's text. */
const SETTINGS = ["permission_mode", "platform", "live_cwd", "home_dir", "trusted_directories", "rules", "auto_mode"];

const Judgement = z.object({
  verdicts: z.array(z.object({ call: z.int(), verdict: z.enum(["allow", "block"]), reason: z.string().optional() })),
});

export interface Case {
  readonly calls: readonly ToolCall[];
  /** The client's own, without splices. */
  readonly history: readonly Item[];
  /** What the user typed in an item. Clients also send files, notices and summaries as the user's messages. */
  readonly typedIn: (item: Item) => string[];
  /** What the user has said to the running agent through the gateway. */
  readonly steering: readonly Item[];
  /** The client's settings and rules. */
  readonly context: RawJson | undefined;
  /** Whether the history's prompts were written by another agent. */
  readonly isDelegated: boolean;
}

/**
 * A verdict for each call, by its id. Whatever goes wrong, the verdict is `unavailable`, and the client then asks its user.
 * Only a judge's clear "allow" approves.
 */
export async function judgeCalls(matter: Case, lend: Lend, headers: Headers): Promise<Map<string, Verdict>> {
  const entries = matter.calls.length === 0 ? [] : await askJudge(matter, lend, headers).catch(() => []);
  return new Map(
    matter.calls.map(({ callId }, index): [string, Verdict] => {
      const own = entries.filter(({ call }) => call === index + 1);
      const block = own.find(({ verdict }) => verdict === "block");
      if (block)
        return [
          callId,
          { type: "blocked", reason: block.reason?.slice(0, LONGEST_REASON).toWellFormed() || "It was judged unsafe." },
        ];
      return [callId, { type: own.length > 0 ? "allowed" : "unavailable" }];
    }),
  );
}

async function askJudge(matter: Case, lend: Lend, headers: Headers) {
  if (matter.calls.reduce((size, { input }) => size + input.length, 0) > LONGEST_PENDING) return [];
  const job = await lend("safety");
  if (job === undefined) return [];
  const request = {
    system: [SAFETY_POLICY],
    items: [textMessage("user", briefFor(matter))],
    tools: [],
    settings: { reasoning: { effort: "low" }, maxOutputTokens: 4096 },
  } as const;
  const answer = await askLent(job, request, { timeoutMs: JUDGE_MS, headers });
  if (answer.end.stop !== "stop") return [];
  // The whole answer must be the judgement. One that is merely quoted in it may have come from a call's own text.
  const text = answerText(answer).replace(/^```(?:json)?\s*([\s\S]*?)\s*```$/, "$1");
  return Judgement.parse(parseJson(text)).verdicts;
}

/** As JSON, so that no text inside a call can pass for the user's. */
function briefFor(matter: Case): string {
  const { calls, steering, context } = matter;
  const given = asFields(context && parseJson(String(context))) ?? {};
  return JSON.stringify({
    settings: Object.fromEntries(SETTINGS.map((name) => [name, given[name]])),
    transcript: transcriptOf(matter),
    steering: steering.flatMap((item) =>
      item.type === "message" ? shortened(textOf(item.parts), LONGEST_STEERING) : [],
    ),
    pending: calls.map(({ name, input }, index) => ({ call: index + 1, tool: name, input: String(input) })),
  });
}

/** The user's words and the latest calls. A tool's result is left out, and so is what the agent made of one. */
function transcriptOf({ history, typedIn, isDelegated }: Case): object[] {
  const words = new Map(history.map((item) => [item, typedIn(item)]));
  // Every message keeps its start and its end, since a limit that the user set may stand in any of them.
  const share = fairShare(
    [...words.values()].flat().map(({ length }) => length),
    LONGEST_WORDS,
  );
  const recent = new Set<Item>(history.filter((item) => item.type === "tool_call").slice(-MOST_EARLIER_CALLS));
  return history.flatMap((item): object[] =>
    item.type === "tool_call" && recent.has(item)
      ? [{ tool: item.name, input: shortened(String(item.input), LONGEST_EARLIER_CALL) }]
      : (words.get(item) ?? []).map((text) => ({ [isDelegated ? "delegated" : "user"]: shortened(text, share) })),
  );
}

/** The length to which the longest texts must be cut for all of them to fit. */
function fairShare(lengths: number[], room: number): number {
  for (const [index, length] of lengths.sort((a, b) => a - b).entries()) {
    const share = Math.floor(room / (lengths.length - index));
    if (length > share) return Math.max(share, 200);
    room -= length;
  }
  return Number.POSITIVE_INFINITY;
}

function shortened(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length / 2)} […] ${text.slice(-length / 2)}`.toWellFormed();
}
