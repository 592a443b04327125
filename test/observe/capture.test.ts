import { expect, test, vi } from "vitest";
import { markChanges } from "../../src/observe/capture/compare.ts";
import { passagesOf } from "../../src/observe/capture/passages.ts";
import { prune } from "../../src/server/pruning.ts";
import { bearer, closing, errorOf, keyOf } from "../server/rig.ts";
import { createAgent } from "../support/agents.ts";
import { startGateway } from "../support/gateway.ts";
import { describeStores, select } from "../support/stores.ts";
import { lastRequest, MODELS, pairs, startProviders, useWorld } from "../support/world.ts";

const capture = { enabled: true };
const listing = { calls: [{ name: "ls", args: { path: "." } }] };
const world = useWorld({ capture });

async function capturesOf(agent, count: number) {
  const turns = await world.turns(agent.thread, count);
  return Promise.all(
    turns.map(async ({ id }) => ({ id, ...(await (await world.gateway.api(`/api/turns/${id}/capture`)).json()) })),
  );
}

const marksIn = ({ conversation }) =>
  conversation
    .filter(({ mark, section }) => mark && section !== "settings")
    .map(({ mark, kind, text }) => `${mark} ${kind}: ${text}`);

test.each(pairs)(
  "%s on %s: keeps what was really sent and received, and marks only what the gateway added",
  async (client, upstream) => {
    const sim = world.sims[upstream];
    const agent = world.agent(client, upstream, { system: "Be brief." });
    sim.reply({ text: "Looking.", ...listing }, "One file.");
    await agent.say("List.").step();
    await world.gateway.api(`/api/threads/${agent.thread}/inbox`, { body: { text: "Mind the gap." } });
    await agent.step();

    const [first, second] = await capturesOf(agent, 2);
    const [{ request, reply }] = second.attempts;
    expect(request.body).toBe(lastRequest(sim).raw);
    expect(request.url).toContain(lastRequest(sim).path);
    expect(reply).toMatchObject({ status: 200, body: expect.stringContaining("file") });
    expect(JSON.parse(second.client.body)).toMatchObject({ model: MODELS[upstream] });
    const told = ({ conversation }) =>
      conversation.filter(({ section, kind }) => /instr|hist/.test(section) && kind !== "reasoning");
    expect(told(second.client).map(({ role, text }) => `${role}: ${text}`)).toEqual([
      ...["system: Be brief.", "user: List.", "assistant: Looking.", 'assistant: {"path":"."}', "tool: result of ls"],
    ]);
    // Reasoning that the client was not given is put back, and Gemini takes no summary of its thoughts.
    expect(
      marksIn(request).filter((mark) => !mark.startsWith(`${upstream === "gemini" ? "stripped" : "added"} reasoning`)),
    ).toEqual([expect.stringMatching(/^added text: .*Mind the gap/s)]);
    expect(first.difference).toBeUndefined();
    expect(second.difference).toMatchObject({ previous: first.id, changes: [] });
    expect(second.difference.appended).toBeGreaterThanOrEqual(4);
  },
);

test("keeps each attempt of a failover with its error, and marks the reasoning that was stripped", async () => {
  await world.gateway.reconfigure({
    ...world.config,
    combos: { both: { targets: [MODELS.messages, MODELS.responses] } },
  });
  const agent = world.agent("messages", "messages");
  world.sims.messages.reply({ items: [{ reasoning: "I ponder." }, { text: "Yes." }] });
  await agent.run("One?");
  world.sims.messages.fail({ type: "raw", status: 500, body: "<html>Bad\0 gateway\u009b</html>" });
  await agent.say("Two?").step({ model: "both" });

  const [, { id, attempts }] = await capturesOf(agent, 2);
  expect(attempts.map(({ reply }) => reply.status)).toEqual([500, 200]);
  expect(attempts.map(({ request }) => marksIn(request))).toEqual([[], ["stripped reasoning: I ponder."]]);
  const show = (...flags: string[]) => world.gateway.cli("turns", id.slice(0, -2), ...flags);
  const printed = await Promise.all([
    show("--request"),
    show("--reply", "--attempt", "1"),
    show("--request", "--attempt", "0"),
    show("--reply", "--attempt", "3"),
  ]);
  expect(printed).toMatchObject([
    { stdout: `${lastRequest(world.sims.responses).raw}\n`, stderr: expect.stringContaining("Attempt 2 of 2") },
    { stdout: "<html>Bad\ufffd gateway\\u009b</html>\n", stderr: expect.stringContaining("HTTP 500") },
    { stdout: expect.stringContaining('"model":"both"') },
    { code: 1, stderr: expect.stringContaining("2 attempt(s)") },
  ]);
});

