import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Simulator, startSimulator } from "../../src/simulator/index.ts";
import { lastRequest, lastState, MODELS, upstreams, useWorld } from "../support/world.ts";

const world = useWorld();
const NAMES = { responses: "openai", messages: "claude", gemini: "google", chat: "deepseek" } as const;
const OTHER_MODELS = {
  responses: "openai/gpt-5.4",
  messages: "claude/claude-sonnet-5-5",
  gemini: "google/gemini-3-flash-preview",
  chat: "deepseek/deepseek-v4",
};
/** The design's table: whether a value still goes back when only this differs from its issuer. */
const SURVIVES = {
  responses: { url: false, key: false, model: false },
  messages: { url: false, key: false, model: true },
  gemini: { url: false, key: false, model: false },
  chat: { url: false, key: true, model: true },
};

describe.each(upstreams)("state from %s", (upstream) => {
  let elsewhere: Simulator;
  beforeAll(async () => {
    const type = ({ responses: "openai", messages: "anthropic", gemini: "gemini", chat: "chat" } as const)[upstream];
    elsewhere = await startSimulator({ type, flavour: "deepseek" });
  });
  afterAll(() => elsewhere.close());

  test.each(["url", "key", "model"] as const)("when the provider's name gets another %s", async (change) => {
    const sim = world.sims[upstream];
    const agents = (["responses", "messages", "chat"] as const).map((client) => world.agent(client, upstream));
    const issued: string[] = [];
    for (const agent of agents) {
      sim.reply({ calls: [{ name: "ls", args: { path: agent.thread } }] });
      await agent.say("Go.").step();
      issued.push(sim.issued.at(-1)!.value);
    }

    const name = NAMES[upstream];
    const changed = { url: { baseUrl: elsewhere.baseUrl }, key: { apiKey: "key-b" }, model: {} }[change];
    await world.gateway.restart({
      providers: { ...world.providers, [name]: { ...world.providers[name], ...changed } },
    });
    for (const [index, agent] of agents.entries()) {
      if (change === "model") agent.model = OTHER_MODELS[upstream];
      expect((await agent.step()).error).toBeUndefined();
      const { raw } = lastRequest(change === "url" ? elsewhere : sim);
      expect(raw.includes(issued[index]!)).toBe(SURVIVES[upstream][change]);
    }

    await world.gateway.reconfigure(world.config);
    for (const [index, agent] of agents.entries()) {
      agent.model = MODELS[upstream];
      await agent.run("Back again.");
      expect(lastState(sim)).toContain(issued[index]);
    }
    expect(elsewhere.problems).toEqual([]);
    // Anthropic asks for thinking to be sent to any of its models, and itself drops what one cannot read.
    expect(world.takeProblems().filter((problem) => !problem.includes("bound to another model"))).toEqual([]);
  });
});

test("a turn's record says what became of each value, and holds no content", async () => {
  const agent = world.agent("responses", "messages");
  await agent.run("A private remark.");
  agent.model = MODELS.responses;
  await agent.run("Another.");
  agent.model = MODELS.messages;
  await agent.run("A third.");
  const turns = await world.turns(agent.thread, 3);
  const { attempts } = await (await world.gateway.api(`/api/turns/${turns[2].id}`)).json();
  expect(attempts[0].decisions).toMatchObject([
    { kind: "anthropic_thinking", action: "restore", reason: "same_account", issuedBy: MODELS.messages, count: 1 },
    { kind: "openai_reasoning", action: "strip", reason: "other_provider", issuedBy: MODELS.responses, count: 1 },
  ]);
  expect(JSON.stringify(turns)).not.toMatch(/private remark|Weighing/);
});

test("two threads that a provider gave the same call id keep their own state", async () => {
  const sim = world.sims.chat;
  const agents = ["first", "second"].map(() =>
    world.agent("chat", "chat", { thread: undefined, dropsReasoning: true }),
  );
  for (const [index, agent] of agents.entries()) {
    sim.reply({ reasoning: `thought ${index}`, calls: [{ name: "ls", id: "call_0" }] });
    await agent.say("Go.").step();
  }
  for (const [index, agent] of agents.entries()) {
    await agent.step();
    expect(lastState(sim)).toEqual([expect.stringContaining(`thought ${index}`)]);
  }
  expect(new Set(agents.map(({ replies }) => replies[1]?.thread)).size).toBe(2);
});

