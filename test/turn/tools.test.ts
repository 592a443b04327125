import { expect, onTestFinished, test } from "vitest";
import { RawJson } from "../../src/conversation/text.ts";
import { GATEWAY_TOOLS } from "../../src/tools/index.ts";
import type { GatewayTool } from "../../src/tools/tool.ts";
import { lastHistory, lastRequest, useWorld } from "../support/world.ts";

const world = useWorld();

/** All that a new gateway tool takes, besides its line in the list. */
async function addClock(description: string) {
  const clock: GatewayTool = {
    definition: {
      kind: "function",
      name: "clock",
      description,
      schema: RawJson.of('{"type":"object","properties":{}}'),
    },
    isOffered: () => true,
    start: () => ({ run: async () => ({ text: "It is noon." }) }),
  };
  const tools = GATEWAY_TOOLS as GatewayTool[];
  tools.unshift(clock);
  const remove = () => tools.includes(clock) && tools.splice(tools.indexOf(clock), 1);
  onTestFinished(() => void remove());
  await world.gateway.restart();
  return remove;
}

test("another gateway tool gets hidden rounds, and a thread keeps the definition that it began with", async () => {
  const sim = world.sims.messages;
  const described = () => lastRequest(sim).view!.tools.find(({ name }) => name === "clock")?.description;
  const remove = await addClock("Tells the time.");
  const agent = world.agent("responses", "messages");
  sim.reply({ calls: [{ name: "clock" }] }, "Noon.");
  const reply = await agent.run("What time is it?");
  expect([reply.text, reply.calls, reply.raw.includes("clock")]).toEqual(["Noon.", [], false]);

  remove();
  await addClock("Tells the time, in a later release's words.");
  await agent.run("Thanks.");
  expect(lastHistory(sim).slice(1)).toEqual([
    "call: clock",
    "result: It is noon.",
    "assistant: Noon.",
    "user: Thanks.",
  ]);
  expect(described()).toBe("Tells the time.");
  await world.agent("responses", "messages").run("Hello.");
  expect(described()).toBe("Tells the time, in a later release's words.");
});

test("a model that calls a tool without end is stopped", async () => {
  await addClock("Tells the time.");
  world.sims.chat.reply(...Array(27).fill({ calls: [{ name: "clock" }] }));
  const { error } = await world.agent("chat", "chat").run("What time is it?");
  expect(error?.message).toContain("clock continuation failed");
});
