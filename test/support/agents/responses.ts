import { type AgentItem, type Content, type Dialect, type Outcome, parsed, pick } from "./types.ts";

function parts(content: Content) {
  return [content].flat().map((part) => {
    if (typeof part === "string") return { type: "input_text", text: part };
    if ("image" in part) return { type: "input_image", image_url: `data:image/png;base64,${part.image}` };
    return { type: "input_file", filename: "file.pdf", file_data: `data:application/pdf;base64,${part.file}` };
  });
}

/** Codex keeps the fields that it knows, and no others. */
function toItem(item: any): AgentItem {
  const keep = (...keys: string[]) => pick(item, "type", "id", ...keys);
  switch (item.type) {
    case "reasoning": {
      const text = [...item.summary, ...(item.content ?? [])].map((part) => part.text).join("\n\n");
      const raw = keep("summary", "content", "encrypted_content");
      return { type: "reasoning", text, seal: item.encrypted_content ?? undefined, raw };
    }
    case "message": {
      const text = item.content.map((part: any) => part.text ?? part.refusal).join("");
      return { type: "text", text, raw: keep("role", "content", "phase", "status") };
    }
    case "function_call": {
      const call = { id: item.call_id, name: item.name, args: parsed(item.arguments) };
      return { type: "call", call, raw: keep("call_id", "name", "namespace", "arguments") };
    }
    case "compaction":
      return { type: "compaction", raw: keep("encrypted_content") };
    default:
      return { type: "other", raw: item.type === "web_search_call" ? keep("status", "action") : undefined };
  }
}

function conclude(response: any, outcome: Outcome, hasCalls: boolean): void {
  const { id, model, usage, error, incomplete_details } = response;
  Object.assign(outcome, { id, model, error: error ?? undefined });
  outcome.terminals++;
  if (response.status === "completed") outcome.stop = hasCalls ? "calls" : "end";
  if (incomplete_details) outcome.stop = incomplete_details.reason === "content_filter" ? "filtered" : "length";
  if (!usage) return;
  const cacheRead = usage.input_tokens_details.cached_tokens;
  outcome.usage = { input: usage.input_tokens, cacheRead, output: usage.output_tokens };
}

export const responses: Dialect = {
  path: "/v1/responses",
  headers: ({ apiKey, session }) => ({
    authorization: apiKey && `Bearer ${apiKey}`,
    "session-id": session,
    "thread-id": session,
  }),
  body({ tools, system, effort, outputSchema: schema, webSearch }, input) {
    const offered = [
      ...tools.map(({ schema, ...tool }) => ({ type: "function", ...tool, parameters: schema, strict: false })),
      ...(webSearch ? [{ type: "web_search" }] : []),
    ];
    return {
      instructions: system,
      input,
      tools: offered.length > 0 ? offered : undefined,
      reasoning: effort ? { effort, summary: "auto" } : undefined,
      text: schema && { format: { type: "json_schema", name: "answer", schema, strict: true } },
      store: false,
      include: ["reasoning.encrypted_content"],
    };
  },
  user: (content) => ({ type: "message", role: "user", content: parts(content) }),
  system: (text) => ({ type: "message", role: "developer", content: parts(text) }),
  results: (results) =>
    results.map(({ id, content }) => {
      return {
        type: "function_call_output",
        call_id: id,
        output: typeof content === "string" ? content : parts(content),
      };
    }),
  keep: (items) => items.flatMap((item) => item.raw ?? []),
  reader(outcome) {
    let hasCalls = false;
    return (event) => {
      if (/^response\.(completed|incomplete|failed)$/.test(event.type)) conclude(event.response, outcome, hasCalls);
      if (event.type === "error") {
        outcome.terminals++;
        outcome.error = event.error ?? event;
      }
      if (event.type !== "response.output_item.done") return [];
      hasCalls ||= event.item.type === "function_call";
      return [toItem(event.item)];
    };
  },
  readBody(body, outcome) {
    const items: AgentItem[] = body.output.map(toItem);
    conclude(
      body,
      outcome,
      items.some((item) => item.type === "call"),
    );
    return items;
  },
};
