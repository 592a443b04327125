import { expect, test } from "vitest";
import { startGateway } from "../support/gateway.ts";
import { codexOn, stage } from "./matrix.ts";

async function run(arrange, { timeouts = {}, ...options }: any = {}) {
  const { sim, config, model } = await stage("custom", "anthropic", () => "All is well.");
  arrange(sim);
  const outcome = await codexOn(await startGateway({ ...config, timeouts }), { model, ...options }).run("Hello.");
  expect(sim.problems).toEqual([]);
  return { ...outcome, requests: sim.requests.length };
}

test.each([
  ["a cut stream", { type: "cut", afterItems: 1 }],
  ["an overloaded provider, inside a stream", { type: "overloaded", afterItems: 1 }],
  ["a rate limit", { type: "rate_limit", retryAfterSeconds: 1 }],
])("Codex gets past %s", async (_, fault) => {
  const outcome = await run((sim) => sim.fail(fault), { webSocket: true });
  expect(outcome.stdout, outcome.output).toContain("All is well.");
});

test.each([
  ["a full window", "overflow", /context window/],
  ["a refused request", "bad_request", /invalid_request_error/],
  ["an empty balance", "quota", /quota|usage limit/i],
])("Codex stops at once on %s, and says why", async (_, fault, reason) => {
  const outcome = await run((sim) => sim.fail(fault, 10));
  expect(outcome).toMatchObject({ code: 1, requests: 1, output: expect.stringMatching(reason) });
});

test("keep-alives hold Codex through a silence longer than its patience", async () => {
  const options = { timeouts: { holdMs: 100, keepAliveMs: 100 }, provider: { stream_idle_timeout_ms: 2000 } };
  const outcome = await run((sim) => sim.fail({ type: "silence", ms: 3000 }), options);
  expect(outcome).toMatchObject({ code: 0, requests: 1 });
});

test("while the reply is held, Codex's patience does not run", async () => {
  const outcome = await run((sim) => sim.fail({ type: "silence", ms: 3000 }), {
    provider: { stream_idle_timeout_ms: 2000 },
  });
  expect(outcome).toMatchObject({ code: 0, requests: 1 });
});

test.each([false, true])("Codex does not sit out a plan's limit of days (WebSocket: %s)", async (builtIn) => {
  const { sim, config, model } = await stage("custom", "chatgpt", () => "All is well.");
  sim.exhaust("test-key", 500_000);
  const codex = codexOn(await startGateway(config), { model, builtIn });
  for (const source of ["the provider", "the gateway's memory of that"]) {
    const outcome = await codex.run("Hello.", { timeoutMs: 30_000 });
    expect(outcome, source).toMatchObject({ code: 1, output: expect.stringMatching(/usage limit.*try again at/is) });
  }
});
