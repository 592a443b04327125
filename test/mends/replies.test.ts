import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { OpeningThought } from "../../src/protocols/chat/opening-thought.ts";
import { clientProtocols } from "../support/agents.ts";
import { chatStream, useStage } from "./stage.ts";

const stage = useStage();
const chat = { type: "chat" } as const;
const texts = (reply, type: string) => reply.items.filter((item) => item.type === type).map((item) => item.text);
const raw = (...frames: object[]) => ({ type: "raw", frames }) as const;

const claudeStart = (more = {}) => ({
  type: "message_start",
  message: { id: "msg_1", role: "assistant", content: [], usage: { input_tokens: 9 }, ...more },
});
const responsesItem = (output_index: number, item: object, stages = ["added", "done"]) =>
  stages.map((stage) => ({ type: `response.output_item.${stage}`, output_index, item }));
const four = { type: "message", id: "msg_1", role: "assistant", content: [{ type: "output_text", text: "Four." }] };
const completed = (...output: object[]) => ({
  type: "response.completed",
  response: { id: "resp_1", status: "completed", output },
});

describe.each(["responses", "chat"] as const)("to a %s client", (client) => {
  test("an answer that Claude splits at its citations is one message, and goes back with them", async () => {
    const { sim, agent, sent } = await stage({ sim: { type: "anthropic" }, model: "claude-sonnet-4-6", client });
    const citations = [{ type: "web_search_result_location", encrypted_index: "E1" }];
    const blocks = [{ text: "It is 4" }, { text: ", released in July", citations }, { text: "." }].map((block) => ({
      type: "text",
      ...block,
    }));
    const frames = blocks.flatMap((content_block, index) => [
      { type: "content_block_start", index, content_block },
      { type: "content_block_stop", index },
    ]);
    sim.fail(
      raw(
        claudeStart(),
        ...frames,
        { type: "message_delta", delta: { stop_reason: "end_turn" } },
        { type: "message_stop" },
      ),
    );
    expect(texts(await agent.run("Which?"), "text")).toEqual(["It is 4, released in July."]);
    await agent.run("Thanks.");
    expect(sent().messages[1].content).toEqual(blocks);
  });
});

describe.each(clientProtocols)("to a %s client", (client) => {
  test("Mistral's list of parts is reasoning and then text, and goes back as a list", async () => {
    const { sim, agent, sent } = await stage({ sim: { ...chat, flavour: "mistral" }, client });
    const thinking = (text: string) => ({ type: "thinking", thinking: [{ type: "text", text }] });
    sim.fail(
      chatStream([
        { content: [thinking("H")] },
        { content: [thinking("m"), { type: "text", text: "Fo" }] },
        { content: "ur." },
      ]),
    );
    const reply = await agent.run("Sum?");
    expect([texts(reply, "reasoning"), reply.text]).toEqual([["Hm"], "Four."]);
    await agent.run("Thanks.");
    expect(sent().messages[1]).toEqual({
      role: "assistant",
      content: [thinking("Hm"), { type: "text", text: "Four." }],
    });
  });

  test("half a call is a length stop, whatever OpenRouter calls it", async () => {
    const { sim, agent } = await stage({ sim: chat, client });
    const tool_calls = [{ index: 0, id: "a", function: { name: "ls", arguments: '{"path":"sr' } }];
    sim.fail(chatStream([{ tool_calls }], { finish_reason: "tool_calls", native_finish_reason: "length" }));
    expect(await agent.run("Go.")).toMatchObject({ stop: "length", calls: [] });
  });

  test("reasoning that xAI counts apart is output", async () => {
    const { sim, agent } = await stage({ sim: chat, client });
    const usage = {
      prompt_tokens: 10,
      completion_tokens: 2,
      total_tokens: 141,
      completion_tokens_details: { reasoning_tokens: 129 },
    };
    sim.fail(chatStream([{ content: "Hi" }], undefined, usage));
    expect((await agent.run("Go.")).usage?.output).toBe(131);
  });

  test("a signature that comes after the text goes back, with the reasoning before it", async () => {
    const { sim, agent, sent } = await stage({ sim: chat, client });
    const sealed = { type: "reasoning.encrypted", data: "E1" };
    for (const opening of [[], [{ reasoning: "Hm." }]]) {
      sim.fail(chatStream([...opening, { content: "Four." }, { reasoning_details: [sealed] }]));
      expect((await agent.run("Sum?")).items.at(-1)?.type).toBe("text");
      await agent.run("Thanks.");
      expect(sent().messages.at(-2)).toMatchObject({ content: "Four.", ...opening[0], reasoning_details: [sealed] });
    }
  });

  test("a blob that comes only in the last event goes back", async () => {
    const { sim, agent } = await stage({ sim: { type: "openai" }, model: "gpt-5.5", client });
    const reasoning = { type: "reasoning", id: "rs_1", summary: [{ type: "summary_text", text: "Hm." }] };
    const sealed = { ...reasoning, encrypted_content: "gAAAAlate" };
    sim.fail(raw(...responsesItem(0, reasoning), ...responsesItem(1, four), completed(sealed, four)));
    await agent.run("Sum?");
    await agent.run("Thanks.");
    const request = sim.requests[1].body as any;
    expect(request.input.slice(1, 3)).toMatchObject([sealed, { role: "assistant" }]);
  });

  test.each(["chat", "openai", "anthropic"] as const)(
    "arguments from a server of type %s are mended to fit the tool",
    async (type) => {
      const schema = {
        type: "object",
        properties: { file_path: { type: "string" }, ms: { type: "integer" } },
        required: ["file_path"],
      };
      const { sim, agent } = await stage({ sim: { type }, client, agent: { tools: [{ name: "wait", schema }] } });
      sim.reply(
        {
          calls: [
            { name: "wait", args: '{"filePath":"a","ms":5000.0}' },
            { name: "wait", args: { file_path: "b" } },
          ],
        },
        "Done.",
      );
      expect((await agent.run("Go.")).text).toBe("Done.");
      expect(agent.replies[0].calls.map(({ args }) => args)).toEqual([
        { file_path: "a", ms: 5000 },
        { file_path: "b" },
      ]);
      expect(JSON.stringify(agent.history)).not.toContain("5000.0");
      expect(sim.problems).toEqual([]);
    },
  );
});

