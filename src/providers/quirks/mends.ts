import type { Protocol } from "../../conversation/items.ts";
import type { Effort } from "../../conversation/request.ts";
import type { Mend } from "../../protocols/mends/mend.ts";
import type { QuirkQuery } from "../target.ts";

export interface MendRow {
  readonly protocols?: readonly Protocol[];
  /** Presets, or for a provider without one its type. */
  readonly servers?: readonly string[];
  readonly model?: RegExp;
  readonly when?: (query: QuirkQuery) => boolean;
  readonly mends: readonly Mend[] | ((query: QuirkQuery) => readonly Mend[]);
}

const omit = (...paths: string[]): Mend[] => paths.map((path) => ({ type: "omit", path }));
const efforts = (...offered: Effort[]): Mend[] => [{ type: "efforts", efforts: offered }];

export const OPENAI_MODEL = /(^|[/.])(gpt-(?!oss)|o\d|codex|chatgpt)/;
const isOpenAi = ({ type, official, native }: QuirkQuery) => official || native || type === "chatgpt";

/** Where no list of efforts is published, as for a model behind a proxy. The first match counts. */
const EFFORTS_BY_NAME: readonly [RegExp, Effort[]][] = [
  [/^gpt-5-pro/, ["high"]],
  [/^gpt-[5-9][\d.]*-pro/, ["medium", "high", "xhigh"]],
  [/^gpt-(5\.[6-9]|[6-9])/, ["low", "medium", "high", "xhigh", "max"]],
  [/^(models\/)?gemini-(3\.[7-9]|[4-9])/, ["low", "medium", "high"]],
];

/** What Anthropic's SDK moves into a description before it sends an output schema. */
const UNENFORCED_BY_CLAUDE = `minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems
  maxItems uniqueItems contains prefixItems minProperties maxProperties propertyNames patternProperties oneOf not
  format`.split(/\s+/);
const CLAUDE_FORMATS = "date-time time date duration email hostname uri ipv4 ipv6 uuid".split(" ");

/**
 * Refusals that are known, and the mends that spare them. Every row that matches applies. A mend that rewrites the
 * prefix reaches only threads that have yet to use the model, so a row can be added without disturbing one under way.
 */
