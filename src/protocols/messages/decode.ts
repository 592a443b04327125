import { invalidRequest } from "../../conversation/failure.ts";
import { type ClientRequest, EFFORTS, type Effort, type Settings } from "../../conversation/request.ts";
import type { Text } from "../../conversation/text.ts";
import type { ToolChoice } from "../../conversation/tools.ts";
import { joined, joinedMap } from "../../memo/lists.ts";
import { memoize } from "../../memo/memoize.ts";
import { anywhere, NO_KEY, sectionPass } from "../../memo/sections.ts";
import type { Body } from "../../wire/body.ts";
import type { Headers } from "../../wire/headers.ts";
import type { Json } from "../../wire/json.ts";
import { effortOf } from "../thinking-budget.ts";
import { afterBillingLine, opensWithBillingLine } from "./billing-line.ts";
import { blocksOf, decodeEntry } from "./decode-blocks.ts";
import { decodeTools, strings } from "./decode-tools.ts";
import { readHints } from "./hints.ts";
import { decodeReview } from "./safeguards.ts";

/** Translated, or of no consequence to the answer. */
const UNDERSTOOD = new Set([
  ...["model", "stream", "system", "tools", "tool_choice", "max_tokens", "temperature", "top_p", "top_k"],
  ...["stop_sequences", "thinking", "output_config", "output_format", "metadata", "cache_control"],
]);

/** Tools and files that live on Anthropic's side. */
const ESSENTIAL = new Set(["mcp_servers", "container"]);

const NONE: readonly never[] = [];

export function decodeRequest(body: Body, headers: Headers): ClientRequest {
  const model = body.need("model").string();
  if (body.history === undefined) throw body.need("messages").invalid("must be an array");
  if (body.history.length === 0) throw invalidRequest("'messages' must hold at least one message.", "messages");

  const sections = decodeSections(body.history, NO_KEY);
  const items = joined(sections.map((section) => section.items));
  const latestEffort = sections.findLast(({ effort }) => effort !== undefined)?.effort;
  const [system, tools] = [body.get("system"), body.get("tools")];
  const request = {
    system: system === undefined ? NONE : decodeSystem(system),
    items,
    tools: tools === undefined ? NONE : decodeTools(tools),
    settings: decodeSettings(body, latestEffort),
    wire: { protocol: "messages", members: body.members },
  } as const;
  const untranslated = [...body.members.keys()].filter((key) => !UNDERSTOOD.has(key) && isSet(body.get(key)));
  const held = decodeHeld(body.get("thread"));
  return {
    protocol: "messages",
    model,
    stream: body.get("stream")?.boolean() ?? false,
    hints: readHints(body, headers, request),
    request,
    untranslated,
    essential: untranslated.filter((key) => ESSENTIAL.has(key) || (key === "thread" && held?.after !== undefined)),
    review: decodeReview(body),
    held,
  };
}

const decodeSections = sectionPass(anywhere, decodeEntries);

function decodeEntries(section: readonly Json[]) {
  const entries = section.map(decodeEntry);
  const items = joinedMap(entries, (entry) => entry.items);
  return { items, effort: entries.findLast(({ effort }) => effort !== undefined)?.effort };
}

function decodeHeld(thread: Json | undefined): ClientRequest["held"] {
  if (thread === undefined) return undefined;
  return {
    after: thread.need("type").string() === "continue" ? thread.need("previous_message_id").string() : undefined,
  };
}

function isSet(member: Json | undefined): boolean {
  return member !== undefined && !(member.kind === "array" && member.list().length === 0);
}

const decodeSystem = memoize((system: Json): readonly Text[] =>
  blocksOf(system)
    .map((block) => (block.kind === "string" ? block : block.need("text")))
    .map((text) => (opensWithBillingLine(text) ? afterBillingLine(text) : text.text()))
    .filter((text) => text !== ""),
);

function decodeSettings(body: Body, latestEffort: Effort | undefined): Settings {
  const choice = body.get("tool_choice");
  const output = body.get("output_config");
  const schema = (output?.get("format") ?? body.get("output_format"))?.need("schema").object().raw();
  const effort = output?.get("effort")?.string();
  return {
    maxOutputTokens: count(body.get("max_tokens")),
    temperature: body.get("temperature")?.number(),
    topP: body.get("top_p")?.number(),
    topK: count(body.get("top_k")),
    stop: strings(body.get("stop_sequences")),
    toolChoice: choice && decodeToolChoice(choice),
    parallelToolCalls: choice?.get("disable_parallel_tool_use")?.boolean() !== true,
    reasoning: decodeThinking(body.get("thinking"), latestEffort ?? EFFORTS.find((known) => known === effort)),
    format: schema && { type: "schema", schema },
  };
}

function count(json: Json | undefined): number | undefined {
  const value = json?.number();
  if (value === undefined || (Number.isSafeInteger(value) && value >= 0)) return value;
  throw json?.invalid("must be a whole number, and not negative");
}

function decodeToolChoice(choice: Json): ToolChoice {
  const type = choice.need("type").oneOf(["auto", "any", "tool", "none"]);
  if (type === "tool") return { type, name: choice.need("name").string() };
  return { type: type === "any" ? "required" : type };
}

function decodeThinking(thinking: Json | undefined, effort: Effort | undefined): Settings["reasoning"] {
  if (thinking === undefined) return effort && { effort };
  const type = thinking.need("type").string();
  if (type === "disabled" || type === "between_tools") return { effort: "none" };
  const budgetTokens = type === "enabled" ? count(thinking.need("budget_tokens")) : undefined;
  const summary = thinking.get("display")?.string() !== "omitted";
  return { effort: effortOf({ effort, budgetTokens }), budgetTokens, summary };
}
