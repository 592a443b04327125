import { isObject, type Json, object, objects, parsed, present, string } from "../json.ts";
import { openaiRefusal, refuseEffort } from "../openai-errors.ts";
import { Refusal } from "../protocol.ts";
import { nodesOf, openaiSchemaFault } from "../schemas.ts";
import type { Flavour } from "../types.ts";

/* What each server refuses beyond the protocol's own rules, in the words of a recording or a public report. */

const forcesTool = ({ tool_choice }: Json) => tool_choice === "required" || isObject(tool_choice);
const partsOf = (body: Json) => objects(body.messages).flatMap((message) => objects(message.content));
const callsOf = (body: Json) => objects(body.messages).flatMap((message) => objects(message.tool_calls));
const functionsOf = (body: Json) => objects(body.tools).map((tool) => object(tool.function));

export function thinks({ thinking, reasoning_effort, model }: Json): boolean {
  const mode = object(thinking).type ?? (model === "deepseek-chat" ? "disabled" : "enabled");
  return mode !== "disabled" && reasoning_effort !== "none";
}

function openai(body: Json): void {
  const model = string(body.model);
  const instruction = objects(body.messages).findIndex(({ role }) => role === "system" || role === "developer");
  if (model.startsWith("o1-mini") && instruction >= 0) {
    const [param, { role } = {}] = [`messages[${instruction}].role`, objects(body.messages)[instruction]];
    const message = `Unsupported value: '${param}' does not support '${role}' with this model.`;
    throw openaiRefusal(message, param, "unsupported_value");
  }
  if (present(body.web_search_options) && !model.includes("search")) {
    throw openaiRefusal("Web search options not supported with this model.", "web_search_options");
  }
  if (Number(body.temperature) > 2) {
    const message = `Invalid 'temperature': decimal above maximum value. Expected a value <= 2, but got ${body.temperature} instead.`;
    throw openaiRefusal(message, "temperature", "decimal_above_max_value");
  }
  refuseEffort(model, body.reasoning_effort, "reasoning_effort");
  functionsOf(body).forEach(({ name, parameters }, at) => {
    const fault = openaiSchemaFault(parameters);
    if (fault)
      throw openaiRefusal(`Invalid schema for function '${name}': ${fault}.`, `tools[${at}].function.parameters`);
  });
}

function deepseek(body: Json): void {
  if (!/^deepseek-(flash|v4\.1)/.test(string(body.model)) && partsOf(body).some(({ type }) => type === "image_url")) {
    const fault = "messages[0]: unknown variant `image_url`, expected `text`";
    throw openaiRefusal(`Failed to deserialize the JSON body into the target type: ${fault}`);
  }
  if (thinks(body) && forcesTool(body)) throw openaiRefusal("Thinking mode does not support this tool_choice");
}

function kimi(body: Json): void {
  const version = Number(/^kimi-k([\d.]+)/.exec(string(body.model))?.[1] ?? 0);
  const fixed = { temperature: thinks(body) ? 1 : 0.6, top_p: 0.95 };
  for (const [name, only] of version >= 2.5 ? Object.entries(fixed) : []) {
    if ((body[name] ?? only) !== only) throw openaiRefusal(`invalid ${name}: only ${only} is allowed for this model`);
  }
  if (version >= 2.7 && !thinks(body))
    throw openaiRefusal("invalid thinking: only type=enabled is allowed for this model");
  if (version >= 2.5 && thinks(body) && forcesTool(body)) {
    throw openaiRefusal("tool_choice 'specified' is incompatible with thinking enabled");
  }
  for (const node of functionsOf(body).flatMap(({ parameters }) => nodesOf(parameters))) {
    if (!node.type || !(node.$ref ?? node.anyOf)) continue;
    const [keyword, place] = node.$ref ? ["$ref", "the referenced schema"] : ["anyOf", "anyOf items"];
    const details = `when using ${keyword}, type should be defined in ${place} instead of the parent schema`;
    throw openaiRefusal(
      `tools.function.parameters is not a valid moonshot flavored json schema, details: <${details}>`,
    );
  }
}

function xai(body: Json): void {
  const name = ["stop", "presence_penalty", "frequency_penalty"].find((name) => present(body[name]));
  if (name === undefined) return;
  const error = `Argument not supported on this model: ${name}`;
  throw new Refusal(error, { status: 400, body: { code: "invalid-argument", error } });
}

function mistral(body: Json): void {
  const refusal = (message: string) => new Refusal(message, { status: 400, body: { object: "error", message } });
  // A server takes back the ids that it gave, and a simulator's are longer than Mistral's.
  const call = callsOf(body).find(({ id }) => !/^([a-zA-Z0-9]{9}|call_sim\w+)$/.test(string(id)));
  if (call) throw refusal(`Tool call id was ${call.id} but must be a-z, A-Z, 0-9, with a length of 9.`);
  objects(body.messages).forEach(({ role }, at, messages) => {
    if (role === "user" && messages[at - 1]?.role === "tool") throw refusal("Unexpected role 'user' after role 'tool'");
  });
}

const hasBrokenCall = (body: Json) =>
  callsOf(body).some((call) => !isObject(parsed(string(object(call.function).arguments) || "{}")));

function vllm(body: Json): void {
  if (hasBrokenCall(body)) throw openaiRefusal("Unterminated string starting at: line 1 column 9 (char 8)");
}

function llamacpp(body: Json): void {
  if (hasBrokenCall(body))
    throw openaiRefusal("Failed to parse tool call arguments as JSON", undefined, undefined, 500);
  for (const name of ["temperature", "top_p", "max_tokens"]) {
    if (!present(body[name]) || typeof body[name] === "number") continue;
    throw openaiRefusal(
      `Field '${name}': [json.exception.type_error.302] type must be number, but is ${typeof body[name]}`,
    );
  }
  if (partsOf(body).some(({ image_url }) => /^data:[^,]*,.{0,40}[^\w+/=]/.test(string(object(image_url).url)))) {
    throw openaiRefusal("Failed to load image or audio file");
  }
}

export const vendorChecks: Partial<Record<Flavour, (body: Json) => void>> = {
  azure: openai,
  deepseek,
  kimi,
  xai,
  mistral,
  vllm,
  llamacpp,
};
