import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { gate } from "../support/gate.ts";
import { lastHistory, lastRequest, MODELS, pairs, useWorld } from "../support/world.ts";

const world = useWorld({ memory: { enabled: true } });
const headers = { "x-throughline-project": "harbour" };
const recall = (query = "lighthouse keeper") => ({ name: "recall", args: { query } });
const shape = (lines: string[]) =>
  lines.map((line) => (/^result: (Past|Nothing)/.test(line) ? "result: recalled" : line));
const search = async (q: string) => (await (await world.gateway.api(`/api/memory/search?q=${q}`)).json()).hits;

beforeAll(() => world.agent("chat", "chat", { headers }).run("The lighthouse keeper is called Orla."));

describe.each(pairs)("%s to %s", (client, upstream) => {
  test.each([true, false])(
    "two hidden rounds join into one reply, and come back after a restart (streamed: %s)",
    async (stream) => {
      const sim = world.sims[upstream];
      const agent = world.agent(client, upstream, { stream, headers });
      sim.reply(
        { text: "Let me look.", calls: [recall(), recall("boats")] },
        { calls: [recall("keeper name")] },
        "Orla.",
      );
      const reply = await agent.run("Who keeps it?");
      expect([reply.error, reply.terminals, reply.stop, reply.calls]).toEqual([undefined, 1, "end", []]);
      expect(reply.text).toMatch(/^Let me look\.\s*Orla\.$/);
      expect(reply.raw).not.toContain('"recall"');
      expect(reply.usage?.input).toBe(lastRequest(sim).usage?.input);
      const followUp = lastHistory(sim);
      expect(followUp.find((line) => line.startsWith("result"))).toContain("Orla");

      if (stream) await world.gateway.restart();
      expect((await agent.run("Thanks.")).error).toBeUndefined();
      expect(lastHistory(sim)).toEqual([...followUp, "assistant: Orla.", "user: Thanks."]);
    },
  );

  test.each([0, 1, 2])("beside the client's calls there is no follow-up (recall at %i)", async (position) => {
    const sim = world.sims[upstream];
    const agent = world.agent(client, upstream, { headers });
    const calls = [{ name: "ls" }, { name: "read" }].toSpliced(position, 0, recall());
    const requests = sim.counts.requests;
    sim.reply({ calls }, "Done.");
    const reply = await agent.say("Go.").step();
    expect([reply.calls.map(({ name }) => name), reply.stop, sim.counts.requests - requests]).toEqual([
      ["ls", "read"],
      "calls",
      1,
    ]);
    await agent.step();
    expect(shape(lastHistory(sim))).toEqual([
      "user: Go.",
      ...calls.map(({ name }) => `call: ${name}`),
      ...calls.map(({ name }) => (name === "recall" ? "result: recalled" : `result: result of ${name}`)),
    ]);
  });
});

describe("the tool", () => {
  const offered = () => lastRequest(world.sims.messages).view?.tools.filter(({ name }) => name === "recall").length;

  test("is settled at a thread's first turn", async () => {
    const withTool = world.agent("messages", "messages");
    await withTool.run("One.");
    await world.gateway.reconfigure({ ...world.config, memory: { enabled: false } });
    const without = world.agent("messages", "messages");
    await without.run("One.");
    await withTool.run("Two.");
    expect(offered()).toBe(1);
    await world.gateway.reconfigure(world.config);
    await without.run("Two.");
    expect(offered()).toBe(0);
  });

  test("leaves a client's own of that name alone", async () => {
    world.sims.messages.reply({ calls: [recall()] });
    const reply = await world
      .agent("responses", "messages", { tools: [{ name: "recall" }] })
      .say("Go.")
      .step();
    expect([offered(), reply.calls.map(({ name }) => name)]).toEqual([1, ["recall"]]);
  });

  test("answers bad arguments with a tool error", async () => {
    world.sims.chat.reply({ calls: [{ name: "recall", args: { scope: "galaxy" } }] }, "Sorry.");
    expect((await world.agent("responses", "chat").run("Go.")).text).toBe("Sorry.");
    expect(lastHistory(world.sims.chat).at(-1)).toMatch(/^result: .*scope/);
  });

  test("follows its round to another provider and into a fork", async () => {
    const agent = world.agent("responses", "responses", { headers });
    world.sims.responses.reply({ calls: [recall()] }, "Orla.");
    await agent.run("Who?");
    await agent.fork({ thread: "a-fork", model: MODELS.gemini }).run("Sure?");
    expect(shape(lastHistory(world.sims.gemini))).toEqual([
      "user: Who?",
      "call: recall",
      "result: recalled",
      "assistant: Orla.",
      "user: Sure?",
    ]);
  });

  test("a reply asked for again in the same words does not keep the first one's round", async () => {
    const sim = world.sims.chat;
    const agent = world.agent("responses", "chat", { headers });
    sim.reply({ calls: [recall()] }, "Orla.", "Orla.");
    await agent.run("Who, again?");
    await agent.resend();
    await agent.run("Sure?");
    expect(lastHistory(sim)).toEqual(["user: Who, again?", "assistant: Orla.", "user: Sure?"]);
  });
});

