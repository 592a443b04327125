import { expect, test } from "vitest";
import { describePairs, expectStablePrefix, FILE, IMAGE, useGateway } from "./pairs.ts";

useGateway();

const occurrences = (text: string, part: string) => text.split(part).length - 1;

describePairs(({ client, upstream, isSame, start }) => {
  test("text, reasoning and exact usage arrive, and the reasoning goes back", async () => {
    const { sim, agent, sent } = await start({ system: "Be brief.", thread: undefined });
    // With no thread id, the reply itself must tell this conversation from the others.
    const text = `Grüße 😀\n\n  "${agent.model}" \\ data: [DONE]\u2028`;
    const usage = {
      input: 5000,
      cacheRead: 3000,
      cacheWrite: upstream.type === "anthropic" ? 500 : 0,
      output: 70,
      reasoning: 30,
    };
    sim.reply({ reasoning: "A greeting, then.", text, usage }, "Bye.");

    const reply = await agent.run(text);
    expect(reply).toMatchObject({ ok: true, text, reasoning: "A greeting, then.", stop: "end" });
    expect(reply.usage).toEqual({ input: 5000, cacheRead: 3000, output: 70 });
    expect(sent().view.model).toBe(upstream.model);
    expect(sent().view.history).toMatchObject([
      { role: "system", text: "Be brief." },
      { role: "user", text },
    ]);

    expect(await agent.run("Goodbye.")).toMatchObject({ ok: true, text: "Bye.", thread: reply.thread });
    expect(sent().view.history.flatMap((entry) => entry.state)).toEqual([sim.issued[0].value]);
  });

  test("parallel calls, with a system message after each step, keep the prefix stable", async () => {
    const { sim, agent, sent } = await start(
      { system: "Be brief.", answer: (call) => `in ${call.args.path}` },
      { callIds: upstream.protocol === "messages" ? "unique" : "repeated" },
    );
    const read = (path: string) => ({ name: "read", args: { path } });
    sim.reply({ text: "Both.", calls: [read("a"), read("b")] }, { calls: [read("c")] }, "Done.");

    const first = await agent.say("Read them.").instruct("Note 0.").step();
    expect(first).toMatchObject({ ok: true, text: "Both.", stop: "calls", calls: [read("a"), read("b")] });
    await agent.instruct("Note 1.").step();
    expect((await agent.instruct("Note 2.").step()).text).toBe("Done.");

    const { history } = sent().view;
    const story = history.flatMap(({ text, results }) => [...results.map((result) => result.text), text]).join();
    expect(story).toMatch(/Be brief.*Read them.*Note 0.*Both.*in a.*in b.*Note 1.*in c.*Note 2/s);
    expect(history[0]).toMatchObject({ role: "system", text: "Be brief." });
    expectStablePrefix(sim);
  });

  test("images and files arrive as media, also from a tool", async () => {
    const { sim, agent, sent } = await start({ answer: () => ["A picture:", { image: `${IMAGE}CCCC` }] });
    sim.reply({ calls: [{ name: "read" }, { name: "ls" }] }, "A cat.");
    expect((await agent.run(["Look.", { image: `${IMAGE}DDDD` }, { file: FILE }])).text).toBe("A cat.");

    const { raw, view } = sent();
    expect([`${IMAGE}CCCC`, `${IMAGE}DDDD`, FILE].map((data) => occurrences(raw, data))).toEqual([2, 1, 1]);
    expect(view.history.reduce((sum, entry) => sum + entry.media, 0)).toBe(4);
    expect(JSON.stringify(view.history)).not.toContain(IMAGE);
  });

  test("a call's arguments arrive intact, and an empty result is no obstacle", async () => {
    const { sim, agent, sent } = await start({ answer: () => "" });
    const args = { path: 'a "b"\n😀', deep: { list: [1.5, null, true] } };
    sim.reply({ calls: [{ name: "read", args }, { name: "ls" }] }, "Nothing.");
    expect((await agent.run("Go.")).ok).toBe(true);
    expect(agent.replies[0].calls.map((call) => call.args)).toEqual([args, {}]);
    expect(sent().view.history.flatMap((entry) => entry.calls.map((call) => call.args))).toEqual([args, {}]);
  });

  test("effort and an output schema reach the model", async () => {
    const outputSchema = {
      type: "object",
      properties: { n: { type: "integer" } },
      required: ["n"],
      additionalProperties: false,
    };
    const { sim, agent, sent } = await start({ effort: "low", outputSchema, tools: [] });
    sim.reply('{"n":3}');
    expect((await agent.run("Count.")).text).toBe('{"n":3}');

    const { body, view } = sent();
    const effort = body.reasoning ?? body.output_config ?? {};
    const level = effort.effort ?? body.reasoning_effort ?? body.generationConfig.thinkingConfig.thinkingLevel;
    expect([level.toLowerCase(), view.outputSchema]).toEqual(["low", outputSchema]);
  });

  test("a reply that is cut short says why, and the thread goes on", async () => {
    const { sim, agent } = await start();
    sim.reply({ text: "So far", stop: "length" }, { text: "Well", stop: "filtered" }, { stop: "length" }, "Fine.");
    expect(await agent.run("One.")).toMatchObject({ terminals: 1, text: "So far", stop: "length" });
    expect(await agent.run("Two.")).toMatchObject({ terminals: 1, stop: "filtered" });
    expect(await agent.run("Three.")).toMatchObject({ terminals: 1, text: "", stop: "length" });
    expect((await agent.run("Four.")).text).toBe("Fine.");
  });

  test("web search is the provider's own, and the thread goes on after it", async () => {
    const { sim, agent, sent } = await start({ webSearch: true });
    sim.reply({ search: "node releases", text: "Version 24." }, "Yes.");
    const reply = await agent.run("Which is the newest?");
    expect([reply.text, sent().view.search]).toEqual(["Version 24.", true]);
    expect((await agent.run("Sure?")).text).toBe("Yes.");
  });

  test(isSame ? "unknown fields pass through" : "unknown fields are left out", async () => {
    const { agent, sent } = await start({ body: { novel_option: { on: true } } });
    agent.say("Go.").history[0].novel_mark = "m";
    expect((await agent.run()).ok).toBe(true);
    expect(["novel_option", "novel_mark"].map((name) => sent().raw.includes(name))).toEqual([isSame, isSame]);
  });

  // Within one protocol these are the client's own mistakes, for its provider to judge.
  if (isSame) return;

  test("odd tool names and schemas are made legal, and calls come back under the client's names", async () => {
    const names = ["mcp.db/query", "mcp_db_query", "7zip", `${"long".repeat(20)}a`, `${"long".repeat(20)}b`];
    const odd = {
      const: { type: "string" },
      x: { type: "array", items: { anyOf: [{ type: "object", propertyNames: {} }] } },
    };
    const schemas = [
      { type: "object", properties: odd },
      { anyOf: [{ properties: { a: {} } }, { properties: { b: {} } }] },
    ];
    const tools = names.map((name, at) => ({ name, schema: schemas[at] ?? { type: "object" } }));
    const { sim, agent, sent } = await start({ tools });
    sim.reply((view) => ({ calls: view.tools.map(({ name }) => ({ name })) }), "Done.");

    expect((await agent.run("Call them all.")).text).toBe("Done.");
    expect(agent.replies[0].calls.map((call) => call.name)).toEqual(names);
    const { history, tools: offered } = sent().view;
    expect(history.flatMap((entry) => entry.calls.map((call) => call.name))).toEqual(offered.map((tool) => tool.name));
    expect(Object.keys(offered[0].schema.properties)).toEqual(["const", "x"]);
  });

  test("a history from elsewhere, with odd ids and with orphans, is still served", async () => {
    const { agent, sent } = await start();
    const [long, unanswered, orphan] = [`fc.1:a|b/${"x".repeat(200)}`, "lost", "stray"];
    agent.say("Go.").history.push(...foreignStep(client, [long, unanswered], [orphan, long]));
    expect((await agent.run("And now?")).ok).toBe(true);

    const { history } = sent().view;
    const [calls, results] = [history.flatMap((entry) => entry.calls), history.flatMap((entry) => entry.results)];
    expect(results.map((result) => result.id)).toEqual(calls.map((call) => call.id));
    expect(results[0].text).toContain("output 1");
    expect(JSON.stringify(history)).toContain("output 0");
  });
});

function foreignStep(client: string, callIds: string[], resultIds: string[]): object[] {
  const results = resultIds.map((id, at) => ({ id, text: `output ${at}` }));
  if (client === "responses") {
    return [
      ...callIds.map((call_id) => ({ type: "function_call", call_id, name: "ls", arguments: "{" })),
      ...results.map(({ id, text }) => ({ type: "function_call_output", call_id: id, output: text })),
    ];
  }
  if (client === "messages") {
    return [
      { role: "assistant", content: callIds.map((id) => ({ type: "tool_use", id, name: "ls", input: {} })) },
      {
        role: "user",
        content: results.map(({ id, text }) => ({ type: "tool_result", tool_use_id: id, content: text })),
      },
    ];
  }
  const tool_calls = callIds.map((id) => ({ id, type: "function", function: { name: "ls", arguments: "" } }));
  return [
    { role: "assistant", content: "", tool_calls },
    ...results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text })),
  ];
}
