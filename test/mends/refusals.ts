import { expect } from "vitest";
import { JPEG, type Scene } from "./stage.ts";

/** A request that a provider is known to refuse. With the quirk tables it is spared that, and without them repaired. */
export interface KnownRefusal extends Scene {
  name: string;
  /** What the history holds before the first prompt. */
  history?: object[];
  /** What must be true of the request that the provider takes. */
  check?: (body: any) => void;
}

const tool = (schema: object) => ({ tools: [{ name: "note", schema }] });
const property = (schema: object, more = {}) => tool({ type: "object", properties: { a: schema }, ...more });
const user = (content: unknown) => ({ role: "user", content });
const pastCall = (args: string, id = "call_1") => [
  user("Read it."),
  { type: "function_call", call_id: id, name: "read", arguments: args },
  { type: "function_call_output", call_id: id, output: "Failed." },
];
const chat = (flavour, preset = flavour) => ({ sim: { type: "chat", flavour }, provider: { preset } }) as const;
const openai = { type: "openai" } as const;
const anthropic = { sim: { type: "anthropic" }, model: "claude-sonnet-4-6" } as const;
const outputSchema = (schema: object) => ({ ...anthropic, client: "chat", agent: { outputSchema: schema } }) as const;

/** As vLLM does, for a window of 32,768 tokens. */
export function refuseWithoutRoom(body): string | undefined {
  const input = Math.ceil(JSON.stringify(body.messages).length / 4);
  if (input + body.max_tokens <= 32_768) return undefined;
  const sum = `${input + body.max_tokens} tokens (${input} in the messages, ${body.max_tokens} in the completion)`;
  return `This model's maximum context length is 32768 tokens. However, you requested ${sum}.`;
}

