import { expect, test } from "vitest";
import { useStage, withoutTable } from "./stage.ts";

const stage = useStage();
const NOTE = { tools: [{ name: "note", schema: { type: "object", properties: { tags: { type: "array" } } } }] };

test("a new row of the table reaches new threads, and leaves a running one and its forks as they were", async () => {
  const restore = withoutTable();
  const { gateway, agent, newAgent, sent } = await stage({
    sim: { type: "chatgpt" },
    model: "gpt-6.2-sol",
    client: "messages",
    agent: { system: "Be brief." },
  });
  await agent.run("One.");
  const before = sent();
  expect(before.instructions).toBe("Be brief.");

  restore();
  await gateway.restart();
  for (const running of [agent, agent.fork({ thread: "fork" })]) {
    await running.run("Two.");
    expect(sent()).toMatchObject({ instructions: "Be brief.", tools: before.tools });
    expect(sent().input.slice(0, before.input.length)).toEqual(before.input);
  }
  const fresh = newAgent();
  for (const prompt of ["Three.", "Four."]) {
    await fresh.run(prompt);
    expect(sent().instructions).toBeUndefined();
    expect(sent().input[0]).toMatchObject({ role: "developer", content: [{ text: "Be brief." }] });
  }
});

test("a thread keeps its mends through a restart, a fork and the loss of their row", async () => {
  const { gateway, agent, sent, sim } = await stage({
    sim: { type: "openai" },
    model: "gpt-5.5",
    client: "messages",
    agent: NOTE,
  });
  await agent.run("One.");
  const { tools } = sent();
  withoutTable();
  await gateway.restart();
  for (const running of [agent, agent.fork({ thread: "kept" })]) {
    await running.run("Two.");
    expect(sent().tools).toEqual(tools);
  }
  expect(sim.refusals).toEqual([]);
});
