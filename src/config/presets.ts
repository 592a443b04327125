export const PROVIDER_TYPES = ["openai", "chatgpt", "anthropic", "gemini", "chat"] as const;

export type ProviderType = (typeof PROVIDER_TYPES)[number];
export type BaseUrls = Readonly<Partial<Record<ProviderType, string>>>;

export const VENDOR_URLS: Readonly<Record<ProviderType, string>> = {
  openai: "https://api.openai.com/v1",
  chatgpt: "https://chatgpt.com/backend-api/codex",
  anthropic: "https://api.anthropic.com",
  gemini: "https://generativelanguage.googleapis.com/v1beta",
  chat: "https://api.openai.com/v1",
};

/** A known server. Its headers are in `providers/vendors.ts`, and what it takes in a body is in `providers/quirks/`. */
export interface PresetRow {
  readonly title: string;
  readonly kind: "plan" | "api" | "cloud" | "local";
  /** Spoken to every client whose own protocol the server lacks. */
  readonly type: ProviderType;
  /** Absent where it depends on the user's resource or region. */
  readonly baseUrl?: string;
  /** Its other protocols. */
  readonly also?: BaseUrls;
  /** Present if each model speaks only one protocol: that of its first match here, or else `type`. */
  readonly modelTypes?: readonly (readonly [RegExp, ProviderType])[];
  /** What a Responses client gets, where that endpoint refuses Codex's namespaced and custom tools. */
  readonly forCodex?: ProviderType;
  /** The variable in which the vendor's own tools look for a key. */
  readonly keyVariable?: string;
  /** Whether a config may leave the key out. */
  readonly keyOptional?: boolean;
  /** The settings that only the user can give. */
  readonly needs?: readonly ("baseUrl" | "region" | "project")[];
  /** What a user must know of the vendor's terms. */
  readonly terms?: string;
}

const FOR_CODING_TOOLS = "The plan is for coding tools only: route no other work to it.";

const chatApi = (title: string, baseUrl: string, keyVariable: string): PresetRow => ({
  title,
  kind: "api",
  type: "chat",
  baseUrl,
  keyVariable,
});
const chatPlan = (title: string, baseUrl: string, keyVariable: string): PresetRow => ({
  ...chatApi(title, baseUrl, keyVariable),
  kind: "plan",
  terms: FOR_CODING_TOOLS,
});
const local = (title: string, baseUrl: string): PresetRow => ({ title, kind: "local", type: "chat", baseUrl });

/**
 * In the order in which they are offered. Once released, a row never changes the protocol or the URL that a client and a
 * model get: both are part of an issuer, so a change would strip the reasoning of every thread under way.
 */
