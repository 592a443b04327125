import { expect, test } from "vitest";
import { lastState, useWorld } from "../support/world.ts";

const world = useWorld();

test.each(["chat", "responses"] as const)(
  "a %s client's request for a summary, which has no tools, gets no thinking even if no tool was ever called",
  async (client) => {
    const agent = world.agent(client, "messages");
    await agent.run("Hello.");
    expect((await agent.compact("prompt")).ok).toBe(true);
    // The provider notices that the thinking is missing, and would have refused it.
    expect(world.takeProblems()).toEqual([expect.stringContaining("droppedReasoning")]);
    expect(lastState(world.sims.messages)).toEqual([]);
  },
);

test.each(["chat", "responses"] as const)(
  "a %s client's request for a summary is no ordinary turn because the provider's search is left on",
  async (client) => {
    const agent = world.agent(client, "messages");
    const before = world.sims.messages.requests.length;
    agent.webSearch = true;
    await agent.run("Hello.");
    expect((await agent.compact("prompt")).ok).toBe(true);
    expect(world.takeProblems()).toEqual([expect.stringContaining("droppedReasoning")]);
    expect(world.sims.messages.requests.slice(before).map(({ status }) => status)).toEqual([200, 200]);
  },
);
