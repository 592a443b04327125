import { startSimulator } from "../../src/simulator/index.ts";

/** A model for each type of provider. A provider is named after its type. */
export const MODELS = {
  openai: "openai/gpt-5.5",
  chatgpt: "chatgpt/gpt-5.5",
  anthropic: "anthropic/claude-opus-5-6",
  gemini: "gemini/gemini-3-pro-preview",
  chat: "chat/deepseek-reasoner",
};

export type Type = keyof typeof MODELS;
export const TYPES = Object.keys(MODELS) as Type[];

export async function startProvider(type: Type, options = {}) {
  const sim = await startSimulator({ type, flavour: "deepseek", ...options });
  const own = { chatgpt: { native: true, auth: "forward" }, chat: { preset: "deepseek", apiKey: "key" } }[type];
  return { sim, provider: { type, baseUrl: sim.baseUrl, ...(own ?? { apiKey: "key" }) } };
}

/** A simulator of each type, and the `providers` of a config for them. */
export async function startProviders() {
  const started = await Promise.all(TYPES.map((type) => startProvider(type)));
  const byType = (pick) => Object.fromEntries(TYPES.map((type, at) => [type, pick(started[at])]));
  return {
    sims: byType(({ sim }) => sim),
    providers: byType(({ provider }) => provider),
    close: () => Promise.all(started.map(({ sim }) => sim.close())),
  };
}

/** What the model read of the user, of itself and of tools, in order. */
export const heard = (sim) =>
  sim.requests
    .at(-1)
    .view.history.flatMap((entry) => [entry.text, ...entry.results.map(({ text }) => text)].filter(Boolean));
