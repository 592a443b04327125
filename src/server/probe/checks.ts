import { randomInt } from "node:crypto";
import { inputTokens } from "../../conversation/events.ts";
import { lastOwnAttempt, type TurnRecord } from "../../store/records/turn.ts";
import { asFields, parseJson } from "../../wire/unknown.ts";
import type { Conversation } from "./conversation.ts";
import type { Call, ProbeTool, Said, Setup } from "./dialects.ts";

export interface Verdict {
  readonly outcome: "passed" | "failed" | "skipped";
  readonly detail: string;
}

export interface CheckContext {
  /** Begins a thread. */
  open(setup: Setup): Conversation;
  /** The turns of the checks so far, by the check's name. */
  readonly earlier: ReadonlyMap<string, readonly TurnRecord[]>;
  /** How long a prompt must be for the provider to cache it. */
  readonly cacheTokens: number;
}

export interface Check {
  readonly name: string;
  /** Whether no agent can work without it. */
  readonly required: boolean;
  /** The check that must have passed for this one to be worth its cost. */
  readonly needs?: string;
  run(context: CheckContext): Promise<Verdict>;
}

const passed = (detail: string): Verdict => ({ outcome: "passed", detail });
const failed = (detail: string): Verdict => ({ outcome: "failed", detail });
export const skipped = (detail: string): Verdict => ({ outcome: "skipped", detail });

const system = "You are a coding agent. Use your tools when you need them, and answer briefly.";
const object = (properties: object) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});
const tools: ProbeTool[] = [
  { name: "list_files", description: "Lists the files in a folder.", schema: object({ folder: { type: "string" } }) },
  { name: "read_file", description: "Reads one file.", schema: object({ path: { type: "string" } }) },
];
/** The loop needs three turns. A model that takes a detour gets two more. */
const MOST_LOOP_TURNS = 5;
/** 64 pixels square: yellow on the left, and blue on the right. */
const PICTURE =
  "iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAAUUlEQVR42u3PMQ0AAAgDsEnCvyBsgAQuviY10EznVWp+CQgICAgI" +
  "CAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAhcFhF4oWnuC2TrAAAAAElFTkSuQmCC";
const FILLER = "The build reads each file once and keeps what it has read. ";
const TOKENS_OF_FILLER = 12;

const quoted = ({ text }: Said) =>
  text.trim() ? `it said ${JSON.stringify(text.trim().slice(0, 80))}` : "it said nothing";
const lastAttempt = ({ records }: Conversation) => records.slice(-1).map(lastOwnAttempt)[0];

async function text({ open }: CheckContext): Promise<Verdict> {
  const conversation = open({ system });
  const said = await conversation.say("Reply with one word: ready");
  if (said.text.trim() === "") return failed("The reply had no text.");
  const seconds = ((conversation.records[0]?.firstContentMs ?? 0) / 1000).toFixed(1);
  return passed(`First content after ${seconds} s.${lastAttempt(conversation)?.usage ? "" : " It reports no usage."}`);
}

/** The file's name and its content are made up each time, so only a model that reads both results can answer. */
async function toolLoop({ open }: CheckContext): Promise<Verdict> {
  const [file, code] = [`note-${randomInt(100, 1000)}.txt`, String(randomInt(10_000, 100_000))];
  const resultOf = ({ name, args }: Call) => {
    if (name === "list_files") return file;
    return name === "read_file" && String(args?.path).endsWith(file) ? `The code is ${code}.` : "Error: no such file.";
  };
  const conversation = open({ system, tools });
  let said = await conversation.say(
    "List the folder docs, read the one file in it, and tell me the code that it holds.",
  );
  if (said.calls.length === 0) return failed(`It called no tool: ${quoted(said)}.`);
  for (let turns = 1; said.calls.length > 0; turns++) {
    if (said.calls.some(({ args }) => args === undefined)) return failed("A call's arguments were not JSON.");
    if (turns === MOST_LOOP_TURNS) return failed(`It was still calling tools after ${turns} turns.`);
    said = await conversation.answer(said.calls.map((call) => ({ id: call.id, text: resultOf(call) })));
  }
  if (!said.text.includes(code)) return failed(`It did not find the code: ${quoted(said)}.`);
  return passed(`Listed, read and answered in ${conversation.records.length} turns.`);
}

