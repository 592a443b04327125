import { expect, test } from "vitest";
import { resolveConfig } from "../../src/config/resolve.ts";
import { costOf, modelFacts } from "../../src/providers/catalogue.ts";

const { providers } = resolveConfig({
  providers: {
    claude: { type: "anthropic", models: { mine: { price: { input: 2, output: 10, cacheRead: 1 } } } },
    plan: { type: "chatgpt" },
    local: { preset: "ollama" },
  },
});
const usage = { uncached: 1000, cacheRead: 10_000, cacheWrite: 2000, output: 100 };
const cost = (provider: string, model: string, subscription = false) =>
  costOf(providers.get(provider)!, model, usage, { subscription, now: Date.UTC(2026, 0) });

test("each kind of token is priced apart", async () => {
  expect(await cost("claude", "claude-haiku-4-5")).toBeCloseTo((1000 + 10_000 * 0.1 + 2000 * 1.25 + 100 * 5) / 1e6, 9);
  expect(await cost("claude", "mine")).toBeCloseTo((1000 * 2 + 10_000 + 2000 * 2 + 100 * 10) / 1e6, 9);
});

test("an unknown model, a plan and a local server have no price, which is not zero", async () => {
  expect(await cost("claude", "unheard-of")).toBeUndefined();
  expect(await cost("claude", "claude-haiku-4-5", true)).toBeUndefined();
  expect(await cost("local", "gpt-5.5")).toBeUndefined();
});

test("a plan's window is its backend's, not the API's", async () => {
  expect((await modelFacts(providers.get("plan")!, "gpt-5.5")).contextWindow).toBe(272_000);
});
