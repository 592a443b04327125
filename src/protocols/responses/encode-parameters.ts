import { createHash } from "node:crypto";
import { EFFORTS, type Effort, type ModelRequest, type Settings } from "../../conversation/request.ts";
import type { Text } from "../../conversation/text.ts";
import type { Tool, ToolChoice } from "../../conversation/tools.ts";
import { memoize } from "../../memo/memoize.ts";
import { type Writable, type WritableObject, writeJson } from "../../wire/json-write.ts";
import { joinTexts } from "../join-texts.ts";
import { membersOf, plain } from "../members.ts";
import { effortOf } from "../thinking-budget.ts";
import { buildTools } from "./build.ts";
import { refusedByCodexBackend } from "./native.ts";
import type { ResponsesQuirks } from "./quirks.ts";

export type Parameters = Record<string, Writable | undefined>;

const MAX_CACHE_KEY = 64;
const BLOB = "reasoning.encrypted_content";

/** The body's members, less the history, for a request that came in another protocol. */
export function buildParameters({ system, tools, settings }: ModelRequest, losses: Set<string>): Parameters {
  const built = encodeTools(tools);
  for (const loss of built.losses) losses.add(loss);
  if (settings.topK !== undefined) losses.add("parameter:top_k");
  if (settings.stop?.length) losses.add("parameter:stop");
  const searches = tools.some((tool) => tool.kind === "web_search");
  return {
    instructions: system.length === 0 ? undefined : joinSystem(system),
    tools: built.json,
    tool_choice: built.json && buildToolChoice(settings.toolChoice, tools),
    parallel_tool_calls: built.json && (settings.parallelToolCalls ?? true),
    reasoning: buildReasoning(settings),
    text: buildText(settings),
    max_output_tokens: settings.maxOutputTokens,
    temperature: settings.temperature,
    top_p: settings.topP,
    prompt_cache_key: fitCacheKey(settings.cacheKey),
    include: searches ? [BLOB, "web_search_call.action.sources"] : [BLOB],
    store: false,
  };
}

const encodeTools = memoize((tools: readonly Tool[]) => {
  const losses: string[] = [];
  const built = buildTools(tools, losses);
  return { json: built.length === 0 ? undefined : writeJson(built), losses };
});

const joinSystem = memoize((system: readonly Text[]) => joinTexts(system, "\n\n"));

function buildToolChoice(choice: ToolChoice | undefined, tools: readonly Tool[]): Writable | undefined {
  if (choice?.type !== "tool") return choice?.type;
  const isFunction = tools.some((tool) => tool.kind === "function" && tool.name === choice.name);
  return !isFunction && choice.name === "web_search" ? { type: "web_search" } : { type: "function", name: choice.name };
}

function buildReasoning(settings: Settings): WritableObject | undefined {
  const effort = effortOf(settings.reasoning ?? {});
  const summary = settings.reasoning?.summary && effort !== "none" ? "auto" : undefined;
  return effort === undefined && summary === undefined ? undefined : { effort, summary };
}

function buildText({ format, verbosity }: Settings): WritableObject | undefined {
  if (format === undefined) return verbosity === undefined ? undefined : { verbosity };
  if (format.type === "json") return { format: { type: "json_object" }, verbosity };
  const { name = "response", schema, strict = false } = format;
  return { format: { type: "json_schema", name, schema, strict }, verbosity };
}

function fitCacheKey(key: string | undefined): string | undefined {
  return key === undefined || key.length <= MAX_CACHE_KEY ? key : createHash("sha256").update(key).digest("hex");
}

/** Removes what this model refuses, and brings the rest within its limits. */
export function fitParameters(body: Parameters, settings: Settings, quirks: ResponsesQuirks, losses: Set<string>) {
  const drop = (name: string) => {
    if (body[name] !== undefined) losses.add(`parameter:${name}`);
    body[name] = undefined;
  };
  const asked = effortOf(settings.reasoning ?? {});
  const effort = asked && quirks.efforts ? nearestEffort(asked, quirks.efforts) : asked;
  if (quirks.efforts?.length === 0) {
    drop("reasoning");
    const include = plain(body.include);
    if (Array.isArray(include) && include.includes(BLOB)) body.include = include.filter((name) => name !== BLOB);
    if (settings.verbosity !== undefined) body.text = { ...membersOf(body.text), verbosity: undefined };
  } else if (effort !== asked) {
    body.reasoning = { ...membersOf(body.reasoning), effort };
  }
  if (quirks.fixedSampling && effort !== "none") for (const name of ["temperature", "top_p"]) drop(name);
  if (settings.maxOutputTokens !== undefined) {
    const limit = Math.min(settings.maxOutputTokens, quirks.maxOutputTokens ?? Number.POSITIVE_INFINITY);
    body.max_output_tokens = Math.max(quirks.leastOutputTokens ?? 1, limit);
  }
  if (quirks.codexBackend) for (const name of refusedByCodexBackend(body)) drop(name);
}

/** The lowest that is no lower than what was asked for, else the highest. */
function nearestEffort(asked: Effort, offered: readonly Effort[]): Effort | undefined {
  return offered.find((effort) => EFFORTS.indexOf(effort) >= EFFORTS.indexOf(asked)) ?? offered.at(-1);
}
