import { expect, onTestFinished, test } from "vitest";
import { DAY_MS } from "../../src/store/records/usage.ts";
import { startGateway } from "../support/gateway.ts";
import { refuseWithoutRoom } from "./refusals.ts";
import { useStage } from "./stage.ts";

let now = Date.UTC(2026, 11, 1);
const stage = useStage({ now: () => now });

const refusing =
  (...names: string[]) =>
  (body) => {
    const name = names.find((name) => name in body);
    return name && `Unrecognized request argument supplied: ${name}`;
  };
const noSeed = {
  sim: { type: "chat", refuse: refusing("seed") },
  client: "chat",
  agent: { body: { seed: 7 } },
} as const;

async function attemptsOf(gateway, thread: string) {
  await gateway.services.observer.flush();
  const { turns } = await (await gateway.api(`/api/turns?thread=${thread}`)).json();
  return (await (await gateway.api(`/api/turns/${turns.at(-1).id}`)).json()).attempts;
}

test("a repair is in the turn's record, and its lesson holds at once on another node", async () => {
  const { gateway, sim, name, agent, newAgent, lessons } = await stage(noSeed);
  const other = await startGateway(undefined, { home: gateway.home, now: () => now });
  onTestFinished(() => other.close());
  const running = newAgent({ baseUrl: other.url, body: {} });
  await running.run("Before.");

  expect((await agent.run("Go.")).ok).toBe(true);
  expect(await attemptsOf(gateway, `${name}-0`)).toMatchObject([
    { cause: "first", failure: "invalid_request" },
    { cause: "repair", repairs: ["leave out seed"], losses: ["parameter:seed"] },
  ]);
  expect(await lessons()).toEqual(["leave out seed"]);
  await newAgent({ baseUrl: other.url }).run("Go.");
  await running.fork({ body: { seed: 7 } }).run("After.");
  expect(sim.refusals).toHaveLength(1);
});

test("a lesson is for one tenant and one model", async () => {
  const { gateway, sim, name, newAgent } = await stage(noSeed);
  await newAgent().run("Go.");
  await newAgent({ model: `${name}/other` }).run("Go.");
  expect(sim.refusals).toHaveLength(2);
  expect(await (await gateway.api("/api/lessons?tenant=acme")).json()).toEqual({ lessons: [] });
  expect(await (await gateway.api("/api/lessons?tenant=acme", { method: "DELETE" })).json()).toEqual({ forgotten: 0 });
});

test("after 30 days new threads try without it, while one that began in its time goes on with it", async () => {
  const { sim, agent, newAgent, lessons } = await stage(noSeed);
  await agent.run("Go.");
  now += 29 * DAY_MS;
  const late = newAgent();
  await late.run("Go.");
  now += 2 * DAY_MS;
  await late.run("On.");
  expect([sim.refusals.length, await lessons()]).toEqual([1, []]);
  await newAgent().run("Go.");
  expect([sim.refusals.length, await lessons()]).toEqual([2, ["leave out seed"]]);
});

test("a lesson does not rewrite a thread that was not refused, and one that was keeps it when it is forgotten", async () => {
  const refuse = (body) =>
    JSON.stringify(body.tools).includes('"uri"') ? "tools.0: the keyword 'format' is not supported" : undefined;
  const tools = (format: string) => [
    { name: "open", schema: { type: "object", properties: { a: { type: "string", format } } } },
  ];
  const { gateway, name, sim, newAgent, sent } = await stage({ sim: { type: "chat", refuse } });
  const argument = () => sent().tools[0].function.parameters.properties.a;
  const [taken, refused] = [newAgent({ tools: tools("date") }), newAgent({ tools: tools("uri") })];
  await taken.run("One.");
  await refused.run("Two.");
  await taken.run("Three.");
  expect(argument()).toEqual({ type: "string", format: "date" });

  expect((await gateway.cli("lessons")).stdout).toMatch(
    new RegExp(`${name}/mystery +in tool schemas, move into the description: format`),
  );
  expect((await gateway.cli("lessons", "forget", "nothing")).stderr).toContain('No lesson matches "nothing"');
  expect((await gateway.cli("lessons", "forget", `${name}/mystery`)).stdout).toBe("Forgot 1 lesson.\n");
  await refused.run("Four.");
  expect(argument()).toEqual({ type: "string", description: '(format: "uri")' });
  await newAgent({ tools: tools("date") }).run("Five.");
  expect([argument().format, sim.refusals.length]).toEqual(["date", 1]);
});

test("a turn makes at most four repairs, and learns nothing if it fails", async () => {
  const body = { a_1: 1, a_2: 2, a_3: 3, a_4: 4, a_5: 5 };
  const { sim, agent, lessons } = await stage({
    ...noSeed,
    sim: { type: "chat", refuse: refusing(...Object.keys(body)) },
    agent: { body },
  });
  expect(await agent.run("Go.")).toMatchObject({ status: 400, error: { message: expect.stringContaining("a_5") } });
  expect([sim.requests.length, await lessons()]).toEqual([5, []]);
});

