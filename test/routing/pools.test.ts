import { expect, test } from "vitest";
import { startGateway } from "../support/gateway.ts";
import { served, takeAccounts, useWorld } from "./world.ts";

const world = useWorld();
const MINUTE = 60_000;

async function keyPool(apiKeys = ["key-a", "key-b"]) {
  const sim = await world.simulate("openai");
  await world.configure({ providers: { keys: served(sim, { apiKeys }) } });
  return sim;
}

async function planPool(provider: string) {
  const sim = await world.simulate("chatgpt");
  await world.configure({ providers: { [provider]: served(sim) } });
  for (const account of ["ann", "bob"]) {
    await world.gateway.api("/api/accounts", { body: { provider, tokens: sim.login(account) } });
  }
  return sim;
}

test("a thread moves on at a limit, and stays on its new account when the first comes back", async () => {
  const sim = await keyPool();
  const agent = world.agent("keys/gpt-5.5");
  await agent.run("One.");
  sim.exhaust("key-a");
  expect((await agent.run("Two.")).ok).toBe(true);
  sim.restore("key-a");
  await world.gateway.api("/api/accounts/reset", { body: {} });
  await agent.run("Three.");
  await world.ask("keys/gpt-5.5");
  expect(takeAccounts(sim)).toEqual(["key-a", "key-a", "key-b", "key-b", "key-a"]);
});

test("a chain of responses stays on its account, and the next one gets its whole history", async () => {
  const sim = await planPool("chained");
  const ask = async (input, previous_response_id?) =>
    (await world.gateway.post("/v1/responses", { model: "chained/gpt-5.5", input, previous_response_id })).json();
  const second = await ask("Two.", (await ask("One.")).id);
  const [first, same] = takeAccounts(sim);
  expect(same).toBe(first);
  sim.exhaust(first!);
  expect((await ask("Three.", second.id)).status).toBe("completed");
  const { account, raw } = sim.requests.at(-1)!;
  expect(account).not.toBe(first);
  expect(raw).toMatch(/One\..*Two\..*Three\./);
  expect(raw).not.toMatch(/previous_response_id|"encrypted_content"/);
});

test("new threads go where most quota is left, and old ones stay", async () => {
  const sim = await planPool("spread");
  const first = world.agent("spread/gpt-5.5");
  for (const prompt of ["One.", "Two.", "Three."]) await first.run(prompt);
  await world.ask("spread/gpt-5.5");
  await world.ask("spread/gpt-5.5");
  await first.run("Four.");
  expect(takeAccounts(sim)).toEqual(["ann", "ann", "ann", "bob", "bob", "ann"]);
  const { accounts } = await world.json("/api/accounts");
  expect(accounts.map(({ quota }: any) => quota[0].usedPercent)).toEqual([4, 2]);
});

test("an empty pool answers 429 with the time to wait, also after a restart and on another node", async () => {
  const sim = await planPool("empty");
  sim.exhaust("ann", 500_000);
  sim.exhaust("bob", 7200);
  const replies = [await world.ask("empty/gpt-5.5")];
  await world.gateway.restart();
  replies.push(await world.ask("empty/gpt-5.5", {}, "messages"));
  const other = await startGateway(undefined, { home: world.gateway.home });
  replies.push(await world.ask("empty/gpt-5.5", { baseUrl: other.url }, "chat"));
  await other.close();

  expect(takeAccounts(sim)).toEqual(["ann", "bob"]);
  for (const reply of replies) {
    expect(reply.status).toBe(429);
    expect(Number(reply.headers["retry-after"])).toBeGreaterThan(7100);
    expect(Number(reply.headers["retry-after"])).toBeLessThan(7210);
  }
  const { accounts } = await world.json("/api/accounts");
  expect(accounts).toMatchObject(Array(2).fill({ state: "cooling", cooldowns: [{ reason: "quota_exhausted" }] }));
});

