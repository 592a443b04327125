import { expect, test } from "vitest";
import type { ConfigInput } from "../../src/config/schema.ts";
import { clientProtocols } from "../support/agents.ts";
import { served, targetOf, useWorld } from "./world.ts";

const world = useWorld();
const [A, B] = ["a/gpt-5.5", "b/claude-opus-5-5"];

async function pair(config: ConfigInput = {}, windows: number[] = []) {
  const [a, b] = [await world.simulate("openai"), await world.simulate("anthropic")];
  await world.configure({
    providers: {
      a: served(a, { apiKey: "key-a", models: { "gpt-5.5": { contextWindow: windows[0] } } }),
      b: served(b, { apiKey: "key-b", models: { "claude-opus-5-5": { contextWindow: windows[1] } } }),
    },
    combos: { smart: { targets: [A, B] } },
    ...config,
  });
  return { a, b };
}

test.each(clientProtocols)("a %s client sees one clean answer when the error comes inside a 200", async (protocol) => {
  const { a } = await pair();
  a.fail({ type: "quota", afterItems: 0 });
  const reply = await world.ask("smart", {}, protocol);
  expect(reply).toMatchObject({ ok: true, terminals: 1 });
  expect(targetOf(reply)).toBe(B);
  const isStart = ({ type, choices }: any) =>
    /^(response.created|message_start)$/.test(type) || choices?.[0]?.delta.role;
  expect(reply.events.filter(isStart)).toEqual([reply.events[0]]);
});

test("a thread stays where it failed over to, while new threads return to the first target", async () => {
  const { a } = await pair();
  const agent = world.agent("smart");
  a.fail("overloaded");
  const targets = [targetOf(await agent.run("One.")), targetOf(await world.ask("smart"))];
  world.advance(31_000);
  await world.gateway.restart();
  targets.push(targetOf(await agent.run("Two.")), targetOf(await world.ask("smart")));
  expect(targets).toEqual([B, B, B, A]);
});

test("one thread's failure does not move the others", async () => {
  const { a } = await pair();
  const settled = world.agent("smart");
  await settled.run("One.");
  a.fail("server_error");
  expect(targetOf(await world.ask("smart"))).toBe(B);
  expect(targetOf(await settled.run("Two."))).toBe(A);
});

test("after A, B and A again, A has its own reasoning back and none of B's", async () => {
  const { a, b } = await pair();
  const agent = world.agent("smart");
  await agent.run("One.");
  a.fail("overloaded");
  await agent.run("Two.");
  b.fail("overloaded");
  expect(targetOf(await agent.run("Three."))).toBe(A);
  const sent = String(a.requests.at(-1)!.raw);
  expect(sent).toContain(a.issued.find(({ kind }) => kind === "reasoning")!.value);
  expect(b.issued.length).toBeGreaterThan(0);
  for (const { value } of b.issued) expect(sent).not.toContain(value);
});

test("round-robin shares out new threads by weight, and keeps each where it began", async () => {
  await pair({ combos: { mixed: { strategy: "round-robin", targets: [{ model: A, weight: 2 }, B] } } });
  const targets = [];
  for (let thread = 0; thread < 6; thread++) {
    const agent = world.agent("mixed");
    targets.push(targetOf(await agent.run("One.")));
    expect(targetOf(await agent.run("Two."))).toBe(targets.at(-1));
  }
  expect(targets).toEqual([A, B, A, A, B, A]);
});

test("a window that cannot hold the request is skipped, and if none can, the largest is asked", async () => {
  const { a } = await pair({}, [2_000, 8_000]);
  expect(targetOf(await world.ask("smart"))).toBe(A);
  expect(targetOf(await world.agent("smart").run("word ".repeat(3_000)))).toBe(B);
  expect(targetOf(await world.agent("smart").run("word ".repeat(20_000)))).toBe(B);
  expect(a.requests).toHaveLength(1);
});

test("an overflow fails over only to a larger window", async () => {
  const smaller = await pair({}, [900_000, 100_000]);
  smaller.a.fail("overflow");
  expect((await world.ask("smart")).status).toBe(400);
  expect(smaller.b.requests).toEqual([]);

  const larger = await pair({}, [100_000, 900_000]);
  larger.a.fail("overflow");
  expect(targetOf(await world.ask("smart"))).toBe(B);
});

test("with one target down and the other at its limit, the client is told to retry and not to wait", async () => {
  const { a, b } = await pair();
  a.fail("server_error");
  b.exhaust("key-b");
  expect((await world.ask("smart")).status).toBeGreaterThanOrEqual(500);
  expect(targetOf(await world.ask("smart"))).toBe(A);
});

test("aliases, the default, and routes for sub-agents and side requests", async () => {
  await pair({
    aliases: { fast: "b/claude-haiku-4-5" },
    routes: { default: "smart", subagent: "fast", side: "a/gpt-5.4-mini" },
  });
  const claude = async (headers: Record<string, string>) => targetOf(await world.ask(B, { headers }, "messages"));
  expect(targetOf(await world.ask("fast"))).toBe("b/claude-haiku-4-5");
  expect(targetOf(await world.ask("nobody-owns-this"))).toBe(A);
  expect(await claude({ "x-claude-code-agent-id": "helper" })).toBe("b/claude-haiku-4-5");
  expect(await claude({ "x-claude-code-request-class": "auxiliary" })).toBe("a/gpt-5.4-mini");
  expect(await claude({ "x-claude-code-request-class": "compaction" })).toBe(B);
});
