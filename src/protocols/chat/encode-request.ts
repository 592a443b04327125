import type { ModelRequest, OutputFormat } from "../../conversation/request.ts";
import type { RawJson } from "../../conversation/text.ts";
import type { FunctionTool, Tool, ToolChoice, WebSearch } from "../../conversation/tools.ts";
import { memoizeWith } from "../../memo/memoize.ts";
import { Json } from "../../wire/json.ts";
import { patchJson, type Writable, type WritableObject, writeJson } from "../../wire/json-write.ts";
import { hasBreakpoint } from "../breakpoints.ts";
import type { EncodedRequest } from "../codec.ts";
import { jsonInstruction, splitInstructions } from "../instruction-text.ts";
import { objectSchema } from "../json-objects.ts";
import { effortOf } from "../thinking-budget.ts";
import { encodeMessages } from "./encode-messages.ts";
import type { ChatQuirks } from "./quirks.ts";

type Members = Record<string, Writable | undefined>;

export function encodeRequest(request: ModelRequest, quirks: ChatQuirks): EncodedRequest {
  const losses = new Set<string>();
  const { wire, settings } = request;
  const body = wire === undefined ? translatedMembers(request, quirks, losses) : ownMembers(wire, quirks);

  const reasons = settings.reasoning?.effort !== "none";
  for (const name of reasons ? [...quirks.refused, ...quirks.refusedWhileReasoning] : quirks.refused) {
    if (body[name] !== undefined) losses.add(`parameter:${name}`);
    body[name] = undefined;
  }
  body.model = quirks.model;
  body.messages = encodeMessages(withInstructions(request, quirks), quirks, losses);
  if (wire !== undefined && quirks.extraMembers?.cache_control && needsBreakpoint(request, wire.members)) {
    body.cache_control = quirks.extraMembers.cache_control;
  }
  body.stream = true;
  const options = wire?.members.get("stream_options");
  const hasOptions = options !== undefined && Json.parse(options).kind === "object";
  body.stream_options = hasOptions ? patchJson(options, { include_usage: true }) : { include_usage: true };
  return { path: "/chat/completions", body, losses: [...losses] };
}

/** A cache write costs extra, so a lone question gets none. A client that marks its own prefixes is left to it. */
function needsBreakpoint({ tools, items }: ModelRequest, members: ReadonlyMap<string, RawJson>): boolean {
  if (members.has("cache_control") || (tools.length === 0 && items.length < 3)) return false;
  return ![members.get("tools"), ...items.map(({ wire }) => wire?.entry?.json ?? wire?.json)].some(hasBreakpoint);
}

function withInstructions(request: ModelRequest, quirks: ChatQuirks): Pick<ModelRequest, "system" | "items"> {
  if (request.wire !== undefined) return { system: [], items: request.items };
  const { system, items } = splitInstructions(request);
  const { format } = request.settings;
  const isUnenforced = format?.type === "schema" && !quirks.outputSchema;
  return { system: isUnenforced ? [...system, jsonInstruction(format)] : system, items };
}

function ownMembers({ members, addedTools = [] }: NonNullable<ModelRequest["wire"]>, quirks: ChatQuirks): Members {
  const body: Members = Object.fromEntries(members);
  if (addedTools.length > 0) {
    const declared = Json.parse(members.get("tools") ?? "null");
    body.tools = [...(declared.kind === "null" ? [] : declared.list()), ...addedTools.map(encodeFunction)];
  }
  // Mistral takes OpenAI's word beside its own, and no other server takes Mistral's.
  if (String(body.tool_choice) === '"any"' && !/tral/i.test(quirks.model)) body.tool_choice = "required";
  const other = quirks.maxTokensField === "max_tokens" ? "max_completion_tokens" : "max_tokens";
  if (quirks.renamesMaxTokens && body[other] !== undefined) {
    body[quirks.maxTokensField] ??= body[other];
    body[other] = undefined;
  }
  return body;
}

function translatedMembers({ tools, settings }: ModelRequest, quirks: ChatQuirks, losses: Set<string>): Members {
  const offered = encodeTools(tools, quirks);
  for (const loss of offered.losses) losses.add(loss);
  const { maxOutputTokens, format, stop } = settings;
  const body: Members = {
    model: quirks.model,
    tools: offered.json,
    tool_choice: offered.json && encodeToolChoice(settings.toolChoice, tools),
    parallel_tool_calls: offered.json && settings.parallelToolCalls,
    [quirks.maxTokensField]: maxOutputTokens && Math.min(maxOutputTokens, quirks.maxOutputTokens ?? maxOutputTokens),
    temperature: settings.temperature,
    top_p: settings.topP,
    stop: stop?.length ? stop : undefined,
    response_format: format && encodeFormat(format, quirks),
    ...quirks.extraMembers,
  };
  if (format?.type === "schema" && !quirks.outputSchema) losses.add("parameter:format");

  const effort = settings.reasoning && effortOf(settings.reasoning);
  if (effort !== undefined && quirks.efforts[effort] === undefined) losses.add("parameter:reasoning");
  else if (effort !== undefined) Object.assign(body, quirks.efforts[effort]);

  const extensions = { top_k: settings.topK, verbosity: settings.verbosity, prompt_cache_key: settings.cacheKey };
  for (const name of quirks.extensions) body[name] = extensions[name];
  for (const name of ["top_k", "verbosity"] as const) {
    if (extensions[name] !== undefined && body[name] === undefined) losses.add(`parameter:${name}`);
  }
  return body;
}

const encodeTools = memoizeWith((tools: readonly Tool[], quirks: ChatQuirks): { json?: RawJson; losses: string[] } => {
  const encoded: WritableObject[] = [];
  const losses: string[] = [];
  for (const tool of tools) {
    if (tool.kind === "function") encoded.push(encodeFunction(tool));
    else if (tool.kind === "web_search" && quirks.searchTool) encoded.push(encodeSearch(tool, quirks.searchTool));
    else losses.push(`tool:${tool.kind === "web_search" ? tool.kind : tool.name}`);
  }
  return { json: encoded.length > 0 ? writeJson(encoded) : undefined, losses };
});

function encodeFunction({ name, description, schema, strict }: FunctionTool): WritableObject {
  return {
    type: "function",
    function: { name, description, parameters: objectSchema(schema), strict: strict || undefined },
  };
}

function encodeSearch({ allowedDomains, blockedDomains, maxUses }: WebSearch, type: string): WritableObject {
  return { type, parameters: { allowed_domains: allowedDomains, excluded_domains: blockedDomains, max_uses: maxUses } };
}

function encodeToolChoice(choice: ToolChoice | undefined, tools: readonly Tool[]): Writable | undefined {
  if (choice === undefined || choice.type === "auto") return undefined;
  if (choice.type !== "tool") return choice.type;
  const isOffered = tools.some((tool) => tool.kind === "function" && tool.name === choice.name);
  return isOffered ? { type: "function", function: { name: choice.name } } : undefined;
}

function encodeFormat(format: OutputFormat, quirks: ChatQuirks): WritableObject {
  if (format.type === "json" || !quirks.outputSchema) return { type: "json_object" };
  const { name = "output", schema, strict } = format;
  return { type: "json_schema", json_schema: { name, schema, strict } };
}
