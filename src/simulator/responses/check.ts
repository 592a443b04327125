import { type Json, object, objects, present, string } from "../json.ts";
import { openaiRefusal, refuseEffort, refuseSampling } from "../openai-errors.ts";
import type { Rules } from "../rules.ts";
import { openaiSchemaFault } from "../schemas.ts";

const idPrefixes: Record<string, string> = {
  message: "msg",
  reasoning: "rs",
  function_call: "fc",
  custom_tool_call: "ctc",
  custom_tool_call_output: "ctco",
  web_search_call: "ws",
  tool_search_call: "tsc",
  compaction: "cmp",
};

const foreignParameters = [
  ...["messages", "system", "max_tokens", "max_completion_tokens", "stop", "stop_sequences", "top_k", "n", "seed"],
  ...["thinking", "output_config", "reasoning_effort", "response_format", "cache_control"],
];
const foreignParts = ["text", "image", "image_url", "document", "file", "tool_use", "tool_result", "thinking"];
const efforts = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

/** A message may leave its type out. */
export const typeOf = (item: Json): string => string(item.type) || (item.role ? "message" : "item_reference");
export const isCall = (item: Json): boolean => /^(function|custom_tool|tool_search)_call$/.test(typeOf(item));
export const isOutput = (item: Json): boolean =>
  /^((function|custom_tool)_call|tool_search)_output$/.test(typeOf(item));
export const isFromModel = (item: Json): boolean =>
  item.role === "assistant" || /_call$|^reasoning$/.test(typeOf(item));

const missing = (param: string) =>
  openaiRefusal(`Missing required parameter: '${param}'.`, param, "missing_required_parameter");
const unknown = (param: string) => openaiRefusal(`Unknown parameter: '${param}'.`, param, "unknown_parameter");
const invalid = (param: string, why: string, code = "invalid_value") =>
  openaiRefusal(`Invalid '${param}': ${why}.`, param, code);

export function checkParameters(body: Json, rules: Rules): void {
  if (!string(body.model)) throw missing("model");
  if (typeof body.input !== "string" && !Array.isArray(body.input)) throw missing("input");
  const { effort } = object(body.reasoning);
  if (present(effort) && !efforts.includes(string(effort))) throw invalid("reasoning.effort", `'${effort}'`);
  refuseEffort(string(body.model), effort, "reasoning.effort");
  if (rules.samplingRefused) refuseSampling(body, effort);
  if (!rules.shapes) return;
  for (const name of foreignParameters) if (name in body) throw unknown(name);
  if (typeof body.max_output_tokens === "number" && body.max_output_tokens < 16) {
    throw invalid("max_output_tokens", "expected a value >= 16", "integer_below_min_value");
  }
  if (string(body.prompt_cache_key).length > 64) throw tooLong("prompt_cache_key");
  const format = object(object(body.text).format);
  if (format.type === "json_schema" && !format.name) throw missing("text.format.name");
  checkTools(body.tools, "tools");
}

function checkTools(tools: unknown, param: string): void {
  objects(tools).forEach((tool, at) => {
    if (!tool.type) throw missing(`${param}[${at}].type`);
    if (!["function", "custom", "namespace"].includes(string(tool.type))) return;
    checkName(tool.name, `${param}[${at}].name`);
    checkTools(tool.tools, `${param}[${at}].tools`);
    const fault = openaiSchemaFault(tool.parameters);
    if (fault) {
      const message = `Invalid schema for function '${tool.name}': ${fault}.`;
      throw openaiRefusal(message, `${param}[${at}].parameters`, "invalid_function_parameters");
    }
    if (tool.strict === true && object(tool.parameters).additionalProperties !== false) {
      const message = `Invalid schema for function '${tool.name}': 'additionalProperties' is required to be false.`;
      throw openaiRefusal(message, `${param}[${at}].parameters`, "invalid_function_parameters");
    }
  });
}

function checkName(name: unknown, param: string): void {
  if (!present(name)) throw missing(param);
  if (!/^[\w-]{1,128}$/.test(string(name))) throw invalid(param, "string does not match pattern '^[a-zA-Z0-9_-]+$'");
}

