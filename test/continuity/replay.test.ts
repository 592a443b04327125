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
