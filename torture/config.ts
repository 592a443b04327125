import type { SimulatorOptions } from "../src/simulator/index.ts";

export const ACCOUNTS = ["account-a", "account-b", "account-c"];

export const PROVIDERS = {
  openai: { type: "openai" },
  chatgpt: { type: "chatgpt" },
  claude: { type: "anthropic" },
  google: { type: "gemini" },
  deepseek: { type: "chat", flavour: "deepseek" },
  openrouter: { type: "chat", flavour: "openrouter" },
} satisfies Record<string, SimulatorOptions>;

export type ProviderName = keyof typeof PROVIDERS;

const GPT = "openai/gpt-5.5";
const OLDER_GPT = "openai/gpt-5.4";
const PLAN = "chatgpt/gpt-5.5";
const CLAUDE = "claude/claude-opus-5-6";
const GEMINI = "google/gemini-3-pro-preview";
const FLASH = "google/gemini-3-flash-preview";
const RESOLD = "openrouter/anthropic/claude-opus-5-6";
/** These neither see nor search, so both are lent to them. */
const BLIND = ["deepseek/deepseek-reasoner", "deepseek/deepseek-v4-pro"];
const EMBEDDER = "embedder/small";

const TARGETS = [GPT, OLDER_GPT, PLAN, CLAUDE, GEMINI, FLASH, ...BLIND, RESOLD];
const COMBOS = {
  failover: { strategy: "failover", targets: [CLAUDE, PLAN, GEMINI] },
  spread: { strategy: "round-robin", targets: TARGETS },
};
export const MODELS = [...TARGETS, ...Object.keys(COMBOS)];

export const OPEN_PROJECT = "shop";

/** The targets that each project's rule allows. Both cut into every combo, and `clinic` leaves no embedder. */
export const RULES: Readonly<Record<string, readonly string[]>> = {
  vault: [CLAUDE, OLDER_GPT, ...BLIND, EMBEDDER],
  clinic: [GEMINI, PLAN, ...BLIND],
};

/** Whether a project with these targets is left with none of those that the name stands for. */
export const isBarred = (model: string, allowed: readonly string[] | undefined): boolean =>
  allowed !== undefined && TARGETS.includes(model) && !allowed.includes(model);

/** Each process sends its name to the providers in this header, so that a call can be laid at a kill's door. */
export const NODE_HEADER = "x-torture-node";

const headers = { [NODE_HEADER]: "$NODE_NAME" };

/** What the first release understands too. */
export function plainConfig(baseUrls: Record<string, string>) {
  const providers = Object.entries(PROVIDERS).map(([name, { type }]) => {
    const own = type === "chatgpt" ? { native: true, tokenUrl: "$TOKEN_URL" } : { apiKeys: ACCOUNTS };
    return [name, { type, baseUrl: baseUrls[name], headers, preset: type === "chat" ? name : undefined, ...own }];
  });
  return {
    providers: Object.fromEntries(providers),
    combos: COMBOS,
    memory: { enabled: true },
    timeouts: { holdMs: 200 },
  };
}

export function fullConfig(baseUrls: Record<string, string>) {
  const plain = plainConfig(baseUrls);
  const blind = Object.fromEntries(BLIND.map((name) => [name.split("/")[1], { images: false }]));
  return {
    ...plain,
    providers: {
      ...plain.providers,
      deepseek: { ...plain.providers.deepseek, models: blind },
      embedder: { type: "chat", baseUrl: baseUrls.embedder, headers },
    },
    // No rule allows the jobs' first choice, nor their last.
    combos: { ...COMBOS, helper: { targets: [FLASH, OLDER_GPT, GEMINI, CLAUDE, GPT] } },
    routes: { search: "helper", vision: "helper", safety: "helper", notes: "helper", embeddings: EMBEDDER },
    projects: Object.fromEntries(Object.entries(RULES).map(([name, allow]) => [name, { allow }])),
    memory: { enabled: true, brief: true, notes: { idleMs: 1_000, dailyTokens: 1_000_000_000 } },
    limits: { waitMs: 10_000 },
  };
}