test("names what differs from the turn before, with its bytes", async () => {
  const tools = ["ls", "read", "shell"].map((name) => ({ name }));
  const agent = world.agent("responses", "responses", { tools, effort: null });
  for (const prompt of ["One.", "Two."]) await agent.run(prompt);
  agent.history[0] = { role: "user", content: "Uno." };
  await agent.say("Three.").step({ tools: [{ name: "ls", description: "New." }, tools[2]] });
  expect((await capturesOf(agent, 3))[2].difference.changes).toMatchObject([
    { section: "tools", name: "ls", after: expect.stringContaining("New.") },
    { section: "tools", name: "read", before: expect.any(String) },
    { section: "history", position: 0, before: '"One."', after: '"Uno."' },
  ]);
});

test("marks what a repair changed, beside the settings that the gateway added", () => {
  const passages = (body: object) => passagesOf(JSON.stringify(body));
  const tool = (parameters: object) => ({ type: "function", function: { name: "ls", parameters } });
  const asked = passages({ temperature: 1, tools: [tool({})], messages: [{ role: "user", content: "Hi." }] });
  const sent = passages({
    stream: true,
    store: false,
    tools: [tool({ type: "object" })],
    messages: [{ role: "user", content: "Hi." }],
  });
  expect(markChanges(asked, sent, asked).filter(({ mark }) => mark)).toMatchObject([
    { name: "temperature", mark: "stripped" },
    { name: "store", mark: "added" },
    { name: "ls", mark: "repaired", before: "{}", text: '{"type":"object"}' },
  ]);
});

test("a failure to capture changes no turn", async () => {
  const broken = vi.spyOn(world.gateway.services.store, "saveCapture").mockRejectedValueOnce(new Error("broken"));
  const agent = world.agent("chat", "chat");
  for (const prompt of ["One.", "Two."]) expect((await agent.run(prompt)).ok).toBe(true);
  const [lost, kept] = await capturesOf(agent, 2);
  expect([lost.error.message, kept.client.body]).toEqual([
    expect.stringContaining("no capture"),
    expect.stringContaining("One."),
  ]);
  broken.mockRestore();
});