async function reasoning({ earlier }: CheckContext): Promise<Verdict> {
  const last = earlier.get("tool loop")?.at(-1);
  const decisions = ((last && lastOwnAttempt(last))?.decisions ?? []).filter(({ kind }) =>
    /reasoning|thinking|signature/.test(kind),
  );
  const stripped = decisions.find(({ action }) => action === "strip");
  if (stripped) return failed(`Its reasoning could not go back (${stripped.reason.replaceAll("_", " ")}).`);
  return decisions.length > 0
    ? passed("It took its reasoning back in the loop.")
    : skipped("It gave none to send back.");
}

async function parallelCalls({ open }: CheckContext): Promise<Verdict> {
  const conversation = open({ system, tools });
  const said = await conversation.say("Read a.txt and b.txt. Make both calls at once, in one step.");
  if (said.calls.length < 2)
    return failed(said.calls.length === 1 ? "It makes one call at a time." : "It called no tool.");
  await conversation.answer(said.calls.map(({ id }) => ({ id, text: "The file is empty." })));
  return passed(`It made ${said.calls.length} calls in one step, and took their results.`);
}

async function image({ open }: CheckContext): Promise<Verdict> {
  const conversation = open({ system });
  const said = await conversation.say("Name the two colours in this image.", PICTURE);
  const isLent = conversation.records[0]?.attempts.some(({ purpose }) => purpose === "vision");
  if (/yellow/i.test(said.text) && /blue/i.test(said.text))
    return passed(isLent ? "Seen through routes.vision." : "It saw the image.");
  const isLeftOut = lastAttempt(conversation)?.losses.includes("part:image");
  return failed(
    isLeftOut ? "It reads no images, so they are left out. See routes.vision." : `It did not see it: ${quoted(said)}.`,
  );
}

async function structuredOutput({ open }: CheckContext): Promise<Verdict> {
  const outputSchema = object({ city: { type: "string" }, is_capital: { type: "boolean" } });
  const said = await open({ system, outputSchema }).say("Name one city in France, and say whether it is the capital.");
  const { city, is_capital } = asFields(parseJson(said.text)) ?? {};
  const fits = typeof city === "string" && typeof is_capital === "boolean";
  return fits ? passed("The answer fits the schema.") : failed(`The answer does not fit the schema: ${quoted(said)}.`);
}

async function cache({ open, cacheTokens }: CheckContext): Promise<Verdict> {
  const long = `${system}\n\n${FILLER.repeat(cacheTokens / TOKENS_OF_FILLER)}`;
  // Only the usage counts here, so a slow model is given no room to ramble.
  const conversation = open({ system: long, tools, maxTokens: 64 });
  await conversation.say("Reply with one word: ready");
  await conversation.again();
  const usage = lastAttempt(conversation)?.usage;
  if (usage === undefined) return skipped("It reports no usage.");
  if (usage.cacheRead === 0) return failed(`None of ${inputTokens(usage)} repeated tokens was reported as cached.`);
  return passed(`${usage.cacheRead} of ${inputTokens(usage)} tokens came from its cache.`);
}

/** In the order in which they run, so that what the first ones teach spares the later ones a refusal. */
export const CHECKS: readonly Check[] = [
  { name: "text", required: true, run: text },
  { name: "tool loop", required: true, needs: "text", run: toolLoop },
  { name: "reasoning", required: false, needs: "tool loop", run: reasoning },
  { name: "parallel calls", required: false, needs: "tool loop", run: parallelCalls },
  { name: "image", required: false, needs: "text", run: image },
  { name: "structured output", required: false, needs: "text", run: structuredOutput },
  { name: "cache", required: false, needs: "text", run: cache },
];