test("200 rounds of plain reasoning all go back", async () => {
  const sim = world.sims.chat;
  const agent = world.agent("responses", "chat");
  const before = sim.issued.length;
  sim.reply(...Array.from({ length: 200 }, () => ({ calls: [{ name: "ls" }] })), "Done.");
  await agent.run("Go.");
  expect(lastState(sim)).toEqual(sim.issued.slice(before, -1).map(({ value }) => value));
  expect(lastState(sim)).toHaveLength(200);
});

test("a file belongs to the first account that accepted it", async () => {
  const agent = world.agent("responses", "responses");
  const file = world.sims.responses.upload("key-a");
  agent.history.push({ role: "user", content: [{ type: "input_file", file_id: file }] });
  expect((await agent.step()).error).toBeUndefined();
  await world.gateway.reconfigure({
    providers: { ...world.providers, openai: { ...world.providers.openai, apiKey: "key-b" } },
  });
  for (const model of [MODELS.responses, MODELS.messages]) {
    const refused = await agent.say("More.").step({ model });
    expect([refused.status, refused.error?.message]).toEqual([400, expect.stringContaining("uploaded file")]);
  }
  await world.gateway.reconfigure(world.config);
});

test.each(upstreams)(
  "a call without a result, and a result without a call, do not stop a thread on %s",
  async (upstream) => {
    const agent = world.agent("responses", upstream).say("Go.");
    agent.history.push(
      { type: "function_call", call_id: "a|b.c", name: "read", arguments: "{}" },
      { role: "user", content: "Never mind." },
      { type: "function_call_output", call_id: "gone", output: "stray output" },
    );
    if (upstream === "responses") agent.history[1].call_id = "call_a";
    expect((await agent.step()).error).toBeUndefined();
    expect(lastRequest(world.sims[upstream]).raw).toMatch(/has no result.*Never mind.*stray output/s);
  },
);

test.each(["responses", "messages"] as const)(
  "a %s history that ends in the model's text is continued, the same way every time",
  async (client) => {
    const sim = world.sims.messages;
    const agent = world.agent(client, "messages");
    sim.reply(
      // A text is finished once something else follows it.
      {
        items: [{ text: "First half." }, { reasoning: "Hm." }, { text: "Unseen." }],
        reasoning: false,
        fault: { type: "cut", afterItems: 2 },
      },
      "Second half.",
    );
    expect((await agent.run("Go.")).ok).toBe(false);
    expect((await agent.step()).text).toBe("Second half.");
    await agent.run("Thanks.");
    expect(lastRequest(sim).raw).toMatch(/First half.*Continue\..*Second half.*Thanks/s);
  },
);

test("a call id that the provider repeats is replaced, also in the client's own protocol", async () => {
  const sim = world.sims.messages;
  const agent = world.agent("messages", "messages");
  sim.reply({ calls: [{ name: "ls", id: "call_0" }] }, { calls: [{ name: "read", id: "call_0" }] }, "Done.");
  expect((await agent.run("Go.")).error).toBeUndefined();
  expect(agent.replies.flatMap(({ calls }) => calls.map(({ id }) => id))).toEqual([
    "call_0",
    expect.stringMatching(/^call_tl/),
  ]);
});

test("one thread's joined texts do not split another's single text in the same words", async () => {
  const sim = world.sims.messages;
  sim.reply({ items: [{ text: "One." }, { text: "Two." }] }, "One.\n\nTwo.");
  await world.agent("chat", "messages").run("In two pieces.");
  const agent = world.agent("chat", "messages");
  await agent.run("In one piece.");
  const thinking = sim.issued.at(-1)!.value;
  await agent.run("Thanks.");
  expect(lastState(sim)).toEqual([thinking]);
});