export const KNOWN_REFUSALS: KnownRefusal[] = [
  ...(["vllm", "llamacpp"] as const).map((flavour) => ({
    name: `a past call with broken arguments, on ${flavour}`,
    ...chat(flavour),
    history: pastCall('{"path":"src/ap'),
    check: (body) => expect(JSON.stringify(body)).toContain("src/ap"),
  })),
  {
    name: "a tool's schema without properties",
    sim: openai,
    model: "gpt-5.5",
    client: "messages",
    agent: tool({ type: "object" }),
    check: (body) => expect(body.tools).toMatchObject([{ name: "note" }]),
  },
  {
    name: "an array without items",
    sim: openai,
    model: "gpt-5.5",
    client: "messages",
    agent: property({ type: "array" }),
  },
  {
    name: "a reference with a type beside it, on Kimi",
    ...chat("kimi"),
    model: "kimi-k2.6",
    agent: property({ $ref: "#/$defs/id", type: "string" }, { $defs: { id: { type: "string", minLength: 3 } } }),
    check: (body) => expect(body.tools[0].function.parameters.properties.a).toEqual({ type: "string", minLength: 3 }),
  },
  {
    name: "a type beside anyOf, on Kimi",
    ...chat("kimi"),
    model: "kimi-k2.6",
    agent: property({ type: "string", anyOf: [{ enum: ["x"] }, { pattern: "^y" }] }),
  },
  {
    name: "an output schema with a minimum, on Claude",
    ...outputSchema({
      type: "object",
      properties: { n: { type: "integer", minimum: 1 } },
      additionalProperties: false,
    }),
    check: (body) => expect(body.output_config.format.schema.properties.n.description).toBe("(minimum: 1)"),
  },
  {
    name: "an open output schema, on Claude",
    ...outputSchema({ type: "object", properties: { n: { type: "integer" } } }),
  },
  ...[
    ["deepseek", "deepseek-v4-pro"],
    ["kimi", "kimi-k2.6"],
  ].map(([flavour, model]) => ({
    name: `a forced tool on ${model}`,
    ...chat(flavour),
    model,
    agent: { body: { tool_choice: { type: "function", name: "ls" } } },
    check: (body) =>
      expect(body).toMatchObject({ tool_choice: { function: { name: "ls" } }, thinking: { type: "disabled" } }),
  })),
  {
    name: "a forced tool on a Kimi that always thinks",
    ...chat("kimi"),
    model: "kimi-k2.7-code",
    agent: { body: { tool_choice: { type: "function", name: "ls" } } },
    check: (body) => expect(body.messages.at(-1).content).toContain("a call to the tool ls"),
  },
  {
    name: "stop on Grok",
    ...chat("xai"),
    model: "grok-4.3",
    client: "messages",
    agent: { body: { stop_sequences: ["END"] } },
  },
  {
    name: "sampling on a newer Kimi",
    ...chat("kimi"),
    model: "kimi-k2.6",
    agent: { body: { temperature: 0.2, top_p: 0.5 } },
  },
  {
    name: "thinking turned off on a Kimi that always thinks",
    ...chat("kimi"),
    model: "kimi-k2.7-code",
    client: "chat",
    agent: { effort: null, body: { thinking: { type: "disabled" } } },
  },
  {
    name: "minimal thinking on gemini-3.7-flash",
    sim: { type: "gemini" },
    model: "gemini-3.7-flash",
    agent: { effort: "minimal" },
    check: (body) => expect(body.generationConfig.thinkingConfig.thinkingLevel).toBe("LOW"),
  },
  ...[
    ["gpt-5.6-sol", "minimal", "low"],
    ["gpt-6.3-astra", "none", "low"],
    ["gpt-5.5-pro", "low", "medium"],
  ].map(([model, effort, nearest]) => ({
    name: `effort ${effort} on ${model}`,
    sim: openai,
    model,
    agent: { effort },
    check: (body) => expect(body.reasoning.effort).toBe(nearest),
  })),
  {
    name: "effort xhigh on Claude 4.6",
    ...anthropic,
    client: "messages",
    agent: { body: { output_config: { effort: "xhigh" } } },
    check: (body) => expect(body.output_config.effort).toBe("high"),
  },
  {
    name: "Codex's private fields on Azure",
    sim: { ...openai, flavour: "azure" },
    provider: { preset: "azure" },
    model: "gpt-5.5",
    history: [{ ...user("Hello."), internal_chat_message_metadata_passthrough: { turn_id: "t" } }],
  },
  {
    name: "Mistral's word for a forced tool, elsewhere",
    sim: { type: "chat", refuse: (body) => (body.tool_choice === "any" ? "Invalid value: 'any'." : undefined) },
    client: "chat",
    agent: { body: { tool_choice: "any" } },
    check: (body) => expect(body.tool_choice).toBe("required"),
  },
  {
    name: "an output limit that leaves the input no room",
    sim: { type: "chat", refuse: refuseWithoutRoom },
    provider: { models: { mystery: { contextWindow: 32_768 } } },
    history: [user("word ".repeat(12_000))],
    agent: { body: { max_output_tokens: 32_000 } },
    check: (body) => expect(body.max_tokens).toBeGreaterThan(14_000),
  },
  {
    name: "Mistral's call ids, and its rule on roles",
    ...chat("mistral"),
    model: "devstral-latest",
    history: pastCall("{}"),
  },
  {
    name: "a system message on o1-mini",
    sim: { type: "chat", flavour: "azure" },
    provider: { preset: "azure" },
    model: "o1-mini",
    client: "chat",
    history: [{ role: "developer", content: "Be brief." }],
    check: (body) => expect(body.messages[0].content).toContain("Be brief."),
  },
  {
    name: "a JPEG that is labelled as a PNG",
    ...anthropic,
    client: "messages",
    history: [
      user([
        {
          type: "image",
          source: { type: "base64", media_type: "image/png", data: JPEG },
          cache_control: { type: "ephemeral" },
        },
      ]),
    ],
    check: (body) =>
      expect(body.messages[0].content[0]).toMatchObject({ source: { media_type: "image/jpeg" }, cache_control: {} }),
  },
  {
    name: "an empty text that another server wrote",
    ...anthropic,
    client: "messages",
    history: [user("Hello."), { role: "assistant", content: [{ type: "text", text: "" }] }],
  },
];
