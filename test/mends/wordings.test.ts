import { expect, test } from "vitest";
import { JPEG, useStage } from "./stage.ts";

const stage = useStage();

const call = (id: string, args = "{}") => ({ id, type: "function", function: { name: "ls", arguments: args } });
const schema = {
  type: "object",
  $schema: "https://json-schema.org/draft/2020-12/schema",
  $defs: { id: { type: "string" } },
  properties: {
    url: { type: "string", format: "uri" },
    n: { type: ["integer", "null"], exclusiveMinimum: 0 },
    id: { $ref: "#/$defs/id" },
    list: { type: "array" },
    pick: { oneOf: [{ const: "a" }, { const: "b" }] },
  },
};

/** A Chat request that gives every reader something to find, so that only the refusal decides. */
const everything = {
  messages: [
    { role: "developer", content: "Be brief." },
    { role: "user", content: "One.", name: "ann" },
    { role: "user", content: [{ type: "text", text: "Two.", cache_control: { type: "ephemeral" } }] },
    {
      role: "assistant",
      content: null,
      refusal: null,
      reasoning: "Hm.",
      tool_calls: [call(`call_${"x".repeat(40)}`, '{"a')],
    },
    { role: "tool", tool_call_id: `call_${"x".repeat(40)}`, content: "" },
    {
      role: "user",
      content: [{ type: "image_url", image_url: { url: `data:image/jpeg;base64,${JPEG}`, detail: "auto" } }],
    },
    { role: "system", content: "Be briefer." },
  ],
  tools: [{ type: "function", function: { name: "ls", strict: true, parameters: schema } }],
  tool_choice: "required",
  parallel_tool_calls: true,
  max_tokens: 32_000,
  reasoning_effort: "minimal",
  temperature: 1.5,
  top_p: 0.9,
  frequency_penalty: 0.1,
  logprobs: true,
  stop: ["END"],
  user: "ann",
  store: false,
  provider: { only: ["a"] },
  prompt_cache_retention: "24h",
  prompt_cache_key: "k",
  service_tier: "flex",
  options: { zeroDataRetention: true },
};

async function repairsAfter(refusal: string | object, status = 400, body = {}) {
  const error = typeof refusal === "string" ? { error: { message: refusal } } : refusal;
  let refused = false;
  const refuse = () => {
    if (refused) return undefined;
    refused = true;
    return { status, body: error };
  };
  const { gateway, name } = await stage({ sim: { type: "chat", refuse } });
  const headers = { "x-throughline-thread": name };
  await (
    await gateway.post("/v1/chat/completions", { model: `${name}/mystery`, ...everything, ...body }, headers)
  ).text();
  await gateway.services.observer.flush();
  const { turns } = await (await gateway.api(`/api/turns?thread=${name}`)).json();
  const { attempts } = await (await gateway.api(`/api/turns/${turns[0].id}`)).json();
  return attempts[1]?.repairs?.[0];
}

