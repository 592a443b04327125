export const PROVIDER_TYPES = ["openai", "chatgpt", "anthropic", "gemini", "chat"] as const;
export const PRESET_NAMES = ["openrouter", "deepseek", "kimi", "azure", "ollama", "vllm", "llamacpp"] as const;

export type ProviderType = (typeof PROVIDER_TYPES)[number];
export type Preset = (typeof PRESET_NAMES)[number];

export const VENDOR_URLS: Readonly<Record<ProviderType, string>> = {
  openai: "https://api.openai.com/v1",
  chatgpt: "https://chatgpt.com/backend-api/codex",
  anthropic: "https://api.anthropic.com",
  gemini: "https://generativelanguage.googleapis.com/v1beta",
  chat: "https://api.openai.com/v1",
};

export const PRESETS: Readonly<Record<Preset, { readonly type: ProviderType; readonly baseUrl?: string }>> = {
  openrouter: { type: "chat", baseUrl: "https://openrouter.ai/api/v1" },
  deepseek: { type: "chat", baseUrl: "https://api.deepseek.com" },
  kimi: { type: "chat", baseUrl: "https://api.moonshot.ai/v1" },
  // Each Azure resource has an address of its own.
  azure: { type: "openai" },
  ollama: { type: "chat", baseUrl: "http://127.0.0.1:11434/v1" },
  vllm: { type: "chat", baseUrl: "http://127.0.0.1:8000/v1" },
  llamacpp: { type: "chat", baseUrl: "http://127.0.0.1:8080/v1" },
};

/** The providers that a key in the environment is enough for. The first variable that is set wins. */
export const KEYED_PROVIDERS = [
  { name: "openai", variables: ["OPENAI_API_KEY"], settings: { type: "openai" } },
  { name: "anthropic", variables: ["ANTHROPIC_API_KEY"], settings: { type: "anthropic" } },
  { name: "google", variables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"], settings: { type: "gemini" } },
  { name: "openrouter", variables: ["OPENROUTER_API_KEY"], settings: { preset: "openrouter" } },
  { name: "deepseek", variables: ["DEEPSEEK_API_KEY"], settings: { preset: "deepseek" } },
  { name: "kimi", variables: ["MOONSHOT_API_KEY"], settings: { preset: "kimi" } },
] as const;

/** The `providers` of a config that has none: each client's own login goes to its own vendor, and keys are offered. */
export function detectProviders(env: NodeJS.ProcessEnv): Record<string, object> {
  const providers: Record<string, object> = {
    chatgpt: { type: "chatgpt" },
    claude: { type: "anthropic", auth: "forward" },
    openai: { type: "openai", auth: "forward" },
  };
  for (const { name, variables, settings } of KEYED_PROVIDERS) {
    const variable = variables.find((candidate) => env[candidate]?.trim());
    if (variable !== undefined) providers[name] = { ...settings, apiKey: `$${variable}` };
  }
  return providers;
}