test("a cooldown is checked by one request at a time, ever less often, and ends when the limit has", async () => {
  const sim = await keyPool(["key-a"]);
  const burst = () => Promise.all([1, 2, 3].map(() => world.ask("keys/gpt-5.5")));
  sim.exhaust("key-a", 500_000);
  await world.ask("keys/gpt-5.5");
  takeAccounts(sim);

  const checks = [];
  for (const minutes of [0, 1.1, 1.2, 1.2]) {
    world.advance(minutes * MINUTE);
    await burst();
    checks.push(takeAccounts(sim).length);
  }
  expect(checks).toEqual([0, 1, 1, 0]);

  sim.restore("key-a");
  world.advance(2 * MINUTE);
  expect((await world.ask("keys/gpt-5.5")).ok).toBe(true);
  await expect.poll(async () => (await world.json("/api/accounts")).accounts[0].state).toBe("ready");
  expect((await burst()).map(({ ok }) => ok)).toEqual([true, true, true]);
});

test("a rate limit holds for as long as the provider says, and for that model only", async () => {
  const sim = await keyPool();
  sim.fail({ type: "rate_limit", retryAfterSeconds: 40 });
  await world.ask("keys/gpt-5.5");
  await world.ask("keys/gpt-5.5");
  await world.ask("keys/gpt-5.4");
  world.advance(41_000);
  await world.ask("keys/gpt-5.5");
  expect(takeAccounts(sim)).toEqual(["key-a", "key-b", "key-b", "key-a", "key-a"]);
});

test.each(["bad_request", "overflow"] as const)("a client's mistake (%s) benches no account", async (fault) => {
  const sim = await keyPool();
  sim.fail(fault);
  expect((await world.ask("keys/gpt-5.5")).status).toBe(400);
  await world.ask("keys/gpt-5.5");
  expect(takeAccounts(sim)).toEqual(["key-a", "key-a"]);
});

test("a provider's passing fault is retried on the same account, which keeps the thread's reasoning", async () => {
  const sim = await keyPool();
  sim.fail("server_error");
  expect((await world.ask("keys/gpt-5.5")).ok).toBe(true);
  expect(takeAccounts(sim)).toEqual(["key-a", "key-a"]);
});

test("a revoked key goes to the back of its pool", async () => {
  const sim = await keyPool();
  sim.fail("auth");
  expect((await world.ask("keys/gpt-5.5")).ok).toBe(true);
  await world.ask("keys/gpt-5.5");
  expect(takeAccounts(sim)).toEqual(["key-a", "key-b", "key-b"]);
});

test("the backend's routing token goes back only to the account that issued it, also after a restart", async () => {
  const sim = await planPool("routed");
  const agent = world.agent("routed/gpt-5.5");
  const state = (await agent.run("One.")).headers["x-codex-turn-state"]!;
  agent.headers = { "x-codex-turn-state": state };
  await world.gateway.restart();
  await agent.run("Two.");
  sim.exhaust("ann");
  await agent.run("Three.");
  const seen = sim.requests.map(({ account, headers }) => [account, headers["x-codex-turn-state"]]);
  expect(seen).toEqual([
    ["ann", undefined],
    ["ann", state],
    ["ann", state],
    ["bob", undefined],
  ]);
});

test("a provider past its daily cap is skipped until midnight UTC", async () => {
  const [dear, spare] = [await world.simulate("openai"), await world.simulate("gemini")];
  const models = { "gpt-5.5": { price: { input: 1_000_000, output: 0 } } };
  await world.configure({
    providers: { dear: served(dear, { apiKey: "key-a", dailyCapUsd: 5, models }), spare: served(spare) },
    combos: { both: { targets: ["dear/gpt-5.5", "spare/gemini-3-pro-preview"] } },
  });
  // From noon, so that the day cannot end in the middle of the test.
  world.advance(36 * 60 * MINUTE - (Date.now() % (24 * 60 * MINUTE)));
  const { usage } = await world.ask("both");
  const refused = await world.ask("dear/gpt-5.5");
  expect(refused).toMatchObject({ status: 429, error: { message: expect.stringContaining("daily cap of $5") } });
  expect(Number(refused.headers["retry-after"]) / 3600).toBeCloseTo(12, 1);
  expect((await world.ask("both")).ok).toBe(true);
  expect([dear.requests.length, spare.requests.length]).toEqual([1, 1]);
  expect((await world.json("/api/providers")).providers[0].spentTodayUsd).toBe(usage!.input);

  world.advance(13 * 60 * MINUTE);
  expect((await world.ask("dear/gpt-5.5")).ok).toBe(true);
});
