import { type Preset, type ProviderType, VENDOR_URLS } from "../config/presets.ts";
import type { ProviderConfig } from "../config/schema.ts";
import type { Protocol } from "../conversation/items.ts";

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
  readonly modelsPath: string;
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

const UNLISTED = { family: undefined, catalogue: undefined };

const BY_PRESET: Record<Preset, Partial<Vendor>> = {
  openrouter: { family: undefined, catalogue: "openrouter" },
  deepseek: { family: /^deepseek-/, catalogue: "deepseek" },
  kimi: { family: /^(kimi|moonshot)-/, catalogue: "moonshotai" },
  // Its model names are those of the user's deployments.
  azure: { keyHeader: "api-key", family: undefined, catalogue: "azure" },
  ollama: UNLISTED,
  vllm: UNLISTED,
  llamacpp: UNLISTED,
};

export function vendorOf(provider: ProviderConfig): Vendor {
  const vendor = BY_TYPE[provider.type];
  if (provider.preset) return { ...vendor, ...BY_PRESET[provider.preset] };
  if (provider.type === "chat" && isOfficial(provider)) return { ...BY_TYPE.openai, protocol: "chat" };
  return vendor;
}

export function isOfficial({ type, baseUrl }: ProviderConfig): boolean {
  return baseUrl === VENDOR_URLS[type];
}
