import { expect, test } from "vitest";
import type { ConfigInput } from "../../src/config/schema.ts";
import { createKey } from "../../src/server/access/keys.ts";
import { type Agent, clientProtocols } from "../support/agents.ts";
import { served, targetOf, useWorld } from "./world.ts";

const world = useWorld();
const [A, B, C] = ["a/gpt-5.5", "b/claude-opus-5-5", "c/small"];
const CALL = { calls: [{ name: "ls", args: { path: "." } }] };

async function trio(smart: Partial<NonNullable<ConfigInput["combos"]>[string]> = { return: true }) {
  const [a, b, c] = [await world.simulate("openai"), await world.simulate("anthropic"), await world.simulate("chat")];
  const providers = { a: served(a, { apiKey: "key-a" }), b: served(b, { apiKey: "key-b" }), c: served(c) };
  const config = { providers, combos: { smart: { targets: [A, B], ...smart } } };
  await world.configure(config);
  return { a, b, c, config, limitA: () => a.fail({ type: "rate_limit", retryAfterSeconds: 8 }) };
}

const movesOf = async ({ thread }: Agent) =>
  (await world.json(`/api/threads/${thread}`)).moves.map(({ from, to, reason }) => `${from} > ${to}: ${reason}`);
const move = ({ thread }: Agent, model: string, headers = {}) =>
  world.gateway.api(`/api/threads/${thread}/move`, { body: { model }, headers });

test.each(clientProtocols)("a %s thread goes back at the next prompt, and never in mid-run", async (protocol) => {
  const { b, limitA } = await trio();
  const agent = world.agent("smart", {}, protocol);
  await agent.run("One.");
  limitA();
  b.reply(CALL, CALL);
  await agent.say("Two.").step();
  world.advance(9_000);
  await world.gateway.restart();
  await agent.run();
  await agent.run("Three.");

  expect(agent.replies.map(targetOf)).toEqual([A, B, B, B, A]);
  expect(await movesOf(agent)).toEqual([`${A} > ${B}: limit`, `${B} > ${A}: return`]);
});

test("it stays while the first choice is limited, and for good without `return`", async () => {
  const { config, limitA } = await trio();
  const agent = world.agent("smart");
  limitA();
  await agent.run("One.");
  await agent.run("Two.");
  world.advance(9_000);
  await world.configure({ ...config, combos: { smart: { targets: [A, B] } } });
  await agent.run("Three.");
  expect(agent.replies.map(targetOf)).toEqual([B, B, B]);
  expect(await movesOf(agent)).toEqual([`${A} > ${B}: limit`]);
});

test("it goes back after a compaction, which itself is made where the history is cached", async () => {
  const { a, b, limitA } = await trio();
  const agent = world.agent("smart", { headers: { "x-codex-turn-metadata": '{"turn_id":"one-long-run"}' } });
  limitA();
  b.reply(CALL, CALL);
  await agent.say("Go.").step();
  await agent.step();
  world.advance(9_000);
  const asked = a.requests.length;
  await agent.compact();
  expect(a.requests).toHaveLength(asked);
  expect(targetOf(await agent.step())).toBe(A);
});

test("in a round-robin, a thread's first choice is the member that it drew", async () => {
  const { b } = await trio({ return: true, strategy: "round-robin" });
  await world.ask("smart");
  const agent = world.agent("smart");
  await agent.run("One.");
  await agent.run("Two.");
  b.fail("overloaded");
  await agent.run("Three.");
  world.advance(31_000);
  await agent.run("Four.");
  expect(agent.replies.map(targetOf)).toEqual([B, B, A, B]);
  expect(await movesOf(agent)).toEqual([`${B} > ${A}: failure`, `${A} > ${B}: return`]);
});

test("a thread that is moved within its combo stays there, and still fails over and returns", async () => {
  const { b } = await trio();
  const agent = world.agent("smart");
  await agent.run("One.");
  expect((await world.gateway.cli("threads", "move", agent.thread!, B)).stdout).toContain(`goes to ${B}`);
  await agent.run("Two.");
  await agent.run("Three.");
  b.fail({ type: "rate_limit", retryAfterSeconds: 8 });
  await agent.run("Four.");
  world.advance(9_000);
  await agent.run("Five.");
  await move(agent, "smart");
  await agent.run("Six.");

  expect(agent.replies.map(targetOf)).toEqual([A, B, B, A, B, A]);
  expect((await movesOf(agent)).map((line) => line.split(": ")[1])).toEqual(["hand", "limit", "return", "hand"]);
});

test("a thread that is moved elsewhere never falls back, until the move is undone or its user picks a model", async () => {
  const { a, c, config } = await trio();
  const agent = world.agent("smart");
  await agent.run("One.");
  await move(agent, C);
  c.fail({ type: "rate_limit", retryAfterSeconds: 8 });
  expect((await agent.run("Two.")).status).toBe(429);
  await world.configure({ ...config, providers: { a: config.providers.a, b: config.providers.b } });
  expect((await agent.resend()).error?.message).toContain(`throughline threads move ${agent.thread} --undo`);
  expect(JSON.stringify(a.requests.map(({ body }) => body))).not.toContain("Two.");

  expect(targetOf(await agent.resend({ model: B }))).toBe(B);
  await world.gateway.cli("threads", "move", agent.thread!, "--undo");
  expect(targetOf(await agent.run("Three."))).toBe(A);
});

test("a move names an unknown model, and takes no thread past its key", async () => {
  const { c } = await trio();
  const { id, secret } = await createKey(world.gateway.services.store, { tenant: "default", models: ["smart"] }, 0);
  const agent = world.agent("smart", { apiKey: secret });
  await agent.run("One.");

  expect((await (await move(agent, "smrt")).json()).error.message).toContain('Did you mean "smart"');
  expect((await move(agent, C, { authorization: `Bearer ${secret}` })).status).toBe(403);
  await move(agent, C);
  expect((await agent.run("Two.")).error?.message).toContain("This key may not use");
  expect(c.requests).toEqual([]);
  await world.gateway.services.store.eraseKey(id);
});

test("Claude Code's hook is told of each move once, a sub-agent's too", async () => {
  const { limitA } = await trio();
  const agent = world.agent("smart", {}, "messages");
  await agent.run("One.");
  limitA();
  await agent.fork({ headers: { "x-claude-code-agent-id": "helper" } }).run("Help.");
  await agent.run("Two.");

  const hook = async () => (await world.gateway.post("/notices", { session_id: agent.thread })).json();
  expect((await hook()).systemMessage.split("\n")).toEqual([
    expect.stringMatching(/^Throughline: At \d\d:\d\d a sub-agent went to b\/.*: a\/gpt-5.5 was at its limit\.$/),
    expect.stringContaining("the conversation went to b/"),
  ]);
  expect(await hook()).toEqual({});
  expect((await world.gateway.post("/notices", "[]")).status).toBe(400);
});
