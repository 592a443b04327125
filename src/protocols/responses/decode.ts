import { FailureError, invalidRequest } from "../../conversation/failure.ts";
import { type Item, textMessage } from "../../conversation/items.ts";
import { type ClientRequest, EFFORTS, type OutputFormat, type Settings } from "../../conversation/request.ts";
import type { Text } from "../../conversation/text.ts";
import type { Tool } from "../../conversation/tools.ts";
import { joined } from "../../memo/lists.ts";
import { memoize } from "../../memo/memoize.ts";
import { anywhere, NO_KEY, sectionPass } from "../../memo/sections.ts";
import type { Body } from "../../wire/body.ts";
import { type Headers, header } from "../../wire/headers.ts";
import type { Json } from "../../wire/json.ts";
import { decodeItem } from "./decode-items.ts";
import { decodeToolChoice, decodeTools } from "./decode-tools.ts";
import { readHints } from "./hints.ts";

export interface ResponsesRequest extends ClientRequest {
  /** Sent by one of OpenAI's SDKs, whose stream helpers throw on an event that is not the API's own. */
  readonly fromSdk?: boolean;
  /** The response whose history was put ahead of this request's input. */
  readonly previousResponseId?: string;
}

/** Members that every target gets in its own terms, or that only concern the client and the gateway. */
const CARRIED = new Set([
  ...["model", "input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "reasoning", "text"],
  ...["max_output_tokens", "temperature", "top_p", "prompt_cache_key"],
  ...["stream", "stream_options", "store", "include", "background", "client_metadata"],
]);
/** These stand for input that the provider keeps. */
const ESSENTIAL = ["conversation", "prompt"];
const NO_SYSTEM: readonly Text[] = [];
const NO_TOOLS: readonly Tool[] = [];

export function decodeRequest(body: Body, headers: Headers, endpoint: "responses" | "compact"): ResponsesRequest {
  const model = body.need("model").string();
  refuseUnserved(body);
  const items = decodeInput(body);
  const triggered = takeTrigger(items);
  const compaction = endpoint === "compact" ? "endpoint" : triggered ? "trigger" : undefined;
  const instructions = body.get("instructions");
  const tools = body.get("tools");
  const settings = decodeSettings(body);
  const hints = readHints(body, headers, items);
  const members = new Map(body.members);
  members.delete("input");
  const untranslated = [...members.keys()].filter((key) => !CARRIED.has(key) && body.get(key) !== undefined);
  if (body.get("tool_choice") !== undefined && settings.toolChoice === undefined) untranslated.push("tool_choice");
  return {
    protocol: "responses",
    model,
    stream: (body.get("stream")?.boolean() ?? false) && endpoint === "responses",
    hints: compaction === undefined ? hints : { ...hints, purpose: "compaction" },
    request: {
      system: instructions === undefined ? NO_SYSTEM : decodeInstructions(instructions),
      items,
      tools: tools === undefined ? NO_TOOLS : decodeTools(tools),
      settings,
      compaction,
      wire: { protocol: "responses", members },
    },
    untranslated,
    essential: ESSENTIAL.filter((key) => untranslated.includes(key)),
    fromSdk: header(headers, "x-stainless-lang") !== undefined,
  };
}

export function previousResponseNotFound(id: string): FailureError {
  return new FailureError({
    kind: "invalid_request",
    code: "previous_response_not_found",
    param: "previous_response_id",
    message: `Previous response with id '${id}' not found.`,
  });
}

function refuseUnserved(body: Body): void {
  // The server expands an id that it knows before decoding. What is left is a bare delta, which must not go upstream.
  const previous = body.get("previous_response_id");
  if (previous !== undefined) throw previousResponseNotFound(previous.string());
  const background = body.get("background");
  if (background?.boolean()) throw background.invalid("is not supported: the gateway answers while the client waits");
}

const decodeSections = sectionPass(anywhere, (section: readonly Json[]) => section.map(decodeItem));

function decodeInput(body: Body): Item[] {
  if (body.history !== undefined) return joined(decodeSections(body.history, NO_KEY));
  if (body.get("input") === undefined && body.get("prompt") !== undefined) return [];
  const input = body.need("input");
  if (input.kind !== "string") throw input.invalid("must be a string or an array");
  return [textMessage("user", input.text())];
}

function takeTrigger(items: Item[]): boolean {
  const at = items.findIndex((item) => item.type === "unknown" && item.name === "compaction_trigger");
  if (at < 0) return false;
  if (at < items.length - 1) throw invalidRequest("A 'compaction_trigger' must be the last item.", `input[${at}]`);
  items.pop();
  return true;
}

const decodeInstructions = memoize((instructions: Json): readonly Text[] => {
  const text = instructions.text();
  return text.length === 0 ? NO_SYSTEM : [text];
});

function decodeSettings(body: Body): Settings {
  const choice = body.get("tool_choice");
  const text = body.get("text");
  return {
    maxOutputTokens: decodeLimit(body.get("max_output_tokens")),
    temperature: body.get("temperature")?.number(),
    topP: body.get("top_p")?.number(),
    toolChoice: choice && decodeToolChoice(choice),
    parallelToolCalls: body.get("parallel_tool_calls")?.boolean(),
    reasoning: decodeReasoning(body.get("reasoning")),
    format: decodeFormat(text?.get("format")),
    verbosity: text?.get("verbosity")?.string(),
    cacheKey: body.get("prompt_cache_key")?.string(),
  };
}

function decodeLimit(limit: Json | undefined): number | undefined {
  if (limit === undefined) return undefined;
  const tokens = limit.number();
  if (!Number.isSafeInteger(tokens) || tokens < 1) throw limit.invalid("must be a positive integer");
  return tokens;
}

/** An effort that we have never heard of still reaches a target of this protocol, so it is no error. */
function decodeReasoning(reasoning: Json | undefined): Settings["reasoning"] {
  if (reasoning === undefined) return undefined;
  const asked = reasoning.get("effort")?.string();
  const effort = asked === "ultra" ? "max" : asked;
  const summary = reasoning.get("summary")?.string();
  return { effort: EFFORTS.find((known) => known === effort), summary: summary !== undefined && summary !== "none" };
}

function decodeFormat(format: Json | undefined): OutputFormat | undefined {
  const type = format?.need("type").string();
  if (type === "json_object") return { type: "json" };
  if (format === undefined || type !== "json_schema") return undefined;
  const schema = format.need("schema").object().raw();
  return { type: "schema", schema, name: format.get("name")?.string(), strict: format.get("strict")?.boolean() };
}
