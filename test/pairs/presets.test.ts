import { describe, expect, test } from "vitest";
import { flavours } from "../../src/simulator/chat/flavours.ts";
import { clientProtocols } from "../support/agents.ts";
import { connect, expectStablePrefix, FILE, IMAGE, type Upstream, useGateway } from "./pairs.ts";

useGateway();

const server = (flavour): Upstream => ({ protocol: "chat", type: "chat", flavour, model: flavours[flavour].models[0] });
const LS = { name: "ls", args: { path: "a path that is long enough for several deltas" } };

describe.each(Object.keys(flavours))("a %s server", (flavour) => {
  test.each(clientProtocols)("serves a %s client two runs, and gets all its reasoning back", async (client) => {
    const { sim, agent } = await connect(client, server(flavour), {
      system: "Be brief.",
      dropsReasoning: true,
      body: { temperature: 0.2 },
    });
    sim.reply({ text: "Looking.", calls: [LS, LS] }, "Two files.", { calls: [LS] }, "One more.");
    expect((await agent.run("List them.")).text).toBe("Two files.");
    expect((await agent.instruct("Be briefer.").run("Again.")).text).toBe("One more.");
    expect(agent.replies[0].calls).toMatchObject([LS, LS]);
    expect(sim.requests.at(-1)!.usage).toMatchObject(agent.replies[3].usage!);
    expectStablePrefix(sim);
  });

  test("takes over a loop that another model began, and its overflow is recognized", async () => {
    const { sim, agent } = await connect("chat", server(flavour));
    // Mistral refuses an id of another form. A Chat client's own ids are renamed only after that refusal.
    const id = "a1b2c3d4e";
    agent.history.push(
      { role: "developer", content: "Be brief." },
      { role: "user", content: "List them." },
      { role: "assistant", tool_calls: [{ id, type: "function", function: { name: "ls", arguments: "{}" } }] },
      { role: "tool", tool_call_id: id, content: "none" },
    );
    expect((await agent.run()).ok).toBe(true);
    sim.fail("overflow");
    expect(await agent.run("More.")).toMatchObject({ status: 400, error: { code: "context_length_exceeded" } });
  });
});

test.each([
  ["openrouter", { reasoning: { effort: "none" } }, { reasoning: { effort: "xhigh" } }],
  ["deepseek", { thinking: { type: "disabled" } }, { reasoning_effort: "max" }],
  ["azure", { reasoning_effort: "none" }, { reasoning_effort: "xhigh" }],
  ["vllm", { chat_template_kwargs: { enable_thinking: false } }, { reasoning_effort: "high" }],
])("%s is asked for no reasoning and for the most in its own words", async (flavour, off, most) => {
  const { sim, agent } = await connect("responses", server(flavour));
  await agent.fork({ effort: "none" }).run("One.");
  await agent.fork({ effort: "max" }).run("Two.");
  expect(sim.requests.map((request) => request.body)).toMatchObject([off, most]);
});

test("a model with no eyes, no search and no output schemas is told what it is missing", async () => {
  const outputSchema = { type: "object", properties: { lighthouses: { type: "integer" } } };
  const answer = () => [{ image: IMAGE }];
  const { sim, agent, sent } = await connect("messages", server("deepseek"), { answer, outputSchema, webSearch: true });
  sim.reply({ calls: [LS] }, "{}");
  expect((await agent.run("Count.")).ok).toBe(true);

  const { raw, body } = sent();
  expect(raw).not.toContain(IMAGE);
  expect(body.messages.at(-1)).toMatchObject({ role: "tool", content: expect.stringMatching(/image/i) });
  expect(body.messages[0].content).toContain(JSON.stringify(outputSchema));
  expect(body.response_format).toEqual({ type: "json_object" });
  expect(JSON.stringify(body.messages)).toMatch(/search/i);
});

test.each(clientProtocols)("the Codex backend serves a %s client that wants no stream", async (client) => {
  const codex = { protocol: "responses", type: "chatgpt", model: "gpt-5.5" } as const;
  const { sim, agent } = await connect(client, codex, { stream: false, system: "Be brief.", body: { temperature: 1 } });
  sim.reply({ text: "Looking.", calls: [LS] }, "Two files.");
  expect((await agent.run("List them.")).text).toBe("Two files.");
  expect(agent.replies[0]).toMatchObject({ text: "Looking.", calls: [LS] });
});

test("a file reaches an unknown server from a Chat client, and is a notice from any other", async () => {
  for (const client of clientProtocols) {
    const { agent, sent } = await connect(client, server("plain"));
    expect((await agent.run(["Read this.", { file: FILE }])).ok).toBe(true);
    expect(sent().raw).toContain(client === "chat" ? FILE : "left out");
  }
});