export const MEND_ROWS: MendRow[] = [
  { mends: [{ type: "media" }] },
  { protocols: ["chat"], mends: [{ type: "arguments", translated: true }] },
  {
    // OpenAI, Anthropic, Google and the desktop servers cut the reply short instead.
    protocols: ["chat", "responses"],
    when: ({ model, preset = "" }) => !OPENAI_MODEL.test(model.id) && !/^(ollama|llamacpp|lmstudio)/.test(preset),
    mends: ({ model }) => (model.contextWindow ? [{ type: "window", tokens: model.contextWindow }] : []),
  },
  {
    model: /^(models\/)?(gpt-[5-9]|gemini-[3-9]|grok-|kimi-k[3-9])/,
    mends: ({ model }) => {
      const known = model.efforts ?? EFFORTS_BY_NAME.find(([name]) => name.test(model.id))?.[1] ?? [];
      return known.length > 0 ? efforts(...known) : [];
    },
  },

  // "object schema missing properties", "array schema missing items"
  { protocols: ["responses"], mends: [{ type: "schema", of: "tools", rule: "fill", translated: true }] },
  {
    protocols: ["chat"],
    model: OPENAI_MODEL,
    mends: [{ type: "schema", of: "tools", rule: "fill", translated: true }],
  },
  {
    // Codex adds these when it takes its provider for OpenAI.
    protocols: ["responses"],
    when: (query) => !isOpenAi(query),
    mends: omit("input[].internal_chat_message_metadata_passthrough", "input[].encrypted_function_args"),
  },
  {
    protocols: ["responses"],
    when: (query) => !isOpenAi(query) && query.preset !== "azure" && !OPENAI_MODEL.test(query.model.id),
    mends: [{ type: "verbatim" }, { type: "arguments", translated: true }],
  },
  {
    // As Codex sends it. In `instructions`, it is reported to miss the cache.
    servers: ["chatgpt"],
    model: /^gpt-(6\.([2-9]|\d\d)|[7-9])/,
    mends: [{ type: "roles", rule: "system_in_history", translated: true }],
  },
  { protocols: ["chat"], model: /^o1-(mini|preview)/, mends: [{ type: "roles", rule: "no_system" }] },

  {
    protocols: ["messages"],
    model: /claude/,
    mends: [
      { type: "empty", rule: "texts" },
      {
        type: "schema",
        of: "output",
        rule: "describe",
        keywords: UNENFORCED_BY_CLAUDE,
        except: CLAUDE_FORMATS,
        translated: true,
      },
      { type: "schema", of: "output", rule: "close", translated: true },
    ],
  },

  // "Extra inputs are not permitted". The scope of a cache is a beta that neither cloud has.
  { protocols: ["messages"], servers: ["bedrock", "vertex"], mends: omit("system[].cache_control.scope") },
  { protocols: ["messages"], servers: ["bedrock", "fireworks"], mends: omit("tools[].eager_input_streaming") },
  // Codex's search tool has a switch that xAI's lacks.
  { protocols: ["responses"], servers: ["xai"], mends: omit("tools[].external_web_access") },

  // xAI's reasoning models: "Argument not supported on this model: stop"
  {
    protocols: ["chat"],
    model: /^grok-(3-mini|[4-9]|code)/,
    mends: omit("stop", "presence_penalty", "frequency_penalty"),
  },

  // "Thinking mode does not support this tool_choice"
  { model: /^deepseek-(?!chat|r1|v[23]|coder)/, mends: [{ type: "forced_tool", by: "thinking" }] },
  // A thread that began before DeepSeek's models could see has notices in its prefix, and keeps them.
  {
    servers: ["deepseek"],
    when: ({ model }) => model.images === true && model.configuredImages === undefined,
    mends: [{ type: "images" }],
  },
  { protocols: ["responses"], model: /^deepseek-/, mends: [{ type: "roles", rule: "calls_last" }] },

  {
    // "not a valid moonshot flavored json schema", "must not be empty"
    protocols: ["chat", "messages"],
    model: /^(kimi|moonshot)-/,
    mends: [
      { type: "schema", of: "tools", rule: "lone_references" },
      { type: "schema", of: "tools", rule: "types" },
      { type: "empty", rule: "texts" },
    ],
  },
  // "invalid temperature: only 1 is allowed for this model"
  { model: /^kimi-(k2\.[5-9]|k[3-9]|for-coding)/, mends: omit("temperature", "top_p") },
  { model: /^kimi-k2\.[56]/, mends: [{ type: "forced_tool", by: "thinking" }] },
  // These always think: "invalid thinking: only type=enabled is allowed for this model"
  { model: /^kimi-(k2\.[7-9]|k[3-9])/, mends: [{ type: "forced_tool", by: "instruction" }] },
  { protocols: ["chat"], model: /^kimi-(k2\.[7-9]|k[3-9])/, mends: omit("thinking") },

  {
    // "Unexpected role 'user' after role 'tool'", from Mistral's API and from every server that runs its template.
    protocols: ["chat"],
    model: /(mi[snx]|magis|devs|codes|pix|vox)(is)?tral/i,
    mends: [
      { type: "ids", length: 9, exact: true, translated: true },
      { type: "roles", rule: "alternate", translated: true },
    ],
  },
  // "Conversation roles must alternate"
  { protocols: ["chat"], model: /gemma-?[23]/i, mends: [{ type: "roles", rule: "alternate", translated: true }] },
];

export function knownMends(protocol: Protocol, query: QuirkQuery): Mend[] {
  const matches = ({ protocols, servers, model, when }: MendRow) =>
    (protocols?.includes(protocol) ?? true) &&
    (servers?.includes(query.preset ?? query.type) ?? true) &&
    (model?.test(query.model.id) ?? true) &&
    (when?.(query) ?? true);
  return MEND_ROWS.filter(matches).flatMap(({ mends }) => (typeof mends === "function" ? mends(query) : mends));
}
