import { hash } from "node:crypto";
import { asksForSummary, type Fault, type ReplyParts, type View } from "../src/simulator/index.ts";
import { type Evidence, noteCall } from "./evidence.ts";
import { workOn } from "./jobs.ts";
import { isRound, isSaid, type Kind, type Mark, readMarks, thoughtOf, writeMark } from "./marks.ts";
import type { Random } from "./random.ts";

const FAULT_RATE = 0.06;
const BRIEF = /<project-brief>.*?<\/project-brief>/gs;
/** How the gateway's instructions begin when it has a transcript summarized. */
const OWN_SUMMARY = '"You write the summary';

/** A member of the body that no provider takes. Only a repair, or its lesson, gets a request that has one through. */
export const unknownField = (number: number): string => `hint_${number}`;

/** The model behind every simulator. It records what it is sent, marks what it says, and sometimes fails. */
export function answer(provider: string, view: View, evidence: Evidence, random: Random): ReplyParts {
  const { account, model, history, headers } = view;
  const values = history.flatMap((entry) => entry.state);
  const refusedField = Object.keys(view.body).find((name) => /^hint_\d+$/.test(name));
  const mishap = random.chance(FAULT_RATE) ? pickFault(random, provider, values) : undefined;
  const fault = refusedField === undefined ? mishap : refusalOf(refusedField);
  const answered = fault === undefined || (typeof fault === "object" && ["silence", "chunks"].includes(fault.type));

  const work = workOn(view);
  if (work !== undefined) {
    const { reply, ...call } = work;
    noteCall(evidence, headers, { ...call, answered });
    return { ...reply, fault };
  }

  const { marks, briefed } = readHistory(view);
  const isSummary = asksForSummary(view);
  const recalled = readMarks(view.results.map((result) => result.text).join("\n"));
  const number = evidence.requests.length;
  const mark = (kind: Kind) => writeMark({ conversation: marks[0]?.conversation ?? "c0", kind, number });
  const reply = isSummary ? { text: `So far: ${mark("summary")}` } : pickReply(random, view, marks, mark);
  evidence.requests.push({
    ...{ provider, account, model, marks, recalled, briefed, values, isSummary },
    ...{ refusedValues: fault === "opaque_value", refusedField, endsRun: reply.calls === undefined },
  });
  const purpose = isSummary ? (JSON.stringify(view.body).includes(OWN_SUMMARY) ? "summary" : "compaction") : "turn";
  const subjects = marks.filter(isSaid).slice(-1).map(writeMark);
  noteCall(evidence, headers, { purpose, marks, subjects, answered });
  return { reasoning: thoughtOf(number), ...reply, fault };
}

/** A brief quotes other conversations, so its marks are kept apart, and one mark takes its place in the history. */
function readHistory({ history }: View): { marks: Mark[]; briefed: Mark[] } {
  const text = history.map(({ text, calls }) => text + JSON.stringify(calls)).join("\n");
  const conversation = readMarks(text.replace(BRIEF, ""))[0]?.conversation ?? "c0";
  const markOf = (brief: string) =>
    writeMark({ conversation, kind: "brief", number: hash("md5", brief, "buffer").readUInt32BE() });
  return { marks: readMarks(text.replace(BRIEF, markOf)), briefed: readMarks(text.match(BRIEF)?.join() ?? "") };
}

function pickReply(random: Random, view: View, marks: readonly Mark[], mark: (kind: Kind) => string): ReplyParts {
  const last = marks.at(-1);
  // It says nothing of the copied conversation, or that would be in the borrower's memory by right.
  if (last?.kind === "borrowed") return { text: "Noted." };
  const call = { name: "read", args: { path: mark("reply") } };
  const recall = { name: "recall", args: { query: `work ${mark("recall")}`, scope: "all", limit: 3 } };
  const search = { name: "search_the_web", args: { query: mark("search") } };
  for (const [round, chance] of [[recall, 0.06] as const, [search, 0.25] as const]) {
    const mayCall = view.tools.some(({ name }) => name === round.name) && !(last && isRound(last));
    if (mayCall && random.chance(chance)) return { calls: random.pick([[round], [round, call], [call, round]]) };
  }
  if (random.chance(0.3)) return { text: `Done: ${mark("reply")}` };
  return {
    text: random.chance(0.3) ? `Looking: ${mark("note")}` : undefined,
    calls: random.chance(0.2) ? [call, { name: "ls", args: { path: "." } }] : [call],
    // The pause leaves room for a kill or a disconnect between the last item and the ending.
    items: random.chance(0.2) ? [{ wait: random.below(40) }] : [],
  };
}

function refusalOf(param: string): Fault {
  const error = { type: "invalid_request_error", message: `Unknown parameter: '${param}'.`, param };
  return { type: "raw", status: 400, body: { type: "error", error } };
}

function pickFault(random: Random, provider: string, values: readonly string[]): Fault {
  const afterItems = random.below(3);
  const refusable = values.length > 0 && provider !== "deepseek" && provider !== "openrouter";
  return random.pick<Fault>([
    { type: "cut", afterItems },
    { type: "cut", afterItems, clean: true },
    { type: "cut", afterBytes: random.below(2_000) },
    { type: "server_error", afterItems },
    { type: "rate_limit", retryAfterSeconds: 1 },
    { type: "silence", afterItems, ms: 300 },
    { type: "chunks", bytes: 97 },
    "reset",
    "overloaded",
    refusable ? "opaque_value" : "server_error",
  ]);
}
