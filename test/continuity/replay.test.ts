import { describe, expect, test } from "vitest";
import { lastRequest, lastState, MODELS, pairs, upstreams, useWorld } from "../support/world.ts";

const world = useWorld();
const ls = { calls: [{ name: "ls" }] };

describe.each(pairs)("%s to %s", (client, upstream) => {
  test.each([true, false])("state is replayed after a restart (streamed: %s)", async (stream) => {
    const sim = world.sims[upstream];
    const before = sim.issued.length;
    sim.reply({ text: "Looking.", calls: [{ name: "ls" }, { name: "read" }] }, "Two files.", "You're welcome.");
    const agent = world.agent(client, upstream, { stream, dropsReasoning: true, thread: undefined });
    const first = await agent.say(`List ${client} ${upstream} ${stream}.`).step();
    await world.gateway.restart();
    await agent.run();
    const last = await agent.run("Thanks.");

    expect(agent.replies.map((reply) => reply.error)).toEqual([undefined, undefined, undefined]);
    expect(last.thread).toBe(first.thread);
    expect(lastState(sim)).toEqual(sim.issued.slice(before, before + 2).map(({ value }) => value));
    expect(lastRequest(sim).raw).not.toContain("throughline_");
  });
});

describe.each(["responses", "messages", "chat"] as const)("a %s client", (client) => {
  test("gives each provider its own state back, and nobody else's, on a round trip", async () => {
    const agent = world.agent(client, "responses");
    const own = new Map();
    for (const upstream of [...upstreams, ...upstreams]) {
      const sim = world.sims[upstream];
      const before = sim.issued.length;
      sim.reply(ls, `Done by ${upstream} after ${agent.history.length}.`);
      agent.model = MODELS[upstream];
      expect((await agent.run("Go on.")).error).toBeUndefined();
      const issued = [...(own.get(upstream) ?? []), ...sim.issued.slice(before).map(({ value }) => value)];
      own.set(upstream, issued);
      const real = lastState(sim).filter((state) => state.trim() !== "" && !state.startsWith("skip_"));
      expect(real).toEqual(issued.slice(0, -1));
    }
  });
});

test("OpenAI reasoning that a cut reply left behind goes back, without its id from then on", async () => {
  const sim = world.sims.responses;
  const agent = world.agent("responses", "responses");
  sim.reply({ text: "Unsaid.", fault: { type: "cut", afterItems: 1 } });
  await agent.run("Go.");
  const { encrypted_content } = agent.history.at(-1);
  for (const prompt of [undefined, "More."]) {
    await agent.run(prompt);
    const sent = JSON.parse(lastRequest(sim).raw).input.find((item) => item.type === "reasoning");
    expect([sent.encrypted_content, sent.id]).toEqual([encrypted_content, undefined]);
  }
});

test("requests that name no thread share a cache key if they open alike", async () => {
  const keyOf = async (prompt) => {
    await world.agent("chat", "responses", { thread: undefined }).run(prompt);
    return JSON.parse(lastRequest(world.sims.responses).raw).prompt_cache_key;
  };
  const first = await keyOf("The same.");
  expect(await keyOf("The same.")).toBe(first);
  expect(await keyOf("Another.")).not.toBe(first);
});