const ROWS = {
  "zai-coding": {
    ...chatPlan("Z.ai GLM coding plan", "https://api.z.ai/api/coding/paas/v4", "ZHIPU_API_KEY"),
    also: { anthropic: "https://api.z.ai/api/anthropic", openai: "https://api.z.ai/api/v1" },
  },
  "zhipu-coding": {
    ...chatPlan("Zhipu GLM coding plan, China", "https://open.bigmodel.cn/api/coding/paas/v4", "ZHIPU_API_KEY"),
    also: { anthropic: "https://open.bigmodel.cn/api/anthropic" },
  },
  minimax: {
    title: "MiniMax, plan or key",
    kind: "plan",
    type: "anthropic",
    baseUrl: "https://api.minimax.io/anthropic",
    also: { chat: "https://api.minimax.io/v1" },
    keyVariable: "MINIMAX_API_KEY",
  },
  "minimax-cn": {
    title: "MiniMax, plan or key, China",
    kind: "plan",
    type: "anthropic",
    baseUrl: "https://api.minimaxi.com/anthropic",
    also: { chat: "https://api.minimaxi.com/v1" },
    keyVariable: "MINIMAX_API_KEY",
  },
  "kimi-coding": {
    ...chatPlan("Kimi coding plan (Moonshot)", "https://api.kimi.com/coding/v1", "KIMI_API_KEY"),
    also: { anthropic: "https://api.kimi.com/coding" },
    terms:
      "The plan answers 403 to agents that it does not list. Claude Code and Chat clients go under their own names, " +
      "and all others as Throughline, which forges no user agent.",
  },
  "alibaba-coding": chatPlan(
    "Alibaba Qwen coding plan",
    "https://coding-intl.dashscope.aliyuncs.com/v1",
    "ALIBABA_CODING_PLAN_API_KEY",
  ),
  "alibaba-tokens": {
    ...chatPlan(
      "Alibaba Qwen token plan",
      "https://token-plan.maas.qwencloudapi.com/compatible-mode/v1",
      "ALIBABA_TOKEN_PLAN_API_KEY",
    ),
    also: { anthropic: "https://token-plan.maas.qwencloudapi.com/apps/anthropic" },
  },
  "volcengine-coding": {
    ...chatPlan("Volcengine Ark coding plan", "https://ark.cn-beijing.volces.com/api/coding/v3", "ARK_API_KEY"),
    also: {
      anthropic: "https://ark.cn-beijing.volces.com/api/coding",
      openai: "https://ark.cn-beijing.volces.com/api/coding/v3",
    },
    terms: "The plan is for coding agents only, on pain of a ban: route no other work to it.",
  },
  // Its Responses endpoint refuses custom tools, and so Codex.
  "xiaomi-tokens": {
    ...chatPlan("Xiaomi MiMo token plan", "https://token-plan-cn.xiaomimimo.com/v1", "XIAOMI_API_KEY"),
    also: { anthropic: "https://token-plan-cn.xiaomimimo.com/anthropic" },
  },
  "opencode-go": {
    ...chatPlan("opencode Go", "https://opencode.ai/zen/go/v1", "OPENCODE_API_KEY"),
    also: { anthropic: "https://opencode.ai/zen/go", openai: "https://opencode.ai/zen/go/v1" },
    modelTypes: [
      [/^(gpt-(?!oss)|grok-|muse-|subq-)/, "openai"],
      [/^(claude-|qwen|minimax-m\d(\.[5-9])?$)/, "anthropic"],
    ],
    terms: undefined,
  },

  bedrock: {
    title: "Amazon Bedrock (AWS): Claude and others",
    kind: "cloud",
    type: "anthropic",
    modelTypes: [
      [/claude|^arn:/, "anthropic"],
      [/^openai\.gpt-\d/, "openai"],
      [/./, "chat"],
    ],
    keyVariable: "AWS_BEARER_TOKEN_BEDROCK",
    keyOptional: true,
    needs: ["region"],
  },
  vertex: {
    title: "Google Cloud Vertex AI: Claude and Gemini",
    kind: "cloud",
    type: "gemini",
    modelTypes: [[/^claude/, "anthropic"]],
    keyOptional: true,
    needs: ["project"],
  },
  foundry: {
    title: "Microsoft Foundry (Azure): Claude",
    kind: "cloud",
    type: "anthropic",
    keyVariable: "ANTHROPIC_FOUNDRY_API_KEY",
    keyOptional: true,
    needs: ["baseUrl"],
  },
  azure: {
    title: "Azure OpenAI",
    kind: "cloud",
    type: "openai",
    keyVariable: "AZURE_OPENAI_API_KEY",
    keyOptional: true,
    needs: ["baseUrl"],
  },

  // With a `baseUrl`, it tells the gateway that a proxy leads to Anthropic itself.
  anthropic: {
    title: "Anthropic Claude",
    kind: "api",
    type: "anthropic",
    baseUrl: VENDOR_URLS.anthropic,
    keyVariable: "ANTHROPIC_API_KEY",
  },
  openrouter: { ...chatApi("OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"), keyOptional: true },
  deepseek: { ...chatApi("DeepSeek", "https://api.deepseek.com", "DEEPSEEK_API_KEY"), keyOptional: true },
  kimi: { ...chatApi("Kimi (Moonshot)", "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"), keyOptional: true },
  zai: chatApi("Z.ai GLM", "https://api.z.ai/api/paas/v4", "ZHIPU_API_KEY"),
  qwen: chatApi(
    "Alibaba Qwen (DashScope)",
    "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    "DASHSCOPE_API_KEY",
  ),
  "qwen-cn": {
    ...chatApi(
      "Alibaba Qwen (DashScope), China",
      "https://dashscope.aliyuncs.com/compatible-mode/v1",
      "DASHSCOPE_API_KEY",
    ),
    also: { anthropic: "https://dashscope.aliyuncs.com/apps/anthropic" },
  },
  xiaomi: {
    ...chatApi("Xiaomi MiMo", "https://api.xiaomimimo.com/v1", "XIAOMI_API_KEY"),
    also: { anthropic: "https://api.xiaomimimo.com/anthropic" },
  },
  xai: {
    ...chatApi("xAI Grok", "https://api.x.ai/v1", "XAI_API_KEY"),
    type: "openai",
    also: { chat: "https://api.x.ai/v1" },
    forCodex: "chat",
  },
  "opencode-zen": {
    ...chatApi("opencode Zen", "https://opencode.ai/zen/v1", "OPENCODE_API_KEY"),
    also: {
      anthropic: "https://opencode.ai/zen",
      openai: "https://opencode.ai/zen/v1",
      gemini: "https://opencode.ai/zen/v1",
    },
    modelTypes: [
      [/^(gpt-(?!oss)|grok-|muse-|subq-)/, "openai"],
      [/^(claude-|qwen[\d.]+-(plus|flash))/, "anthropic"],
      [/^gemini-/, "gemini"],
    ],
  },
  vercel: {
    ...chatApi("Vercel AI Gateway", "https://ai-gateway.vercel.sh/v1", "AI_GATEWAY_API_KEY"),
    also: { anthropic: "https://ai-gateway.vercel.sh", openai: "https://ai-gateway.vercel.sh/v1" },
  },
  groq: chatApi("Groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
  cerebras: chatApi("Cerebras", "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
  mistral: chatApi("Mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
  together: chatApi("Together AI", "https://api.together.xyz/v1", "TOGETHER_API_KEY"),
  fireworks: {
    ...chatApi("Fireworks AI", "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    also: { anthropic: "https://api.fireworks.ai/inference" },
  },
  deepinfra: chatApi("DeepInfra", "https://api.deepinfra.com/v1/openai", "DEEPINFRA_API_KEY"),
  nvidia: chatApi("NVIDIA NIM", "https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY"),
  huggingface: chatApi("Hugging Face", "https://router.huggingface.co/v1", "HF_TOKEN"),
  siliconflow: {
    ...chatApi("SiliconFlow", "https://api.siliconflow.com/v1", "SILICONFLOW_API_KEY"),
    also: { anthropic: "https://api.siliconflow.com" },
  },
  "siliconflow-cn": {
    ...chatApi("SiliconFlow, China", "https://api.siliconflow.cn/v1", "SILICONFLOW_API_KEY"),
    also: { anthropic: "https://api.siliconflow.cn" },
  },
  // Its Responses endpoint hands a hosted search back as a function call.
  "ollama-cloud": chatApi("Ollama Cloud", "https://ollama.com/v1", "OLLAMA_API_KEY"),

  ollama: local("Ollama", "http://127.0.0.1:11434/v1"),
  lmstudio: local("LM Studio", "http://127.0.0.1:1234/v1"),
  llamacpp: local("llama.cpp", "http://127.0.0.1:8080/v1"),
  vllm: local("vLLM", "http://127.0.0.1:8000/v1"),
} satisfies Record<string, PresetRow>;

export type Preset = keyof typeof ROWS;
export const PRESETS: Readonly<Record<Preset, PresetRow>> = ROWS;
export const PRESET_NAMES = Object.keys(ROWS) as Preset[];

/** The presets whose name, title, kind or address holds every word. Case and punctuation do not count. */
export function searchPresets(words: string): Preset[] {
  return PRESET_NAMES.filter((name) => {
    const { title, kind, baseUrl } = PRESETS[name];
    return holdsWords(`${name} ${title} ${kind} ${baseUrl ?? ""}`, words);
  });
}

export function holdsWords(text: string, words: string): boolean {
  const plain = (typed: string) =>
    typed
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[^\p{L}\p{N}\s]/gu, "");
  return plain(words)
    .split(/\s+/)
    .every((word) => plain(text).includes(word));
}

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
