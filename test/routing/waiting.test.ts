import { expect, test } from "vitest";
import type { ConfigInput } from "../../src/config/schema.ts";
import type { AgentReply, ClientProtocol } from "../support/agents.ts";
import { served, targetOf, useWorld } from "./world.ts";

const world = useWorld();
const [A, B] = ["a/gpt-5.5", "b/claude-opus-5-5"];
const HOUR_MS = 3_600_000;

/** A plan whose quota is used up for `hours[0]`, and a key that is rate-limited for `hours[1]`. */
async function bothLimited(hours = [2, 3], config: ConfigInput = {}) {
  const [a, b] = [await world.simulate("chatgpt"), await world.simulate("anthropic")];
  const providers = { a: served(a), b: served(b, { apiKey: "key-b" }) };
  await world.configure({ providers, combos: { smart: { targets: [A, B] } }, ...config });
  await world.gateway.api("/api/accounts", { body: { provider: "a", tokens: a.login("ann") } });
  a.exhaust("ann", hours[0]! * 3600);
  b.fail({ type: "rate_limit", retryAfterSeconds: hours[1]! * 3600 }, 1000);
  return { a, b, providers };
}

const launched = (path: string, protocol: ClientProtocol = "responses", model = "smart") =>
  world.agent(model, { baseUrl: world.gateway.url + path }, protocol);
const secondsOf = (reply: AgentReply) => Number(reply.headers["retry-after"]);
const isFinal = (reply: AgentReply) => reply.status === 429 && reply.headers["x-should-retry"] === "false";

test("without the option, a long limit stops Claude Code as before", async () => {
  await bothLimited();
  const reply = await launched("", "messages").run("Go.");
  expect(isFinal(reply)).toBe(true);
  expect(reply.headers).not.toHaveProperty("anthropic-ratelimit-unified-reset");
});

test("each agent is told in its own way to wait for the target that reopens first", async () => {
  await bothLimited([2, 3], { limits: { waitMs: 8 * HOUR_MS } });
  const [codex, claude] = [await launched("").run("Go."), await launched("", "messages").run("Go.")];

  expect(codex).toMatchObject({ status: 429, error: { code: "rate_limit_exceeded" } });
  expect(secondsOf(codex)).toBeCloseTo(7200, -2);
  expect(Number(claude.headers["anthropic-ratelimit-unified-reset"]) - world.now() / 1000).toBeCloseTo(7200, -2);
  expect(secondsOf(claude)).toBe(60);
  expect([codex, claude].map(({ headers }) => headers["x-should-retry"])).toEqual([undefined, undefined]);
});

test("a wait is shown with its cause, outlives a restart, and ends with the next answer", async () => {
  const { a } = await bothLimited();
  const agent = launched(`/wait/${8 * HOUR_MS}`);
  const told = await agent.run("Go.");
  await world.gateway.restart();
  world.advance(1.5 * HOUR_MS);

  const shown = async () => (await world.json("/api/status")).threads.find(({ id }) => id === agent.thread);
  const { state, waiting } = await shown();
  expect([state, waiting]).toMatchObject(["waiting", { target: A, reason: "quota_exhausted" }]);
  expect((waiting.until - waiting.since) / HOUR_MS).toBeCloseTo(2, 1);
  expect((await world.json("/api/threads?running=true")).threads.map(({ id }) => id)).toContain(agent.thread);
  expect((await world.gateway.cli("threads", "show", agent.thread!)).stdout).toMatch(
    /waiting until \d\d:\d\d: a\/gpt-5.5 has used up its quota/,
  );

  a.restore("ann");
  world.advance(secondsOf(told) * 1000 - 1.5 * HOUR_MS);
  expect(targetOf(await agent.resend())).toBe(A);
  expect(await shown()).toMatchObject({ state: "idle", waiting: null });
});

test("an agent with retries to spare looks in between, finds an account that was added, and never runs out", async () => {
  const { a } = await bothLimited([7.9, 9]);
  const agent = launched(`/wait/${8 * HOUR_MS}/retries/100`).say("Go.");
  const first = await agent.step();
  expect(secondsOf(first)).toBeLessThan(600);

  // The provider is asked again now and then, and must go on naming the same reset.
  const reset = world.now() + 7.9 * HOUR_MS;
  let reply = first;
  while (world.now() + secondsOf(reply) * 1000 < reset) {
    world.advance(secondsOf(reply) * 1000);
    a.exhaust("ann", Math.floor((reset - world.now()) / 1000));
    reply = await agent.resend();
    expect(isFinal(reply)).toBe(false);
  }
  expect(agent.replies.length).toBeLessThan(90);

  await world.gateway.api("/api/accounts", { body: { provider: "a", tokens: a.login("bob") } });
  expect(targetOf(await agent.resend())).toBe(A);
  await world.gateway.api("/api/accounts/a/bob", { method: "DELETE" });
});

test("the time allowed counts from the start of the wait, so a limit that keeps coming back ends it", async () => {
  await bothLimited([2, 9]);
  const agent = launched(`/wait/${3 * HOUR_MS}`, "messages");
  expect(isFinal(await agent.run("Go."))).toBe(false);
  world.advance(2 * HOUR_MS + 5_000);
  const reply = await agent.resend();
  expect(isFinal(reply)).toBe(true);
  expect(reply.error?.message).toContain("later than the wait allows");
});

test("neither the user's own cap nor an empty balance is waited out, and beside a limit they set no time", async () => {
  const { providers } = await bothLimited([30, 30]);
  const balance = await world.simulate("openai");
  balance.exhaust("key-c");
  await world.configure({
    providers: {
      ...providers,
      capped: { ...providers.b, dailyCapUsd: 0 },
      empty: served(balance, { apiKey: "key-c" }),
    },
    combos: { spent: { targets: ["capped/claude-opus-5-5", "empty/gpt-5.5"] }, all: { targets: ["spent", A] } },
    limits: { waitMs: 48 * HOUR_MS },
  });
  // The second time, it is the balance's cooldown that answers.
  for (const model of ["capped/claude-opus-5-5", "spent", "spent"]) {
    expect(await launched("", "responses", model).run("Go.")).toSatisfy(isFinal);
  }
  expect(secondsOf(await launched("", "responses", "all").run("Go.")) / 3600).toBeCloseTo(30, 1);
});

test("a limit that comes once the stream is open still names its time, where Codex reads it", async () => {
  const { a } = await bothLimited([2, 3], { timeouts: { holdMs: 1 } });
  a.restore("ann");
  a.reply({ items: [{ wait: 50 }], fault: { type: "quota", afterItems: 0, retryAfterSeconds: 7200 } });
  const reply = await launched(`/wait/${8 * HOUR_MS}`).run("Go.");
  expect(reply).toMatchObject({ status: 200, error: { code: "rate_limit_exceeded" } });
  expect(Number(/try again in (\d+)s/.exec(reply.error!.message)![1])).toBeGreaterThan(7000);
});
