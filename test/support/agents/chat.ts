import { type AgentItem, type Content, type Dialect, type Outcome, parsed } from "./types.ts";

const STOPS: Record<string, Outcome["stop"]> = { tool_calls: "calls", length: "length", content_filter: "filtered" };

function parts(content: Content) {
  if (typeof content === "string") return content;
  return content.map((part) => {
    if (typeof part === "string") return { type: "text", text: part };
    if ("image" in part) return { type: "image_url", image_url: { url: `data:image/png;base64,${part.image}` } };
    return { type: "file", file: { filename: "file.pdf", file_data: `data:application/pdf;base64,${part.file}` } };
  });
}

/** Like opencode, it reads reasoning under either name, resends it as `reasoning_content`, and drops the details. */
function toItems(message: any): AgentItem[] {
  const items: AgentItem[] = [];
  const reasoning = message.reasoning_content || message.reasoning;
  if (reasoning) items.push({ type: "reasoning", text: reasoning, raw: reasoning });
  if (message.content) items.push({ type: "text", text: message.content, raw: message.content });
  for (const { id, function: called } of message.tool_calls ?? []) {
    const raw = { id, type: "function", function: { name: called.name, arguments: called.arguments } };
    items.push({ type: "call", call: { id, name: called.name, args: parsed(called.arguments) }, raw });
  }
  return items;
}

function note({ id, model, usage }: any, outcome: Outcome): void {
  outcome.id = id || outcome.id;
  outcome.model = model || outcome.model;
  if (!usage) return;
  const cacheRead = usage.prompt_tokens_details?.cached_tokens ?? 0;
  outcome.usage = { input: usage.prompt_tokens, cacheRead, output: usage.completion_tokens };
}

function conclude(reason: string, outcome: Outcome): void {
  outcome.terminals++;
  outcome.stop = STOPS[reason] ?? "end";
}

export const chat: Dialect = {
  path: "/v1/chat/completions",
  headers: ({ apiKey, session }) => ({ authorization: apiKey && `Bearer ${apiKey}`, "x-session-id": session }),
  body: ({ tools, system, effort, outputSchema: schema, webSearch, stream }, history) => ({
    messages: [...(system ? [{ role: "system", content: system }] : []), ...history],
    tools:
      tools.length > 0
        ? tools.map(({ schema, ...tool }) => ({ type: "function", function: { ...tool, parameters: schema } }))
        : undefined,
    reasoning_effort: effort ?? undefined,
    response_format: schema && { type: "json_schema", json_schema: { name: "answer", schema, strict: true } },
    web_search_options: webSearch ? {} : undefined,
    stream_options: stream ? { include_usage: true } : undefined,
  }),
  user: (content) => ({ role: "user", content: parts(content) }),
  system: (text) => ({ role: "system", content: text }),
  results: (results) => results.map(({ id, content }) => ({ role: "tool", tool_call_id: id, content: parts(content) })),
  keep(items, { dropsReasoning }) {
    const kept = (type: string) => items.filter((item) => item.type === type).map((item) => item.raw);
    const [[content = null], calls] = [kept("text"), kept("call")];
    if (content === null && calls.length === 0) return [];
    const reasoning_content = dropsReasoning ? undefined : kept("reasoning")[0];
    return [{ role: "assistant", content, reasoning_content, tool_calls: calls.length > 0 ? calls : undefined }];
  },
  /** Nothing in a Chat stream is finished before its finish reason. */
  reader(outcome) {
    const message = { content: "", reasoning: "", tool_calls: [] as any[] };
    return (event) => {
      if (event.error) {
        outcome.terminals++;
        outcome.error = event.error;
        return [];
      }
      note(event, outcome);
      const { delta = {}, finish_reason } = event.choices?.[0] ?? {};
      message.content += delta.content ?? "";
      message.reasoning += delta.reasoning_content ?? delta.reasoning ?? "";
      for (const { index, id, function: piece } of delta.tool_calls ?? []) {
        message.tool_calls[index] ??= { id, function: { name: piece.name, arguments: "" } };
        message.tool_calls[index].function.arguments += piece.arguments ?? "";
      }
      if (!finish_reason) return [];
      conclude(finish_reason, outcome);
      return toItems(message);
    };
  },
  readBody(body, outcome) {
    note(body, outcome);
    conclude(body.choices[0].finish_reason, outcome);
    return toItems(body.choices[0].message);
  },
};
