import { invalidRequest } from "../../conversation/failure.ts";
import { type ClientRequest, EFFORTS, type OutputFormat, type Settings } from "../../conversation/request.ts";
import type { Tool, ToolChoice } from "../../conversation/tools.ts";
import { memoize } from "../../memo/memoize.ts";
import type { Body } from "../../wire/body.ts";
import type { Headers } from "../../wire/headers.ts";
import type { Json } from "../../wire/json.ts";
import { decodeMessage } from "./decode-messages.ts";
import { threadHints } from "./thread-hints.ts";

/** Members that the conversation model holds, or that say nothing about the answer. */
const TRANSLATED = new Set(
  `model stream stream_options store tools tool_choice parallel_tool_calls max_tokens max_completion_tokens temperature
  top_p top_k stop reasoning_effort reasoning thinking response_format verbosity prompt_cache_key web_search_options
  n`.split(/\s+/),
);

const NO_TOOLS: readonly Tool[] = [];
const NO_SYSTEM: readonly string[] = [];

export function decodeRequest(body: Body, headers: Headers): ClientRequest {
  const model = body.need("model").string();
  const history = body.history ?? body.need("messages").list();
  if (history.length === 0) throw invalidRequest("'messages' must not be empty.", "messages");
  // The writer reads this later, when it is too late to refuse.
  body.get("stream_options")?.get("include_usage")?.boolean();

  const items = history.flatMap(decodeMessage);
  const declared = body.get("tools");
  const own = declared === undefined ? NO_TOOLS : decodeTools(declared);
  const tools = body.get("web_search_options")?.object() ? withSearch(own) : own;
  const essential = essentialMembers(body);
  const unknown = [...body.members.keys()].filter((key) => !TRANSLATED.has(key) && body.get(key) !== undefined);
  return {
    protocol: "chat",
    model,
    stream: body.get("stream")?.boolean() ?? false,
    hints: threadHints(headers, items, tools),
    request: {
      system: NO_SYSTEM,
      items,
      tools,
      settings: decodeSettings(body),
      wire: { protocol: "chat", members: body.members },
    },
    untranslated: [...new Set([...unknown, ...essential])],
    essential,
  };
}

/** Each of these changes the shape of the answer, which no other protocol can give. */
function essentialMembers(body: Body): string[] {
  const modalities = body.get("modalities")?.list() ?? [];
  const asked = {
    n: (body.get("n")?.number() ?? 1) !== 1,
    modalities: modalities.some((modality) => modality.string() !== "text"),
    functions: body.get("functions") !== undefined,
  };
  return Object.entries(asked).flatMap(([name, isAsked]) => (isAsked ? name : []));
}

const decodeTools = memoize((tools: Json): readonly Tool[] => tools.list().map(decodeTool));
const withSearch = memoize((tools: readonly Tool[]): readonly Tool[] => [...tools, { kind: "web_search" }]);

function decodeTool(tool: Json): Tool {
  const kind = tool.get("type")?.string() ?? "function";
  if (kind !== "function" && kind !== "custom") return { kind: "hosted", name: kind };
  const definition = tool.need(kind);
  const name = definition.need("name").string();
  if (name === "") throw definition.need("name").invalid("must not be empty");
  const description = definition.get("description")?.text();
  if (kind === "function") {
    const schema = definition.get("parameters")?.object();
    return { kind, name, description, schema, strict: definition.get("strict")?.boolean() };
  }
  const rules = definition.get("format")?.get("grammar");
  const grammar = rules && { syntax: rules.need("syntax").string(), definition: rules.need("definition").text() };
  return { kind, name, description, grammar };
}

function decodeSettings(body: Body): Settings {
  const stop = body.get("stop");
  return {
    maxOutputTokens: decodeLimit(body.get("max_completion_tokens") ?? body.get("max_tokens")),
    temperature: body.get("temperature")?.number(),
    topP: body.get("top_p")?.number(),
    topK: body.get("top_k")?.number(),
    stop: stop?.kind === "string" ? [stop.string()] : stop?.list().map((sequence) => sequence.string()),
    toolChoice: decodeToolChoice(body.get("tool_choice")),
    parallelToolCalls: body.get("parallel_tool_calls")?.boolean(),
    reasoning: decodeReasoning(body),
    format: decodeFormat(body.get("response_format")),
    verbosity: body.get("verbosity")?.string(),
    cacheKey: body.get("prompt_cache_key")?.string(),
  };
}

/** llama.cpp and Ollama take -1 for "no limit". */
function decodeLimit(limit: Json | undefined): number | undefined {
  if (limit === undefined || limit.number() === -1) return undefined;
  if (!Number.isSafeInteger(limit.number()) || limit.number() < 1) throw limit.invalid("must be a positive integer");
  return limit.number();
}

function decodeToolChoice(choice: Json | undefined): ToolChoice | undefined {
  if (choice === undefined) return undefined;
  if (choice.kind === "string") {
    // Mistral's clients say `any`.
    return { type: choice.string() === "any" ? "required" : choice.oneOf(["auto", "none", "required"]) };
  }
  const type = choice.need("type").oneOf(["function", "custom", "allowed_tools"]);
  if (type === "allowed_tools") return { type: choice.need(type).need("mode").oneOf(["auto", "required"]) };
  return { type: "tool", name: choice.need(type).need("name").string() };
}

/** Clients ask in OpenAI's way, in OpenRouter's (`reasoning`) or in DeepSeek's (`thinking`). */
function decodeReasoning(body: Body): Settings["reasoning"] {
  const options = body.get("reasoning");
  const thinking = body.get("thinking");
  const named = body.get("reasoning_effort") ?? options?.get("effort");
  if (named === undefined && options === undefined && thinking === undefined) return undefined;
  if (thinking?.get("type")?.string() === "disabled" || options?.get("enabled")?.boolean() === false) {
    return { effort: "none" };
  }
  // An effort that we have never heard of still reaches a Chat server, among the request's own members.
  const name = named?.string();
  return {
    effort: EFFORTS.find((effort) => effort === name),
    budgetTokens: decodeLimit(options?.get("max_tokens") ?? thinking?.get("budget_tokens")),
    summary: options?.get("exclude")?.boolean() !== true,
  };
}

function decodeFormat(format: Json | undefined): OutputFormat | undefined {
  const type = format?.need("type").string();
  if (type === "json_object") return { type: "json" };
  if (format === undefined || type !== "json_schema") return undefined;
  const definition = format.need("json_schema");
  const schema = definition.get("schema")?.object();
  if (schema === undefined) return { type: "json" };
  return {
    type: "schema",
    schema,
    name: definition.get("name")?.string(),
    strict: definition.get("strict")?.boolean(),
  };
}