describeStores("captures", (stores) => {
  async function start(config: object = { capture }) {
    const clock = { now: Date.UTC(2027, 0, 1) };
    const [place, { providers, sims }] = [await stores.place(), closing(await startProviders())];
    const openai = { ...providers.openai, apiKey: "odd-key-1" };
    const whole = { providers: { openai }, store: { url: place.url }, ...config };
    const gateway = closing(await startGateway(whole, { home: place.dir, now: () => clock.now++ }));
    const agent = (thread: string, options = {}) =>
      createAgent("responses", { baseUrl: gateway.url, model: MODELS.responses, thread, ...options });
    const settled = async () => {
      await expect.poll(() => gateway.services.observer.live()).toEqual([]);
      await gateway.services.observer.flush();
    };
    const rows = async (table: string) => settled().then(() => select(place, `SELECT * FROM ${table}`));
    const held = async () => JSON.stringify([await rows("captures"), await rows("capture_parts")]);
    const threads = async () => [...new Set((await rows("capture_parts")).map(({ thread }) => thread))].sort();
    const latest = async (thread: string, headers?) => {
      await settled();
      const [{ id }] = (await (await gateway.api(`/api/turns?thread=${thread}`, { headers })).json()).turns;
      return { path: `/api/turns/${id}/capture`, reply: await gateway.api(`/api/turns/${id}/capture`) };
    };
    return { gateway, sim: sims.responses, clock, agent, held, threads, latest };
  }

  test("are off until `capture on`, stay after `off`, and go with `clear`", async () => {
    const { gateway, agent, held, latest } = await start({});
    const run = async (action: string) => {
      const { stdout } = await gateway.cli("capture", action);
      await gateway.services.config.reload();
      await agent("t").run(`After ${action}.`);
      return stdout;
    };
    await agent("t").run("Before.");
    expect((await errorOf((await latest("t")).reply)).message).toContain("throughline capture on");
    expect(await run("on")).toContain("Capture is on");
    await held();
    expect(await run("off")).toContain("off, and holds 1 turn");
    expect((await held()).match(/Before|After \w+/g)).toEqual(expect.arrayContaining(["After on"]));
    expect(await held()).not.toMatch(/Before|After off/);
    await run("clear");
    expect(await held()).toBe("[[],[]]");
  });

  test("hold a growing history once, and each turn still reads whole when the earlier ones have expired", async () => {
    const { gateway, sim, clock, agent, held, latest } = await start();
    const growing = agent("t", { system: "haystack ".repeat(1_000) });
    for (let turn = 0; turn < 20; turn++) {
      sim.reply("Fine.");
      if (turn === 19) clock.now += 6 * 86_400_000;
      await growing.run(`needle ${turn}`);
    }
    await agent("other").run("Hello.");
    expect((await held()).match(/needle/g)).toHaveLength(20);
    clock.now += 2 * 86_400_000;
    await prune(gateway.services);
    expect(await (await gateway.api("/api/capture")).json()).toMatchObject({ turns: 2 });
    expect((await (await latest("t")).reply.json()).attempts[0].request.body).toBe(sim.requests[19].raw);
    clock.now += 6 * 86_400_000;
    expect((await latest("t")).reply.status).toBe(404);
    await prune(gateway.services);
    expect(await held()).toBe("[[],[]]");
  });

  test("stay within their bytes, and the oldest go first", async () => {
    const { gateway, sim, agent, threads } = await start({ capture: { enabled: true, maxBytes: 150_000 } });
    sim.script = () => "Fine.";
    for (const thread of "abcde") await agent(thread).run(`${thread} `.repeat(25_000));
    expect(await threads()).toEqual(["d", "e"]);
    expect((await (await gateway.api("/api/capture")).json()).bytes).toBeLessThan(150_000);
  });

  test("hold no credential, even one that a stream splits, and reach only their tenant", async () => {
    const { gateway, sim, agent, held } = await start();
    const [ours, theirs] = [await keyOf(gateway, { tenant: "ours" }), await keyOf(gateway, { tenant: "theirs" })];
    const said = "ghp_Q1w2E3r4T5y6U7i8O9p0A1s2D3f4";
    sim.reply({ calls: [{ name: "shell", args: { command: `login ${said}` } }] });
    const tools = [
      { type: "mcp", server_label: "m", server_url: "https://example.test", authorization: "opaque4mcp" },
      { type: "function", name: "shell" },
    ];
    const headers = { "x-throughline-key": ours.secret, cookie: "crumb5cookie" };
    await agent("t", { apiKey: "login6token", headers, body: { tools } })
      .say(`Use odd-key-1, login6token or PASSWORD="a\\"b7".`)
      .step();
    expect(await held()).not.toMatch(/odd-key|login6|crumb5|opaque4|tlk_|ghp_|Q1w2|D3f4|U7i8/);

    const [{ id }] = (await (await gateway.request("/api/turns", { headers: bearer(ours.secret) })).json()).turns;
    const read = (key, path = `/api/turns/${id}/capture`) => gateway.request(path, { headers: bearer(key.secret) });
    const { client, attempts } = await (await read(ours)).json();
    expect(JSON.stringify(JSON.parse(client.body).input)).toContain("Use [redacted], [redacted] or");
    expect(attempts[0].request.headers.authorization).toBe("[redacted]");
    expect([(await read(theirs)).status, (await read(ours, "/api/capture")).status]).toEqual([404, 403]);
  });

  test("obey no-store, forgetting and deletion, also when the client sends its history again", async () => {
    const { gateway, sim, agent, threads, latest } = await start({ capture, memory: { enabled: true } });
    const forget = (body: object) => gateway.api("/api/memory/forget", { body });
    const agents = [
      agent("by-id"),
      agent("deleted"),
      agent("kept"),
      agent("private", { headers: { "x-throughline-no-store": "true" } }),
    ];
    for (const each of agents) await each.run(`The code is ${each.thread!.replace("-", "")}.`);
    const [hit] = (await (await gateway.api("/api/memory/search?q=byid")).json()).hits;

    await gateway.reconfigure({ ...gateway.services.config.written(), memory: { enabled: false } });
    const others = [agent("by-text"), agent("by-project", { headers: { "x-throughline-project": "p" } })];
    sim.reply({ calls: [{ name: "shell", args: { command: "echo a rather long zebra crossing" } }] });
    for (const each of others) await each.say("Hello.").step({ body: { store: false } });
    expect(await threads()).toEqual(["by-id", "by-project", "by-text", "deleted", "kept"]);

    await forget({ ids: [hit.id] });
    await forget({ containing: "long zebra crossing" });
    await forget({ project: "p" });
    await gateway.api("/api/threads/deleted", { method: "DELETE" });
    for (const each of [agents[0], ...others]) await each.run("Again.");
    expect(await threads()).toEqual(["kept"]);
    expect((await errorOf((await latest("by-text")).reply)).message).toContain("forgotten");
    expect((await errorOf((await latest("private")).reply)).message).toContain("no-store");
  });
});
