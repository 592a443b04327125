// One reply in each provider's protocol: reasoning with its value, the text's deltas, and a tool call.
// Its usage is that of a long, cached prompt: for a short one, the gateway would not look for a cache miss.
import { ARGUMENTS, reasoningValue, THOUGHT, TOOL } from "../content.ts";

/** Server-sent events, one to a string. */
export type Reply = (serial: string, deltas: readonly string[]) => string[];

const data = (event: object) => `data: ${JSON.stringify(event)}\n\n`;
const named = (event: { type: string }) => `event: ${event.type}\n${data(event)}`;
const id = (prefix: string, serial: string) => `${prefix}_${serial.repeat(2)}`;

export const responsesReply: Reply = (serial, deltas) => {
  const text = deltas.join("");
  const summary = { type: "summary_text", text: THOUGHT };
  const part = { type: "output_text", annotations: [], logprobs: [], text };
  const reasoning = { id: id("rs", serial), type: "reasoning", summary: [summary] };
  const message = { id: id("msg", serial), type: "message", status: "completed", role: "assistant", content: [part] };
  const call = { id: id("fc", serial), type: "function_call", call_id: id("call", serial), name: TOOL };
  const output = [
    { ...reasoning, encrypted_content: reasoningValue(serial) },
    message,
    { ...call, status: "completed", arguments: ARGUMENTS },
  ];
  const response = { id: id("resp", serial), object: "response", created_at: 1, model: "gpt-5.5", output: [] };
  const usage = { input_tokens: 100_000, output_tokens: 250, total_tokens: 100_250 };
  const details = { input_tokens_details: { cached_tokens: 99_900 }, output_tokens_details: { reasoning_tokens: 30 } };
  const inSummary = { item_id: reasoning.id, output_index: 0, summary_index: 0 };
  const inText = { item_id: message.id, output_index: 1, content_index: 0 };
  const inCall = { item_id: call.id, output_index: 2 };
  const events: string[] = [];
  const emit = (type: string, fields: object) =>
    events.push(named({ type: `response.${type}`, ...fields, ...{ sequence_number: events.length } }));

  emit("created", { response: { ...response, status: "in_progress" } });
  emit("in_progress", { response: { ...response, status: "in_progress" } });
  emit("output_item.added", { output_index: 0, item: { ...reasoning, summary: [] } });
  emit("reasoning_summary_part.added", { ...inSummary, part: { ...summary, text: "" } });
  emit("reasoning_summary_text.delta", { ...inSummary, delta: THOUGHT });
  emit("reasoning_summary_text.done", { ...inSummary, text: THOUGHT });
  emit("reasoning_summary_part.done", { ...inSummary, part: summary });
  emit("output_item.done", { output_index: 0, item: output[0] });
  emit("output_item.added", { output_index: 1, item: { ...message, status: "in_progress", content: [] } });
  emit("content_part.added", { ...inText, part: { ...part, text: "" } });
  const type = "response.output_text.delta";
  const head = `event: ${type}\ndata: ${JSON.stringify({ type, ...inText }).slice(0, -1)}`;
  for (const delta of deltas)
    events.push(`${head},"delta":${JSON.stringify(delta)},"logprobs":[],"sequence_number":${events.length}}\n\n`);
  emit("output_text.done", { ...inText, text });
  emit("content_part.done", { ...inText, part });
  emit("output_item.done", { output_index: 1, item: message });
  emit("output_item.added", { output_index: 2, item: { ...call, status: "in_progress", arguments: "" } });
  emit("function_call_arguments.delta", { ...inCall, delta: ARGUMENTS });
  emit("function_call_arguments.done", { ...inCall, arguments: ARGUMENTS });
  emit("output_item.done", { output_index: 2, item: output[2] });
  emit("completed", { response: { ...response, status: "completed", output, usage: { ...usage, ...details } } });
  return events;
};

export const messagesReply: Reply = (serial, deltas) => {
  const usage = {
    input_tokens: 100,
    cache_read_input_tokens: 99_900,
    cache_creation_input_tokens: 0,
    output_tokens: 1,
  };
  const message = { id: id("msg", serial), type: "message", role: "assistant", model: "claude-sonnet-4-6", usage };
  const block = (index: number, content_block: object, pieces: object[]) => [
    { type: "content_block_start", index, content_block },
    ...pieces.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  const events = [
    { type: "message_start", message: { ...message, content: [], stop_reason: null, stop_sequence: null } },
    ...block(0, { type: "thinking", thinking: "", signature: "" }, [
      { type: "thinking_delta", thinking: THOUGHT },
      { type: "signature_delta", signature: reasoningValue(serial) },
    ]),
    ...block(
      1,
      { type: "text", text: "" },
      deltas.map((text) => ({ type: "text_delta", text })),
    ),
    ...block(2, { type: "tool_use", id: id("toolu", serial), name: TOOL, input: {} }, [
      { type: "input_json_delta", partial_json: ARGUMENTS },
    ]),
    { type: "message_delta", delta: { stop_reason: "tool_use", stop_sequence: null }, usage: { output_tokens: 250 } },
    { type: "message_stop" },
  ];
  return events.map(named);
};

export const geminiReply: Reply = (serial, deltas) => {
  const usageMetadata = { promptTokenCount: 100_000, candidatesTokenCount: 250, totalTokenCount: 100_250 };
  const tail = JSON.stringify({ usageMetadata, modelVersion: "gemini-3-pro-preview", responseId: serial }).slice(1);
  const chunk = (part: object, finishReason?: string) => {
    const candidate = { content: { parts: [part], role: "model" }, finishReason, index: 0 };
    return `data: {"candidates":[${JSON.stringify(candidate)}],${tail}\r\n\r\n`;
  };
  const functionCall = { name: TOOL, args: JSON.parse(ARGUMENTS) };
  return [
    chunk({ text: THOUGHT, thought: true }),
    ...deltas.map((text) => chunk({ text })),
    chunk({ functionCall, thoughtSignature: reasoningValue(serial) }, "STOP"),
  ];
};

export const chatReply: Reply = (serial, deltas) => {
  const head = { id: id("chatcmpl", serial), object: "chat.completion.chunk", created: 1, model: "deepseek-v4-pro" };
  const opening = `data: ${JSON.stringify(head).slice(0, -1)}`;
  const chunk = (delta: object, finish_reason: string | null = null) =>
    `${opening},"choices":[${JSON.stringify({ index: 0, delta, finish_reason })}]}\n\n`;
  const call = { index: 0, id: id("call", serial), type: "function", function: { name: TOOL, arguments: ARGUMENTS } };
  return [
    chunk({ role: "assistant", reasoning_content: reasoningValue(serial) }),
    ...deltas.map((content) => chunk({ content })),
    chunk({ tool_calls: [call] }),
    chunk({}, "tool_calls"),
    data({ ...head, choices: [], usage: { prompt_tokens: 100_000, completion_tokens: 250, total_tokens: 100_250 } }),
    "data: [DONE]\n\n",
  ];
};