test.each(["responses", "messages"] as const)(
  "tags that open a text are reasoning to a %s client, and go back as they came",
  async (client) => {
    const { sim, agent, sent } = await stage({ sim: chat, client });
    const pieces = ["<th", "ink>\nTwo and two", ".\n</thi", "nk>\n\nFour. <think> is a tag."];
    sim.fail(chatStream(pieces.map((content) => ({ content }))));
    const reply = await agent.run("Sum?");
    expect([texts(reply, "reasoning"), reply.text]).toEqual([["Two and two."], "Four. <think> is a tag."]);
    await agent.run("Thanks.");
    expect(sent().messages[1]).toEqual({ role: "assistant", content: pieces.join("") });
  },
);

test("an opening thought is found wherever the chunks fall, and nothing is lost", () => {
  const piece = fc.constantFrom("<think>", "</think>", "<", "</", "<t", "\n", " ", "a", "b");
  const read = (pieces: string[]) => {
    const splitter = new OpeningThought();
    const splits = [...pieces.map((one) => splitter.add(one)), splitter.finish()];
    return {
      thought: splits.map(({ thought }) => thought).join(""),
      text: splits.map(({ text }) => text).join(""),
      taken: splitter.taken,
    };
  };
  const property = fc.property(fc.array(piece), (pieces) => {
    const whole = read([pieces.join("")]);
    expect(read([...pieces.join("")])).toEqual(whole);
    expect(whole.taken + whole.text).toBe(pieces.join(""));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("a translated message_start estimates its input", async () => {
  const starts: any[] = [];
  const { agent } = await stage({
    sim: chat,
    client: "messages",
    agent: { tools: [], onEvent: (event) => starts.push(event.message?.usage) },
  });
  await agent.run("word".repeat(1000));
  expect(starts[0].input_tokens).toBe(1004);
});

test("a reply that comes whole in its message_start is streamed as any other", async () => {
  const { sim, agent } = await stage({ sim: { type: "anthropic" }, model: "claude-sonnet-4-6", client: "messages" });
  const content = [{ type: "tool_use", id: "toolu_1", name: "ls", input: { path: "." } }];
  sim.fail(raw(claudeStart({ content, stop_reason: "tool_use" }), { type: "message_stop" }));
  expect(await agent.say("Go.").step()).toMatchObject({ stop: "calls", calls: [{ args: { path: "." } }] });
});

test("a hosted item may end in the last event, but a text or a call may not", async () => {
  const { sim, agent } = await stage({ sim: { type: "openai" }, model: "gpt-5.5" });
  const listing = { type: "mcp_list_tools", id: "mcpl_1", tools: [] };
  sim.fail(raw(...responsesItem(0, listing, ["added"]), ...responsesItem(1, four), completed(listing, four)));
  expect((await agent.fork().run("Go.")).text).toBe("Four.");
  sim.fail(raw(...responsesItem(0, four, ["added"]), completed(four)));
  expect((await agent.run("Go.")).ok).toBe(false);
});

test("Claude is cached through OpenRouter, and beside a parameter named cache_control", async () => {
  const tools = [{ name: "fetch", schema: { type: "object", properties: { cache_control: { type: "string" } } } }];
  const agent = { tools, system: "Be brief. ".repeat(500) };
  for (const scene of [
    {
      sim: { ...chat, flavour: "openrouter" },
      provider: { preset: "openrouter" },
      model: "anthropic/claude-opus-5.6",
      client: "chat",
    },
    { sim: { type: "anthropic" }, model: "claude-opus-5-6", client: "messages" },
  ] as const) {
    const { agent: plain, sent } = await stage({ ...scene, agent });
    const marking = plain.fork();
    await plain.run("Go.");
    expect(sent().cache_control).toEqual({ type: "ephemeral" });
    marking.history.push({
      role: "user",
      content: [{ type: "text", text: "Go.", cache_control: { type: "ephemeral" } }],
    });
    await marking.run();
    expect(sent().cache_control).toBeUndefined();
  }
});
