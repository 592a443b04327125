import { startSimulator } from "../../src/simulator/index.ts";
import { startGateway } from "../support/gateway.ts";

export const MODELS = {
  anthropic: "claude-opus-5-6",
  openai: "gpt-5.5",
  chatgpt: "gpt-5.5",
  gemini: "gemini-3-pro-preview",
  chat: "deepseek-reasoner",
};

export type ProviderType = keyof typeof MODELS;
export const providerTypes = Object.keys(MODELS) as ProviderType[];

/** A gateway in front of one simulator. The provider is called `p`, and answers to any model's name. */
export async function startProvider(type: ProviderType, { model = MODELS[type], provider = {}, config = {} } = {}) {
  const sim = await startSimulator({ type, flavour: type === "chat" ? "deepseek" : undefined });
  const credential =
    type === "chatgpt" ? { native: true, apiKey: sim.login("account-a").access_token } : { apiKey: "key-a" };
  const p = {
    type,
    baseUrl: sim.baseUrl,
    models: [model],
    ...credential,
    ...(type === "chat" && { preset: "deepseek" }),
    ...provider,
  };
  const gateway = await startGateway({ providers: { p }, routes: { default: `p/${model}` }, ...config } as any);
  return { sim, gateway, model: `p/${model}`, close: () => gateway.close().then(() => sim.close()) };
}
