import { expect, onTestFinished, test } from "vitest";
import { createAgent } from "../support/agents.ts";
import { type ProviderType, startProvider } from "./providers.ts";

async function start(type: ProviderType, options = {}, model?: string) {
  const { sim, gateway, close, model: name } = await startProvider(type, { model });
  onTestFinished(close);
  const agent = createAgent("messages", { baseUrl: gateway.url, model: name, session: "s1", ...options });
  return { sim, gateway, agent, bodies: () => sim.requests.map(({ body }): any => body) };
}

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB";

test.each([
  ["chatgpt", "input"],
  ["chat", "messages"],
  ["gemini", "contents"],
] as const)("a changing billing line and a note on every turn leave %s's prefix as it was", async (type, key) => {
  const { sim, agent, bodies } = await start(type);
  sim.script = () => ({ calls: [{ name: "ls" }] });
  agent.say("Go.");
  for (const turn of [1, 2, 3]) {
    const system = [`x-anthropic-billing-header: cch=${turn};`, "Be brief."].map((text) => ({ type: "text", text }));
    await agent.instruct(`note ${turn}`).step({ body: { system } });
  }
  const { [key]: history, ...rest } = bodies().at(-1);
  for (const { [key]: earlier, ...members } of bodies()) {
    expect(members).toEqual(rest);
    expect(history.slice(0, earlier.length)).toEqual(earlier);
  }
  expect(JSON.stringify(history).match(/note \d|result of ls/g)).toEqual([
    "note 1",
    "result of ls",
    "note 2",
    "result of ls",
    "note 3",
  ]);
  expect(sim.problems).toEqual([]);
});

test("Gemini gets a schema whole, with its argument named const", async () => {
  const items = { anyOf: [{ type: "object", additionalProperties: false, propertyNames: {} }] };
  const schema = { properties: { const: { type: "string" }, x: { type: "array", items } } };
  const { sim, agent } = await start("gemini", { tools: [{ name: "set", schema }] });
  expect((await agent.run("Go.")).ok).toBe(true);
  expect(sim.requests[0].view!.tools[0].schema).toEqual({ type: "object", ...schema });
});

test("calls are parallel unless the client forbids it", async () => {
  const { agent, bodies } = await start("chatgpt");
  await agent.say("Go.").step();
  await agent.resend({ body: { tool_choice: { type: "auto", disable_parallel_tool_use: true } } });
  expect(bodies().map((body) => body.parallel_tool_calls)).toEqual([true, false]);
});

test.each(["gemini-2.5-flash", "gemini-3.5-flash"])(
  "%s gets back its signatures on calls and on text after a restart, beside a result's image",
  async (model) => {
    const { sim, gateway, agent } = await start("gemini", { answer: () => ["A picture.", { image: PNG }] }, model);
    sim.reply({ calls: [{ name: "read" }, { name: "read" }] }, "Two pictures.");
    await agent.run("Look.");
    await gateway.restart();
    await agent.run("Thanks.");
    const { history } = sim.requests.at(-1)!.view!;
    expect(history.flatMap(({ state }) => state)).toEqual(sim.issued.slice(0, 2).map(({ value }) => value));
    expect(history.reduce((sum, { media }) => sum + media, 0)).toBe(2);
    expect(sim.problems).toEqual([]);
  },
);

test.each([
  ["claude-opus-5-6", 0],
  ["claude-opus-4-7", 1],
])("a reply kept behind a summary goes to %s with %i thinking blocks", async (model, blocks) => {
  const { sim, agent } = await start("anthropic", {}, model);
  await agent.run("Go.");
  agent.history[0] = { role: "user", content: "What happened earlier." };
  await agent.run("Go on.");
  expect(sim.requests[1].view!.history.flatMap(({ state }) => state)).toHaveLength(blocks);
  expect(sim.counts.refusals).toBe(0);
});
