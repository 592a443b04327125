import { expect, test } from "vitest";
import { closing } from "../server/rig.ts";
import { createAgent } from "../support/agents.ts";
import { startGateway } from "../support/gateway.ts";
import { describeStores, select } from "../support/stores.ts";
import { lastRequest, MODELS, pairs, startProviders, useWorld } from "../support/world.ts";

let ahead = 0;
const world = useWorld({}, (config) => startGateway(config, { now: () => Date.now() + ahead }));

let prompts = 0;
/** Some thousand tokens that no simulator has cached. */
const long = (words = 1_500) => `prompt ${++prompts} ${"word ".repeat(words)}`;
const tool = (name: string) => ({ name, description: long(200), schema: { type: "object", properties: {} } });

/** A thread with two turns behind it, in which each part of the prompt is a large share. */
async function warm(client, upstream) {
  const agent = world.agent(client, upstream, { system: long(), tools: [tool("ls")] });
  const cached = client === "messages" ? { cache_control: { type: "ephemeral" } } : {};
  agent.body = cached;
  await agent.run(long());
  await agent.run(long());
  return agent;
}

const missesOf = async (agent, count: number) => (await world.turns(agent.thread, count)).map((turn) => turn.cacheMiss);

/** The next reply reports that nothing came from the cache. */
const coldReply = () => ({ text: "Cold.", usage: { input: 9_000, cacheRead: 0, cacheWrite: 9_000, output: 5 } });

test.each(pairs)(
  "%s on %s: a thread that only grows has no miss, and each change is named",
  async (client, upstream) => {
    const agent = await warm(client, upstream);

    const changes = {
      tools: () => Object.assign(agent, { tools: [tool("read"), ...agent.tools!] }),
      instructions: () => Object.assign(agent, { system: long() }),
      history: () => agent.history.splice(0, 1, JSON.parse(JSON.stringify(agent.history[0]).replace("word", "bird"))),
    };
    for (const change of Object.values(changes)) {
      change();
      expect((await agent.run("More.")).ok).toBe(true);
      await agent.run("Again.");
    }
    const causes = (await missesOf(agent, 8)).map((miss) => miss?.cause);
    expect(causes).toEqual([undefined, undefined, "tools", undefined, "instructions", undefined, "history", undefined]);
    // Claude refuses the thinking that was bound to the old prompt, once, and then goes without it.
    expect(world.takeProblems().filter((problem) => !/bound to a different|^droppedReasoning/.test(problem))).toEqual(
      [],
    );
  },
);

test("a miss costs what its tokens cost beyond a read, and usage adds that up by cause", async () => {
  const agent = world.agent("chat", "messages", { model: "claude/claude-sonnet-4-5", system: long(), effort: null });
  await agent.run(long());
  const cached = lastRequest(world.sims.messages).usage!.cacheWrite;
  agent.system = long();
  await agent.run("More.");
  const [first, second] = await world.turns(agent.thread, 2);
  // Sonnet 4.5 costs $3.75 a million tokens to write, and $0.30 to read.
  const cost = expect.closeTo((cached * 3.45) / 1e6, 8);
  expect(second.cacheMiss).toMatchObject({
    cause: "instructions",
    tokens: cached,
    cost,
    previous: first.id,
    idleMs: expect.any(Number),
  });
  const { rows } = await (await world.gateway.api(`/api/usage?by=cause&thread=${agent.thread}`)).json();
  expect(rows).toContainEqual(expect.objectContaining({ cause: "instructions", misses: 1, missCost: cost }));
});

test("with nothing changed it is the time, if enough has passed, and a changed setting or target is named", async () => {
  const agent = await warm("responses", "responses");
  const cold = (pause: number, once = {}) => {
    ahead += pause;
    world.sims.responses.reply(coldReply);
    return agent.say("More.").step(once);
  };
  await cold(60_000);
  await cold(20 * 60_000);
  await cold(20 * 60_000, { effort: "high", body: { max_output_tokens: 999 } });
  await agent.say("Elsewhere.").step({ model: MODELS.messages });
  expect((await missesOf(agent, 6)).slice(2)).toMatchObject([
    { cause: "unknown" },
    { cause: "idle", idleMs: expect.toSatisfy((ms) => ms >= 20 * 60_000) },
    { cause: "settings", detail: "reasoning" },
    { cause: "target", detail: MODELS.responses },
  ]);
});

test("an edit is placed at its item, and a compaction is no miss", async () => {
  const agent = world.agent("responses", "responses", { effort: null });
  for (let turn = 0; turn < 15; turn++) await agent.run(long(300));
  const at = agent.history.findLastIndex(({ role }) => role === "user");
  const edited = agent.history.findIndex(({ role }, position) => role === "user" && position > at / 2);
  agent.history[edited] = { role: "user", content: long(300) };
  await agent.run("More.");
  agent.history = [];
  await agent.run(long());
  expect((await missesOf(agent, 17)).slice(15)).toEqual([
    expect.objectContaining({ cause: "history", item: edited }),
    undefined,
  ]);
});

test("a model that has no cache, and a client that asks for none, never miss", async () => {
  const unpriced = world.agent("chat", "chat", { model: "deepseek/my-own-model" });
  world.sims.chat.reply(...Array(2).fill({ text: "Hm.", usage: { input: 9_000, cacheRead: 0 } }));
  for (const agent of [unpriced, world.agent("messages", "messages")]) {
    await agent.run(long());
    await agent.run(long());
    expect(await missesOf(agent, 2)).toEqual([undefined, undefined]);
  }
});

describeStores("the turn before", (stores) => {
  test("is found after a restart and on another node, as digests alone, until its thread is deleted", async () => {
    const [place, { providers }] = [await stores.place(), closing(await startProviders())];
    const start = async () =>
      closing(await startGateway({ providers, store: { url: place.url } }, { home: place.dir }));
    const [a, b] = [await start(), await start()];
    const agent = createAgent("chat", { baseUrl: a.url, model: MODELS.responses, thread: "t", system: long() });
    await agent.run(long());
    await a.restart();
    await agent.say("More.").step({ tools: [tool("other")] });
    await a.drain();
    await agent.say("More.").step({ baseUrl: b.url, tools: [tool("third")] });
    const read = async () => (await (await b.api("/api/turns?thread=t")).json()).turns.reverse();
    await expect
      .poll(async () => (await read()).map((turn) => turn.cacheMiss?.cause))
      .toEqual([undefined, "tools", "tools"]);
    const turns = await read();
    expect(turns[2].cacheMiss.previous).toBe(turns[1].id);
    const prints = () => select(place, "SELECT print FROM cache_prints");
    expect(await prints()).toEqual([{ print: expect.not.stringContaining("word") }]);
    await b.api("/api/threads/t", { method: "DELETE" });
    expect(await prints()).toEqual([]);
  });
});
