import { EFFORTS, type Effort } from "../../conversation/request.ts";
import type { ChatQuirks } from "../../protocols/chat/quirks.ts";
import { createChatUpstream } from "../../protocols/chat/upstream.ts";
import type { UpstreamCodec } from "../../protocols/codec.ts";
import { nearestEffort } from "../../protocols/thinking-budget.ts";
import type { WritableObject } from "../../wire/json-write.ts";
import type { Preset, QuirkQuery } from "../target.ts";

type Overrides = Partial<ChatQuirks>;

const eachEffort = (members: (effort: Effort) => WritableObject | undefined): ChatQuirks["efforts"] =>
  Object.fromEntries(EFFORTS.map((effort) => [effort, members(effort)]));

/** The three levels that every server with `reasoning_effort` knows. */
const COMMON_LEVEL = {
  none: "low",
  minimal: "low",
  low: "low",
  medium: "medium",
  high: "high",
  xhigh: "high",
  max: "high",
};
const DEEPSEEK_LEVEL = { ...COMMON_LEVEL, medium: "high", xhigh: "max", max: "max" };

const THREE_LEVELS = eachEffort((effort) => ({ reasoning_effort: COMMON_LEVEL[effort] }));
const THINKING_OFF = { thinking: { type: "disabled" } };
const TEMPLATE_OFF = { chat_template_kwargs: { enable_thinking: false, thinking: false } };

/** A server that we know nothing about is sent only what nearly all of them take. */
const UNKNOWN_SERVER: Omit<ChatQuirks, "model"> = {
  images: true,
  files: false,
  prefill: false,
  developerRole: true,
  lateInstructionRole: "user",
  maxTokensField: "max_tokens",
  renamesMaxTokens: false,
  efforts: { ...THREE_LEVELS, none: undefined },
  outputSchema: true,
  refused: [],
  refusedWhileReasoning: [],
  extensions: [],
};

const OPENAI: Overrides = {
  files: true,
  lateInstructionRole: "system",
  maxTokensField: "max_completion_tokens",
  renamesMaxTokens: true,
  efforts: THREE_LEVELS,
  extensions: ["prompt_cache_key"],
};

/** Without `clear_thinking: false`, GLM forgets the reasoning that it is sent back. */
const GLM: Overrides = {
  developerRole: false,
  renamesMaxTokens: true,
  efforts: eachEffort((effort) =>
    effort === "none" ? THINKING_OFF : { thinking: { type: "enabled", clear_thinking: false } },
  ),
  outputSchema: false,
};
const QWEN: Overrides = {
  developerRole: false,
  efforts: eachEffort((effort) => ({ enable_thinking: effort !== "none" })),
};
const MIMO: Overrides = {
  developerRole: false,
  efforts: eachEffort((effort) => (effort === "none" ? THINKING_OFF : { thinking: { type: "enabled" } })),
  missingReasoning: { on: "every_message", text: "" },
};
const KIMI: Overrides = {
  developerRole: false,
  lateInstructionRole: "system",
  efforts: { none: THINKING_OFF },
  // It takes an empty string for no reasoning at all.
  missingReasoning: { on: "calls", text: " " },
  extensions: ["prompt_cache_key"],
};
const OLLAMA: Overrides = {
  developerRole: false,
  renamesMaxTokens: true,
  // Asking for any effort fails on a model that cannot think, and those that can do so unasked.
  efforts: { none: { reasoning_effort: "none" } },
};
/** Hosts of open models, whose chat templates seldom know the role `developer`. */
const OPEN_MODELS: Overrides = { developerRole: false };
/** Those of them that have no control of reasoning which holds for all their models. */
const NO_EFFORTS: Overrides = { developerRole: false, efforts: {} };

