import { PRESETS, type Preset, type ProviderType, VENDOR_URLS } from "../config/presets.ts";
import type { ProviderConfig } from "../config/schema.ts";
import type { Protocol } from "../conversation/items.ts";
import { bedrockName } from "./clouds/bedrock.ts";
import { vertexName } from "./clouds/vertex.ts";

/** How providers differ outside the body. What differs inside it is in `quirks/`. */
export interface Vendor {
  readonly protocol: Protocol;
  /** The header that takes an API key bare. Without one, the key is a bearer token. */
  readonly keyHeader?: string;
  /** The bare model names that it owns. */
  readonly family?: RegExp;
  /** Its id in the catalogue of prices and windows. */
  readonly catalogue?: string;
  /** A ceiling on the catalogue's windows, which are those of the vendor's API. */
  readonly maxWindow?: number;
  /** It serves a plan's logins, not keys. */
  readonly subscription?: boolean;
  /** Its quota runs out for one model at a time. */
  readonly quotaPerModel?: boolean;
  /** Absent if it has no list of models. */
  readonly modelsPath?: string;
  /** Its own spelling of a name that users know from elsewhere. */
  readonly spell?: (model: string) => string;
  /** Sent where neither the client nor the codec set them. */
  readonly headers?: Readonly<Record<string, string>>;
  /** The header that names the thread, by which it finds its cache. */
  readonly threadHeader?: string;
}

const OPENAI_MODELS = /^(gpt-(?!oss)|o\d|codex-|chatgpt-)/;

const BY_TYPE: Record<ProviderType, Vendor> = {
  openai: { protocol: "responses", family: OPENAI_MODELS, catalogue: "openai", modelsPath: "/models" },
  chatgpt: {
    protocol: "responses",
    family: OPENAI_MODELS,
    catalogue: "openai",
    maxWindow: 272_000,
    subscription: true,
    // The backend lists the models that this version of Codex can use.
    modelsPath: "/models?client_version=0.177.3",
    headers: { originator: "throughline" },
    threadHeader: "session-id",
  },
  anthropic: {
    protocol: "messages",
    keyHeader: "x-api-key",
    family: /^claude-/,
    catalogue: "anthropic",
    modelsPath: "/v1/models?limit=1000",
    headers: { "anthropic-version": "2023-06-01" },
  },
  gemini: {
    protocol: "gemini",
    keyHeader: "x-goog-api-key",
    family: /^gemini-/,
    catalogue: "google",
    quotaPerModel: true,
    modelsPath: "/models?pageSize=1000",
  },
  chat: { protocol: "chat", modelsPath: "/models" },
};

/** Servers that copy Anthropic's protocol for Claude Code document the bearer token that it sends them. */
const BEARER = { keyHeader: undefined };
const GLM = { ...BEARER, family: /^glm-/i, catalogue: "zai", spell: (model: string) => model.replace(/\[1m\]$/, "") };
const MINIMAX = { family: /^minimax-/i, catalogue: "minimax" };
const QWEN = { ...BEARER, family: /^qwen[\d-]/, catalogue: "qwen" };
const MIMO = { family: /^mimo-/, catalogue: "xiaomi" };
const SILICONFLOW = { ...BEARER, catalogue: "siliconflow" };
const OPENCODE = { catalogue: "opencode", threadHeader: "x-opencode-session" };

/** A preset owns no bare names and has no catalogue unless its row says so, whichever protocol it speaks. */
const BY_PRESET: Partial<Record<Preset, Partial<Vendor>>> = {
  "zai-coding": GLM,
  "zhipu-coding": GLM,
  minimax: MINIMAX,
  "minimax-cn": MINIMAX,
  "kimi-coding": { family: /^(kimi-for-coding|k\d)/, catalogue: "kimi-coding" },
  "alibaba-coding": QWEN,
  "alibaba-tokens": QWEN,
  "volcengine-coding": { ...BEARER, family: /^(doubao|ark)-/, catalogue: "volcengine" },
  "xiaomi-tokens": MIMO,
  "opencode-go": OPENCODE,
  bedrock: {
    ...BEARER,
    family: /^((\w+\.)?anthropic\.)?claude-/,
    catalogue: "aws",
    modelsPath: undefined,
    spell: bedrockName,
  },
  vertex: {
    family: /^(claude|gemini)-/,
    catalogue: "vertex",
    keyHeader: "x-goog-api-key",
    modelsPath: undefined,
    spell: vertexName,
  },
  foundry: { family: /^claude-/, catalogue: "anthropic", modelsPath: undefined },
  // Its model names are those of the user's deployments.
  azure: { keyHeader: "api-key", catalogue: "azure" },
  anthropic: { family: /^claude-/, catalogue: "anthropic" },
  openrouter: { catalogue: "openrouter" },
  deepseek: { family: /^deepseek-/, catalogue: "deepseek" },
  kimi: { family: /^(kimi|moonshot)-/, catalogue: "moonshotai" },
  zai: GLM,
  qwen: QWEN,
  "qwen-cn": QWEN,
  xiaomi: MIMO,
  xai: { family: /^grok-/, catalogue: "x-ai" },
  "opencode-zen": OPENCODE,
  vercel: { ...BEARER, catalogue: "vercel" },
  groq: { catalogue: "groq" },
  cerebras: { catalogue: "cerebras" },
  mistral: { family: /^(mi|mini|magi|code|dev)stral-/, catalogue: "mistral" },
  together: { catalogue: "together" },
  fireworks: { catalogue: "fireworks" },
  deepinfra: { catalogue: "deepinfra" },
  nvidia: { catalogue: "nvidia" },
  huggingface: { catalogue: "huggingface" },
  siliconflow: SILICONFLOW,
  "siliconflow-cn": SILICONFLOW,
};

export function vendorOf(provider: ProviderConfig): Vendor {
  const vendor = BY_TYPE[provider.type];
  if (provider.preset) return { ...vendor, family: undefined, catalogue: undefined, ...BY_PRESET[provider.preset] };
  if (provider.type === "chat" && isOfficial(provider)) return { ...BY_TYPE.openai, protocol: "chat" };
  return vendor;
}

/** Whether a monthly fee pays for it, and not a price per token. MiniMax has both at one address. */
export function isPrepaid(provider: ProviderConfig): boolean {
  const { preset } = provider;
  const isCodingPlan = preset !== undefined && PRESETS[preset].kind === "plan" && BY_PRESET[preset] !== MINIMAX;
  return isCodingPlan || (vendorOf(provider).subscription ?? false);
}

/**
 * Whether Anthropic documents that thinking which is signed here is valid at each of the others:
 * https://platform.claude.com/docs/en/build-with-claude/thinking. It does not for Foundry.
 */
export function signsAsAnthropic(provider: ProviderConfig): boolean {
  const { type, preset } = provider;
  if (type !== "anthropic") return false;
  return isOfficial(provider) || preset === "anthropic" || preset === "bedrock" || preset === "vertex";
}

export function isOfficial({ type, baseUrl }: ProviderConfig): boolean {
  return baseUrl === VENDOR_URLS[type];
}
