import type { ClientProtocol } from "../../conversation/items.ts";
import { asFields, asList, asString, type Fields, parseJson } from "../../wire/unknown.ts";

export interface ProbeTool {
  readonly name: string;
  readonly description: string;
  readonly schema: object;
}

export interface Setup {
  readonly system: string;
  readonly tools?: readonly ProbeTool[];
  readonly outputSchema?: object;
  readonly maxTokens?: number;
}

export interface Call {
  readonly id: string;
  readonly name: string;
  /** Undefined if they are not a JSON object. */
  readonly args: Fields | undefined;
}

export interface Said {
  readonly text: string;
  readonly calls: readonly Call[];
  /** What a client would add to its history. */
  readonly entries: readonly unknown[];
}

/** As much of a client protocol as a probe needs, written as that protocol's agent writes it. */
export interface Dialect {
  body(setup: Setup, history: readonly unknown[]): object;
  /** `png` is in base64. */
  user(text: string, png?: string): unknown;
  results(results: readonly { id: string; text: string }[]): unknown[];
  read(reply: Fields): Said;
}

/** It bounds the cost of a model that rambles, and leaves room to think. */
const MAX_TOKENS = 2048;
const THINKING_TOKENS = 1024;

const objects = (list: unknown) => asList(list).map((entry) => asFields(entry) ?? {});
const ofType = (list: unknown, type: string) => objects(list).filter((entry) => entry.type === type);
const textOf = (parts: readonly Fields[]) => parts.map((part) => asString(part.text) ?? "").join("");
const dataUrl = (png: string) => `data:image/png;base64,${png}`;
const call = (id: unknown, name: unknown, args: unknown): Call => ({
  id: String(id),
  name: String(name),
  args: asFields(typeof args === "string" ? parseJson(args || "{}") : args),
});

const responses: Dialect = {
  body: ({ system, tools, outputSchema: schema, maxTokens = MAX_TOKENS }, input) => ({
    instructions: system,
    input,
    tools: tools?.map(({ schema: parameters, ...tool }) => ({ type: "function", ...tool, parameters, strict: false })),
    parallel_tool_calls: tools && true,
    text: schema && { format: { type: "json_schema", name: "answer", strict: true, schema } },
    reasoning: { effort: "low", summary: "auto" },
    include: ["reasoning.encrypted_content"],
    store: false,
    max_output_tokens: maxTokens,
  }),
  user: (text, png) => ({
    type: "message",
    role: "user",
    content: [...(png ? [{ type: "input_image", image_url: dataUrl(png) }] : []), { type: "input_text", text }],
  }),
  results: (results) => results.map(({ id, text }) => ({ type: "function_call_output", call_id: id, output: text })),
  read: ({ output }) => ({
    text: textOf(ofType(output, "message").flatMap((message) => objects(message.content))),
    calls: ofType(output, "function_call").map((item) => call(item.call_id, item.name, item.arguments)),
    entries: asList(output),
  }),
};

const messages: Dialect = {
  body: ({ system, tools, outputSchema: schema, maxTokens = MAX_TOKENS }, history) => ({
    system,
    messages: history,
    tools: tools?.map(({ schema: input_schema, ...tool }) => ({ ...tool, input_schema })),
    output_config: schema && { format: { type: "json_schema", schema } },
    thinking: maxTokens > THINKING_TOKENS ? { type: "enabled", budget_tokens: THINKING_TOKENS } : undefined,
    max_tokens: maxTokens,
  }),
  user: (text, data) => ({
    role: "user",
    content: [
      ...(data ? [{ type: "image", source: { type: "base64", media_type: "image/png", data } }] : []),
      { type: "text", text },
    ],
  }),
  results: (results) => [
    { role: "user", content: results.map(({ id, text }) => ({ type: "tool_result", tool_use_id: id, content: text })) },
  ],
  read: ({ content }) => ({
    text: textOf(ofType(content, "text")),
    calls: ofType(content, "tool_use").map((block) => call(block.id, block.name, block.input)),
    entries: [{ role: "assistant", content }],
  }),
};

const chat: Dialect = {
  body: ({ system, tools, outputSchema: schema, maxTokens = MAX_TOKENS }, history) => ({
    messages: [{ role: "system", content: system }, ...history],
    tools: tools?.map(({ schema: parameters, ...tool }) => ({ type: "function", function: { ...tool, parameters } })),
    response_format: schema && { type: "json_schema", json_schema: { name: "answer", strict: true, schema } },
    max_tokens: maxTokens,
  }),
  user: (text, png) => ({
    role: "user",
    content: png
      ? [
          { type: "image_url", image_url: { url: dataUrl(png) } },
          { type: "text", text },
        ]
      : text,
  }),
  results: (results) => results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text })),
  read({ choices }) {
    const message = asFields(objects(choices)[0]?.message) ?? {};
    const calls = objects(message.tool_calls).map((one) => {
      const { name, arguments: args } = asFields(one.function) ?? {};
      return call(one.id, name, args);
    });
    return { text: asString(message.content) ?? "", calls, entries: [message] };
  },
};

export const DIALECTS: Record<ClientProtocol, Dialect> = { responses, messages, chat };