describe("a round that fails", () => {
  test.each([
    ["follow_up_failed", { fault: { type: "server_error" } }],
    ["follow_up_transport", { text: "Never finished.", fault: { type: "cut", afterItems: 0 } }],
    ["follow_up_protocol", { fault: { type: "raw", frames: ["data: {nonsense\n\n"] } }],
    ["follow_up_missing_output", { reasoning: "Hmm.", items: [] }],
  ])("as %s leaves nothing but its usage", async (category, followUp: any) => {
    const sim = world.sims.chat;
    const agent = world.agent("responses", "chat", { headers });
    sim.reply({ calls: [recall()] }, followUp);
    const reply = await agent.run("Go.");
    expect([reply.terminals, reply.error?.message]).toEqual([1, "recall continuation failed"]);
    const [turn] = await world.turns(agent.thread, 1);
    expect(turn.recall.failure).toBe(category);
    expect(turn.attempts[0].usage.output).toBeGreaterThan(0);
    await agent.step();
    expect(lastHistory(sim)).toEqual(["user: Go."]);
  });

  test("a model that will not stop recalling is told to finish, and then cut off", async () => {
    const sim = world.sims.gemini;
    const agent = world.agent("chat", "gemini", { stream: false, headers });
    const script = sim.script;
    sim.script = () => ({ calls: [recall("zzyzx")] });
    const reply = await agent.run("An unrepeatable aardvark.");
    sim.script = script;
    expect(reply.error?.message).toBe("recall continuation failed");
    expect(lastHistory(sim).at(-1)).toContain("finish with what you have");
    expect((await world.turns(agent.thread, 1))[0].recall).toEqual({
      calls: 3,
      stopReason: "stalled",
      failure: "depth_exhausted",
    });
    expect(await search("aardvark")).toEqual([]);
  });

  test("a commit that fails is a failure of delivery", async () => {
    const agent = world.agent("responses", "chat", { stream: false, headers });
    vi.spyOn(world.gateway.services.store, "commitTurn").mockRejectedValueOnce(new Error("The disk is full."));
    world.sims.chat.reply({ calls: [recall()] }, "Orla.");
    expect((await agent.run("Go.")).ok).toBe(false);
    expect((await world.turns(agent.thread, 1))[0].recall.failure).toBe("delivery");
  });

  test("a stream that is cut after its recall call runs no recall", async () => {
    const searches = vi.spyOn(world.gateway.services.store, "searchMemories");
    world.sims.messages.reply({ calls: [recall()], fault: { type: "cut", afterItems: 2 } });
    expect((await world.agent("messages", "messages").run("Go.")).ok).toBe(false);
    expect(searches).not.toHaveBeenCalled();
    searches.mockRestore();
  });

  test("a cancel takes effect while the search hangs, and its late result is thrown away", async () => {
    const sim = world.sims.messages;
    const agent = world.agent("responses", "messages", { headers });
    const late = gate();
    vi.spyOn(world.gateway.services.store, "searchMemories").mockImplementationOnce(() => {
      agent.abort();
      return late.opened.then(() => []);
    });
    sim.reply({ calls: [recall()] });
    await agent.run("Go.");
    expect((await world.turns(agent.thread, 1))[0].outcome).toBe("cancelled");
    late.open();
    await agent.step();
    expect(lastHistory(sim)).toEqual(["user: Go."]);
  });
});

describe("capture", () => {
  test("stores each text once, as soon as its turn has ended, and nothing from a no-store thread", async () => {
    world.sims.chat.reply({ calls: [{ name: "shell", args: { command: "ping quokka" } }] }, "The quokka answers.");
    const agent = world.agent("messages", "chat", { answer: () => "quokka is up" });
    await agent.run("Find the quokka.");
    await world.gateway.restart();
    await agent.run("Thanks.");
    await world.agent("chat", "chat", { headers: { "x-throughline-no-store": "1" } }).run("A secret quokka.");
    expect((await search("quokka")).map((hit: any) => hit.role).sort()).toEqual([
      "assistant",
      "tool_call",
      "tool_result",
      "user",
    ]);
    expect(await (await world.gateway.api("/api/threads")).text()).not.toContain("secret quokka");
  });

  test("forgetting a text takes it out of the rounds that showed it", async () => {
    const sim = world.sims.chat;
    await world.agent("chat", "chat", { headers }).run("The vault code is marmalade.");
    const agent = world.agent("responses", "chat", { headers });
    sim.reply({ calls: [recall("vault code")] }, "I found it.");
    await agent.run("The code?");
    expect(lastRequest(sim).raw).toContain("marmalade");
    await world.gateway.api("/api/memory/forget", { body: { containing: "marmalade" } });
    await agent.run("And now?");
    expect(lastRequest(sim).raw).not.toContain("marmalade");
    expect(await (await world.gateway.api("/api/threads")).text()).not.toContain("marmalade");
  });

  test("a sub-folder of a repository belongs to the repository's project", async () => {
    const root = join(world.gateway.home, "repository");
    for (const folder of [".git", "docs"]) mkdirSync(join(root, folder), { recursive: true });
    for (const [word, cwd] of Object.entries({ ocelot: join(root, "docs"), tapir: join(root, "elsewhere") }))
      await world
        .agent("responses", "chat")
        .say(`<environment_context><cwd>${cwd}</cwd></environment_context>`)
        .run(word);
    expect((await search("ocelot"))[0].project).toBe(root);
    expect((await search("tapir"))[0].project).toBe(join(root, "elsewhere"));
  });
});