const tooLong = (param: string) =>
  invalid(param, "string too long. Expected a string with maximum length 64", "string_above_max_length");

export function checkItems(items: Json[], body: Json, rules: Rules): void {
  items.forEach((item, at) => {
    const param = `input[${at}]`;
    checkIds(item, param);
    if (rules.shapes) checkShape(item, param);
    if (item.type === "compaction_trigger" && at < items.length - 1) throw invalid(param, "it must be the last item");
    if (item.type === "reasoning") checkReasoning(item, items[at + 1], param);
  });
  // The calls may be in a conversation that the provider keeps.
  if (!present(body.conversation)) checkPairs(items.filter((item) => item.execution !== "server"));
}

/** Codex writes these for OpenAI's own servers, and Azure's do not know them. */
export function refusePrivateFields(items: Json[]): void {
  items.forEach((item, at) => {
    const name = ["internal_chat_message_metadata_passthrough", "encrypted_function_args"].find((name) => name in item);
    if (name) throw unknown(`input[${at}].${name}`);
  });
}

function checkIds(item: Json, param: string): void {
  if ((isCall(item) || isOutput(item)) && item.execution !== "server") {
    if (!present(item.call_id)) throw missing(`${param}.call_id`);
    if (item.call_id === "") throw invalid(`${param}.call_id`, "empty string", "empty_string");
    if (string(item.call_id).length > 64) throw tooLong(`${param}.call_id`);
  }
  if (!present(item.id)) return;
  const id = string(item.id);
  const prefix = idPrefixes[typeOf(item)];
  if (id.length > 64) throw tooLong(`${param}.id`);
  if (!/^[\w-]+$/.test(id)) throw invalid(`${param}.id`, `'${id}'. Expected letters, numbers, underscores, or dashes`);
  if (prefix && !id.startsWith(prefix)) {
    throw invalid(`${param}.id`, `'${id}'. Expected an ID that begins with '${prefix}'`, "invalid_id_prefix");
  }
}

function checkShape(item: Json, param: string): void {
  if (item.type === "function_call" || item.type === "custom_tool_call") checkName(item.name, `${param}.name`);
  if (item.type === "function_call" && typeof item.arguments !== "string") throw missing(`${param}.arguments`);
  if (/_call_output$/.test(typeOf(item)) && !present(item.output)) throw missing(`${param}.output`);
  if (item.type === "additional_tools") checkTools(item.tools, `${param}.tools`);
  if (typeOf(item) !== "message" && !isOutput(item)) return;
  if (item.role && !["user", "assistant", "system", "developer"].includes(string(item.role))) {
    throw invalid(`${param}.role`, `'${item.role}'`);
  }
  const wrong = item.role === "assistant" ? ["input_text", "input_image", "input_file"] : ["output_text"];
  objects(item.content ?? item.output).forEach((part, at) => {
    const where = `${param}.content[${at}]`;
    if ("cache_control" in part) throw unknown(`${where}.cache_control`);
    if ([...wrong, ...foreignParts].includes(string(part.type))) throw invalid(`${where}.type`, `'${part.type}'`);
  });
}

function checkReasoning(item: Json, next: Json | undefined, param: string): void {
  if (!Array.isArray(item.summary)) throw missing(`${param}.summary`);
  if (present(item.status)) throw unknown(`${param}.status`);
  if (item.id && !(next && isFromModel(next))) {
    const message = `Item '${item.id}' of type 'reasoning' was provided without its required following item.`;
    throw openaiRefusal(message, "input");
  }
}

function checkPairs(items: Json[]): void {
  const called = new Set<unknown>();
  const open = new Set<unknown>();
  for (const item of items) {
    if (isCall(item)) {
      called.add(item.call_id);
      open.add(item.call_id);
    } else if (isOutput(item)) {
      if (!called.has(item.call_id)) {
        throw openaiRefusal(`No tool call found for function call output with call_id ${item.call_id}.`, "input");
      }
      open.delete(item.call_id);
    }
  }
  for (const id of open) throw openaiRefusal(`No tool output found for function call ${id}.`, "input");
}
