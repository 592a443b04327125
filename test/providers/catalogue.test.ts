import { expect, test } from "vitest";
import { resolveConfig } from "../../src/config/resolve.ts";
import { costOf, modelFacts } from "../../src/providers/catalogue.ts";

const { providers } = resolveConfig({
  providers: {
    claude: { type: "anthropic", models: { mine: { price: { input: 2, output: 10, cacheRead: 1 } } } },
    plan: { type: "chatgpt" },
    local: { preset: "ollama" },
    openai: { type: "openai" },
    router: { preset: "openrouter" },
    deepseek: { preset: "deepseek" },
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

const facts = (provider: string, model: string) => modelFacts(providers.get(provider)!, model);

test("the clients' default models have a window, a price and efforts", async () => {
  expect(await facts("openai", "gpt-6.3-astra")).toMatchObject({
    contextWindow: 1_050_000,
    images: true,
    efforts: ["low", "medium", "high", "xhigh", "max"],
  });
  expect((await facts("plan", "gpt-6.2-sol")).contextWindow).toBe(500_000);
  expect(await cost("openai", "gpt-6.2-sol")).toBeGreaterThan(0);
  expect((await facts("claude", "claude-opus-5-6")).contextWindow).toBe(1_000_000);
  expect(await cost("claude", "claude-opus-5-6")).toBeGreaterThan(0);
});

test("a long prompt is priced at its tier", async () => {
  const price = (uncached: number) =>
    costOf(
      providers.get("openai")!,
      "gpt-5.5",
      { uncached, cacheRead: 0, cacheWrite: 0, output: 0 },
      { subscription: false, now: 0 },
    );
  expect(await price(272_000)).toBeCloseTo(0.272 * 5);
  expect(await price(300_000)).toBeCloseTo(0.3 * 10);
});

test.each([
  ["router", "anthropic/claude-haiku-4.5"],
  ["claude", "us.anthropic.claude-haiku-4-5-20251001-v1:0"],
  ["claude", "claude-haiku-4-5@20251001"],
])("a model is known by a reseller's spelling: %s/%s", async (provider, model) => {
  const known = await facts(provider, model);
  expect(known).toMatchObject({ contextWindow: 200_000, maxOutputTokens: 64_000, images: true });
  expect(known.inheritedFrom).toBeUndefined();
});

test("a newer model inherits from its own line, and nothing that would cost the user content", async () => {
  expect((await facts("openai", "gpt-19.10-sol")).inheritedFrom).toMatch(/^gpt-[\d.]+-sol$/);
  expect(await cost("openai", "gpt-19.10-sol")).toBeGreaterThan(0);
  expect(await facts("deepseek", "deepseek-v4-pro")).toMatchObject({ images: false });
  expect(await facts("deepseek", "deepseek-v19-pro")).toMatchObject({
    contextWindow: expect.any(Number),
    images: undefined,
    maxOutputTokens: undefined,
  });
  for (const stranger of ["gpt-19-unheard", "gpt-1-sol"]) {
    expect((await facts("openai", stranger)).contextWindow).toBeUndefined();
  }
});

test.each([
  ["vertex", "gemini-3.8-flash"],
  ["bedrock", "us.anthropic.claude-sonnet-5-5"],
  ["azure", "gpt-6.2-sol"],
  ["vercel", "openai/gpt-6.3-astra"],
  ["qwen", "qwen4-max"],
  ["zai", "glm-5.4"],
  ["kimi", "kimi-k3"],
  ["minimax", "MiniMax-M4"],
  ["xai", "grok-4.7"],
  ["mistral", "mistral-large-latest"],
  ["huggingface", "openai/gpt-oss-120b"],
  ["siliconflow", "zai-org/GLM-5.3"],
])("%s's %s has a window and a price, and a stranger there has neither", async (preset, model) => {
  const provider = { ...providers.get("router")!, preset } as any;
  const price = (id: string) => costOf(provider, id, usage, { subscription: false, now: Date.UTC(2026, 11) });
  expect((await modelFacts(provider, model)).contextWindow).toBeGreaterThan(100_000);
  expect(await price(model)).toBeGreaterThan(0);
  expect([(await modelFacts(provider, "unheard-of")).contextWindow, await price("unheard-of")]).toEqual([
    undefined,
    undefined,
  ]);
});
