import { type AgentItem, type Content, type Dialect, type Outcome, parsed, pick } from "./types.ts";

const STOPS: Record<string, Outcome["stop"]> = {
  tool_use: "calls",
  max_tokens: "length",
  model_context_window_exceeded: "length",
  refusal: "filtered",
};

function blocks(content: Content) {
  return [content].flat().map((part) => {
    if (typeof part === "string") return { type: "text", text: part };
    if ("image" in part)
      return { type: "image", source: { type: "base64", media_type: "image/png", data: part.image } };
    return { type: "document", source: { type: "base64", media_type: "application/pdf", data: part.file } };
  });
}

function toItem(block: any): AgentItem {
  switch (block.type) {
    case "thinking": {
      const raw = { type: "thinking", thinking: block.thinking, signature: block.signature ?? "" };
      return { type: "reasoning", text: block.thinking, seal: block.signature || undefined, raw };
    }
    case "redacted_thinking":
      return { type: "reasoning", text: "", seal: block.data, raw: pick(block, "type", "data") };
    case "text":
      return { type: "text", text: block.text, raw: pick(block, "type", "text", "citations") };
    case "tool_use": {
      const call = { id: block.id, name: block.name, args: block.input };
      return { type: "call", call, raw: pick(block, "type", "id", "name", "input") };
    }
    default:
      return { type: block.type === "compaction" ? "compaction" : "other", raw: block };
  }
}

function conclude({ id, model, stop_reason, usage }: any, outcome: Outcome): void {
  const cacheRead = usage.cache_read_input_tokens ?? 0;
  const input = usage.input_tokens + cacheRead + (usage.cache_creation_input_tokens ?? 0);
  Object.assign(outcome, { id, model, usage: { input, cacheRead, output: usage.output_tokens } });
  outcome.stop = STOPS[stop_reason] ?? "end";
  outcome.terminals++;
}

function grow(open: { block: any; json: string }, delta: any): void {
  const { block } = open;
  if (delta.type === "text_delta") block.text += delta.text;
  if (delta.type === "thinking_delta") block.thinking += delta.thinking;
  if (delta.type === "signature_delta") block.signature = delta.signature;
  if (delta.type === "citations_delta") block.citations = [...(block.citations ?? []), delta.citation];
  if (delta.type === "input_json_delta") open.json += delta.partial_json;
}

export const messages: Dialect = {
  path: "/v1/messages",
  headers: ({ apiKey, session }) => ({
    "anthropic-version": "2023-06-01",
    "x-api-key": apiKey,
    "x-claude-code-session-id": session,
  }),
  body({ tools, system, effort, outputSchema: schema, webSearch }, messages) {
    const offered = [
      ...tools.map(({ schema, ...tool }) => ({ ...tool, input_schema: schema })),
      ...(webSearch ? [{ type: "web_search_20250305", name: "web_search" }] : []),
    ];
    const level = effort && effort !== "none" ? effort : undefined;
    return {
      max_tokens: 32_000,
      system,
      messages,
      tools: offered.length > 0 ? offered : undefined,
      thinking: effort ? { type: level ? "adaptive" : "disabled" } : undefined,
      output_config: (level || schema) && { effort: level, format: schema && { type: "json_schema", schema } },
    };
  },
  user: (content) => ({ role: "user", content: blocks(content) }),
  system: (text) => ({ role: "system", content: text }),
  results(results) {
    const content = results.map(({ id, content }) => {
      return { type: "tool_result", tool_use_id: id, content: typeof content === "string" ? content : blocks(content) };
    });
    return [{ role: "user", content }];
  },
  // Claude Code drops a message that holds nothing but thinking.
  keep: (items) =>
    items.some((item) => item.type !== "reasoning")
      ? [{ role: "assistant", content: items.map((item) => item.raw) }]
      : [],
  reader(outcome) {
    const open = new Map<number, { block: any; json: string }>();
    let message: any;
    return (event) => {
      if (event.type === "message_start") message = event.message;
      if (event.type === "content_block_start") open.set(event.index, { block: { ...event.content_block }, json: "" });
      if (event.type === "content_block_delta") grow(open.get(event.index)!, event.delta);
      if (event.type === "message_delta") {
        const counts = Object.entries(event.usage).filter(([, count]) => count !== null);
        message = { ...message, ...event.delta, usage: { ...message.usage, ...Object.fromEntries(counts) } };
      }
      if (event.type === "message_stop") conclude(message, outcome);
      if (event.type === "error") {
        outcome.terminals++;
        outcome.error = event.error;
      }
      if (event.type !== "content_block_stop") return [];
      const { block, json } = open.get(event.index)!;
      open.delete(event.index);
      return [toItem(json === "" ? block : { ...block, input: parsed(json) })];
    };
  },
  readBody(body, outcome) {
    conclude(body, outcome);
    return body.content.map(toItem);
  },
};