test.each<[string | object, string, number?]>([
  ["Unsupported parameter: 'top_p' is not supported with this model.", "leave out top_p"],
  [{ message: "Logprobs are not enabled for this model" }, "leave out logprobs"],
  [{ error: "Model grok-4 does not support parameter frequencyPenalty." }, "leave out frequency_penalty"],
  ['Invalid JSON payload received. Unknown name "prompt_cache_key": Cannot find field.', "leave out prompt_cache_key"],
  [
    "litellm.UnsupportedParamsError: bedrock does not support parameters: ['parallel_tool_calls']",
    "leave out parallel_tool_calls",
  ],
  ["该模型不支持 logprobs 参数", "leave out logprobs"],
  ["Le paramètre « top_p » est refusé.", "leave out top_p"],
  ["Unsupported param: stop", "leave out stop", 500],
  ["temperature must be in the range [0, 1]", "leave out temperature when it is 1.5"],
  ["invalid temperature: only 1 is allowed for this model", "leave out temperature"],
  [
    { message: { detail: [{ loc: ["body", "user"], msg: "Extra inputs are not permitted", input: "ann" }] } },
    "leave out user",
    422,
  ],
  [
    "[{'type': 'extra_forbidden', 'loc': ('body', 'messages', 1, 'name'), 'msg': 'Extra inputs are not permitted', 'input': 'top_p'}]",
    "leave out messages[].name",
  ],
  [
    "'messages.3' : for 'role:assistant' the following must be satisfied[('messages.3' : property 'reasoning' is unsupported)]",
    "leave out messages[].reasoning",
  ],
  ["Extra inputs are not permitted, field: 'messages[3].refusal', value: None", "leave out messages[].refusal"],
  [
    "messages.2.content.0.cache_control: Extra inputs are not permitted",
    "leave out messages[].content[].cache_control",
  ],
  ["tools.0.function.strict: Extra inputs are not permitted", "leave out tools[].function.strict"],
  ["Function tools with reasoning_effort are not supported for this model.", "leave out reasoning_effort"],

  ["Range of max_tokens should be [1, 8192]", "ask for at most 8192 output tokens"],
  [
    "max_tokens: 32000 > 4096, which is the maximum allowed number of output tokens for claude-3-opus-20240229",
    "ask for at most 4096 output tokens",
  ],
  [
    "maxOutputTokens value of 32000 but the supported range is from 1 (inclusive) to 8193 (exclusive)",
    "ask for at most 8192 output tokens",
  ],
  [
    "This model supports at most 16,384 completion tokens, whereas you provided 32,000.",
    "ask for at most 16384 output tokens",
  ],
  [
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    "send the output limit as max_completion_tokens",
  ],
  [
    "'max_tokens' is too large: 32000. This model's maximum context length is 32768 tokens and your request has 15000 input tokens (32000 > 32768 - 15000).",
    "window of 32768",
  ],
  ["input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000", "window of 200000"],
  [
    "`inputs` tokens + `max_new_tokens` must be <= 16384. Given: 900 `inputs` tokens and 32000 `max_new_tokens`",
    "window of 16384",
    422,
  ],
  [
    "maximum context length is 32768 tokens. However, you requested about 47000 tokens (12000 of text input, 3000 of tool input, 32000 in the output).",
    "window of 32768",
  ],
  ["`reasoning_effort` must be one of `low`, `medium` or `high`", "nearest effort of low, medium, high"],
  ["Thinking level MINIMAL is not supported for this model.", "nearest effort of none, low"],

  ["tool_choice 'required' is incompatible with thinking enabled", "turn thinking off"],
  ["No endpoints found that support the provided 'tool_choice' value.", "forced tool in words", 404],

  [
    "Invalid schema for function 'ls': In context=('properties', 'url'), 'uri' is not a valid format.",
    "description: format",
  ],
  ["parameters[url].format: only 'enum' and 'date-time' are supported for STRING type", "format"],
  [
    "Unknown name \"exclusiveMinimum\" at 'tools[0].function_declarations[0].parameters.properties[1].value'",
    "exclusiveMinimum",
  ],
  ["Unknown name \"$schema\" at 'tools[0].function_declarations[0].parameters'", "description: $schema"],
  ["Tool ls: 'oneOf' is not permitted.", "description: oneOf"],
  ["tools[0].function.parameters: $ref is not supported", "inline references"],
  ["function_declarations[0].parameters.properties[list].items: missing field.", "fill in"],
  [
    "Unknown name \"type\" at 'tools[0].function_declarations[0].parameters': Proto field is not repeating, cannot start list.",
    "one type",
  ],
  ["Schema is too complex for compilation.", "leave out tools[].function.strict"],

  ["messages[0].role: unknown variant `developer`, expected one of `system`, `user`", "developer messages as system"],
  ["Jinja Exception: System message must be at the beginning.", "one system message", 500],
  ["Conversation roles must alternate user/assistant/user/assistant/...", "take turns"],
  ["deepseek-reasoner does not support successive user or assistant messages", "take turns"],
  ["Unexpected role 'user' after role 'tool'", "put an assistant message"],
  [
    "Invalid 'messages[3].tool_calls[0].id': string too long. Expected a string with maximum length 40, but got a string with length 45.",
    "at most 40",
  ],
  ["Tool call IDs should be alphanumeric strings with length 9!", "ids to 9", 500],
  ["Expecting ',' delimiter: line 1 column 4 (char 3)", "wrap past arguments"],
  ["messages.4: tool message content must not be empty", "fill empty tool results"],
  ["messages.3.content: Field required", "give every message a content"],
  ["The `reasoning_content` in the thinking mode must be passed back to the API.", "reasoning is missing"],
])("%j is answered by: %s", async (refusal, repair, status) => {
  expect(await repairsAfter(refusal, status)).toContain(repair);
});

test.each<[string, object?, number?]>([
  ["Unknown parameter: 'store'."],
  ["Unknown parameter: 'store'. Supported are: top_p, temperature."],
  ["Unrecognized request argument supplied: provider"],
  ["Unknown parameter: 'provider.only'."],
  ["Unsupported parameter: prompt_cache_retention"],
  ["Unsupported service_tier: flex"],
  ["Unknown parameter: 'options'."],
  ["This model does not support 'tools'.", { tool_choice: "auto" }],
  ["Unknown parameter: 'max_tool_calls'.", { max_tool_calls: 3 }],
  ["Unsupported parameter: 'tool_choice'.", { tool_choice: "none" }],
  ["Web search options not supported with this model.", { web_search_options: {} }],
  ["Invalid 'temperature': Expected a value <= 2, but got 99.0 instead.", { temperature: 99 }],
  ["Invalid type for 'seed': expected an integer.", { seed: "seven" }],
  ["Invalid value for 'reasoning_effort'.", { reasoning_effort: "hihg" }],
  ["Your prompt was flagged. Stop, and tell the user."],
  ["Internal error in the temperature service", {}, 500],
  ["Internal server error", {}, 500],
  [
    "maximum context length is 32768 tokens. However, you requested 64000 tokens (32000 in the messages, 32000 in the completion).",
  ],
])("%j is not repaired", async (refusal, body, status) => {
  expect(await repairsAfter(refusal, status, body)).toBeUndefined();
});