const SERVERS: Partial<Record<Preset | "openai", Overrides>> = {
  openai: OPENAI,
  azure: OPENAI,
  openrouter: {
    files: true,
    efforts: eachEffort((effort) => ({ reasoning: { effort: effort === "max" ? "xhigh" : effort } })),
    searchTool: "openrouter:web_search",
    extensions: ["top_k", "verbosity", "prompt_cache_key"],
  },
  // https://api-docs.deepseek.com/guides/thinking_mode
  deepseek: {
    images: false,
    developerRole: false,
    renamesMaxTokens: true,
    efforts: eachEffort((effort) => (effort === "none" ? THINKING_OFF : { reasoning_effort: DEEPSEEK_LEVEL[effort] })),
    missingReasoning: { on: "every_message", text: "" },
    outputSchema: false,
  },
  kimi: KIMI,
  "kimi-coding": { ...KIMI, renamesMaxTokens: true, refused: ["temperature", "top_p"] },
  zai: GLM,
  "zai-coding": GLM,
  "zhipu-coding": GLM,
  minimax: NO_EFFORTS,
  "minimax-cn": NO_EFFORTS,
  qwen: QWEN,
  "qwen-cn": QWEN,
  "alibaba-coding": QWEN,
  "alibaba-tokens": QWEN,
  "volcengine-coding": OPEN_MODELS,
  xiaomi: MIMO,
  "xiaomi-tokens": MIMO,
  xai: NO_EFFORTS,
  "opencode-zen": OPEN_MODELS,
  "opencode-go": OPEN_MODELS,
  bedrock: OPEN_MODELS,
  vercel: {
    files: true,
    efforts: eachEffort((effort) => ({ reasoning: { effort: effort === "max" ? "xhigh" : effort } })),
  },
  groq: NO_EFFORTS,
  cerebras: NO_EFFORTS,
  mistral: { ...NO_EFFORTS, renamesMaxTokens: true, extensions: ["prompt_cache_key"] },
  together: { ...NO_EFFORTS, renamesMaxTokens: true },
  fireworks: OPEN_MODELS,
  deepinfra: OPEN_MODELS,
  nvidia: { ...NO_EFFORTS, renamesMaxTokens: true, extraMembers: { parallel_tool_calls: false } },
  huggingface: OPEN_MODELS,
  siliconflow: NO_EFFORTS,
  "siliconflow-cn": NO_EFFORTS,
  "ollama-cloud": OLLAMA,
  ollama: OLLAMA,
  lmstudio: OPEN_MODELS,
  vllm: { developerRole: false, efforts: { ...THREE_LEVELS, none: TEMPLATE_OFF }, extensions: ["top_k"] },
  llamacpp: { developerRole: false, efforts: { ...THREE_LEVELS, none: TEMPLATE_OFF }, extensions: ["top_k"] },
};

/** Every row that matches applies, in order. */
const MODELS: readonly { servers: readonly string[]; model: RegExp; quirks: Overrides }[] = [
  { servers: ["openai", "azure"], model: /^(gpt-[34]|chatgpt-4)/, quirks: { efforts: {} } },
  {
    servers: ["openai", "azure"],
    model: /^(gpt-[5-9]|o\d)/,
    quirks: { refused: ["stop"], refusedWhileReasoning: ["temperature", "top_p"] },
  },
  {
    servers: ["openai", "azure"],
    model: /^gpt-(5\.[2-9]|[6-9])/,
    quirks: {
      efforts: {
        ...THREE_LEVELS,
        none: { reasoning_effort: "none" },
        xhigh: { reasoning_effort: "xhigh" },
        max: { reasoning_effort: "xhigh" },
      },
      extensions: ["prompt_cache_key", "verbosity"],
    },
  },
  // Claude caches nothing unless it is asked to.
  {
    servers: ["openrouter"],
    model: /^~?anthropic\//,
    quirks: { extraMembers: { cache_control: { type: "ephemeral" } } },
  },
  {
    servers: ["ollama", "ollama-cloud", "groq", "cerebras", "together", "nvidia"],
    model: /(^|\/)gpt-oss/,
    quirks: { efforts: THREE_LEVELS },
  },
];

/** These take `reasoning_effort` for just the models and levels that the catalogue lists. */
const LISTED_EFFORTS: readonly string[] = [
  ...["zai", "zai-coding", "zhipu-coding", "kimi-coding", "qwen", "qwen-cn", "alibaba-tokens"],
  ...["opencode-zen", "opencode-go", "groq", "cerebras", "mistral", "fireworks"],
];

function listedEfforts(listed: readonly Effort[], own: ChatQuirks["efforts"]): ChatQuirks["efforts"] {
  return eachEffort((effort) => {
    const level = nearestEffort(effort, listed);
    if (level === "none") return own.none ?? { reasoning_effort: level };
    return level && { ...own[level], reasoning_effort: level };
  });
}

export function chatUpstreamFor({ preset, official, model }: QuirkQuery): UpstreamCodec {
  const server = preset ?? (official ? "openai" : undefined);
  let quirks = { ...UNKNOWN_SERVER, ...(server && SERVERS[server]) };
  for (const row of MODELS) {
    if (server && row.servers.includes(server) && row.model.test(model.id)) quirks = { ...quirks, ...row.quirks };
  }
  if (server && model.efforts && LISTED_EFFORTS.includes(server)) {
    quirks = { ...quirks, efforts: listedEfforts(model.efforts, quirks.efforts) };
  }
  // Where a server's models used to be blind, a mend gives them sight, so that only new threads change.
  const images = model.configuredImages ?? (quirks.images && model.images !== false);
  return createChatUpstream({ ...quirks, images, model: model.id, maxOutputTokens: model.maxOutputTokens });
}