test("repairs count against the turn's one budget", async () => {
  const { gateway, config, sim, agent } = await stage(noSeed);
  await gateway.reconfigure({ ...config, limits: { attempts: 1 } });
  expect([(await agent.run("Go.")).status, sim.requests.length]).toEqual([400, 1]);
});

test("with repair off, nothing is repaired and no lesson applies", async () => {
  const { gateway, config, name, sim, newAgent } = await stage(noSeed);
  await newAgent().run("Go.");
  await gateway.reconfigure({ providers: { [name]: { ...config.providers[name], repair: false } } });
  expect([(await newAgent().run("Go.")).status, sim.requests.length]).toEqual([400, 3]);
});

test("the room that is left in a window is no lesson, and too little of it is an overflow", async () => {
  const { sim, agent, newAgent, sent, lessons } = await stage({
    sim: { type: "chat", refuse: refuseWithoutRoom },
    agent: { body: { max_output_tokens: 32_000 } },
  });
  expect((await agent.run("word ".repeat(12_000))).ok).toBe(true);
  await newAgent().run("Short.");
  expect([sent().max_tokens, sim.refusals.length, await lessons()]).toEqual([32_000, 1, []]);
  expect((await newAgent().run("word ".repeat(25_000))).error?.code).toBe("context_length_exceeded");
});

test("a refused beta goes with its field, and the others stay", async () => {
  const beta = "dangerous-tool-use-2026-09-03";
  const { gateway, name, sim, agent, sent } = await stage({
    model: "claude-sonnet-4-6",
    sim: {
      type: "anthropic",
      refuse: (_, headers) =>
        headers["anthropic-beta"]?.includes(beta) ? `Unexpected value(s) \`${beta}\`.` : undefined,
    },
    client: "messages",
    agent: {
      headers: { "anthropic-beta": `${beta},claude-code-20250219` },
      body: { safeguards: [{ type: "dangerous_tool_use" }] },
    },
  });
  sim.reply({ calls: [{ name: "ls" }] });
  const reply = await agent.say("Go.").step();
  expect([sent().safeguards, sim.requests.at(-1)!.headers["anthropic-beta"]]).toEqual([
    undefined,
    "claude-code-20250219",
  ]);
  expect(reply.calls).toHaveLength(1);

  // No judge is named, so the gateway answers for the calls as it does on any other vendor's model.
  sim.reply({ calls: [{ name: "ls" }] });
  const { tools, messages } = sent();
  const safeguards = [{ type: "dangerous_tool_use" }];
  const body = { model: `${name}/claude-sonnet-4-6`, max_tokens: 100, tools, messages, safeguards };
  const answer = await gateway.request("/v1/messages", { method: "POST", body, headers: { "anthropic-beta": beta } });
  expect(JSON.stringify((await answer.json()).safeguard_results)).toContain("unavailable");
});

test.each(["messages", "chat"] as const)("a dropped stop sequence still ends a %s client's text", async (client) => {
  const refuse = refusing("stop", "stop_sequences");
  const body = client === "chat" ? { stop: "</block>" } : { stop_sequences: ["</block>"] };
  const { sim, agent } = await stage({
    sim: { type: client === "chat" ? "chat" : "anthropic", refuse, pace: { deltaChars: 3 } },
    client,
    agent: { body },
  });
  sim.reply({ text: "<block>no</block> Because.", calls: [{ name: "ls" }] }, "a </b");
  expect(await agent.run("Go.")).toMatchObject({ ok: true, text: "<block>no", calls: [], stop: "end" });
  expect((await agent.run("Again.")).text).toBe("a </b");
});

test("a dropped output schema becomes an instruction, and the answer loses its code fence", async () => {
  const outputSchema = { type: "object", properties: { n: { type: "integer" } } };
  const refuse = (body) => (body.response_format ? "This response_format type is unavailable now" : undefined);
  const { sim, agent, sent } = await stage({
    sim: { type: "chat", refuse, pace: { deltaChars: 2 } },
    client: "chat",
    agent: { outputSchema },
  });
  sim.reply('```json\n{"n": 1}\n```');
  expect((await agent.run("Go.")).text).toBe('{"n": 1}');
  expect(sent().messages[0].content).toContain(JSON.stringify(outputSchema));
});

test("a choice at the root of a tool's schema becomes one object, while a root of another type stays an error", async () => {
  const branch = (name: string) => ({ type: "object", properties: { [name]: {} }, additionalProperties: false });
  const { newAgent, sent } = await stage({ sim: { type: "anthropic" }, client: "messages" });
  const run = (schema: object) => newAgent({ tools: [{ name: "note", schema }] }).run("Go.");
  expect((await run({ anyOf: [branch("a"), branch("b")] })).ok).toBe(true);
  expect(sent().tools[0].input_schema).toEqual({ ...branch("a"), properties: { a: {}, b: {} } });
  expect((await run({ type: "string" })).ok).toBe(false);
});
