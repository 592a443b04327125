import { expect, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { bestSketches, sketchOf } from "../../src/store/search/vectors.ts";
import { closing, keyOf } from "../server/rig.ts";
import { createAgent } from "../support/agents.ts";
import { gate } from "../support/gate.ts";
import { startGateway } from "../support/gateway.ts";
import { describeStores, select } from "../support/stores.ts";
import { startEmbedder } from "./embedder.ts";

const DECISION = "Postgres, not MySQL.";
const SAID = [DECISION, "Make the header teal.", "Noodles again today.", "It goes out on Friday."];
const QUESTION = "which database did we pick";

async function setUp(more = {}, place?: { dir: string; url?: string }) {
  const [embedder, sim] = [closing(await startEmbedder()), closing(await startSimulator({ type: "openai" }))];
  const config = {
    providers: {
      local: { type: "chat", baseUrl: embedder.baseUrl, models: { small: { price: { input: 2, output: 0 } } } },
      google: { type: "gemini", baseUrl: embedder.baseUrl, apiKey: "key-a" },
      openai: { type: "openai", baseUrl: sim.baseUrl, apiKey: "key-a" },
    },
    routes: { embeddings: "local/small" },
    memory: { enabled: true },
    store: { url: place?.url },
    ...more,
  } as any;
  let skew = 0;
  const gateway = closing(await startGateway(config, { home: place?.dir, now: () => Date.now() + skew }));
  const get = async (path): Promise<any> => (await gateway.api(`/api/${path}`)).json();
  const unindexed = async () => (await get("memory/stats")).unindexed;
  return {
    ...{ embedder, sim, gateway, config, get, unindexed },
    advance: (ms) => (skew += ms),
    remember(texts = SAID, where = {}, role = "user") {
      const memories = texts.map((text) => ({ role, text })) as any;
      const capture = { tenant: "default", project: "shop", thread: "t", at: Date.now(), memories, ...where };
      return gateway.services.store.importMemories(capture);
    },
    indexed: () => expect.poll(unindexed).toBe(0),
    search: async (q = QUESTION, scope: object = { project: "shop" }) =>
      (await get(`memory/search?${new URLSearchParams({ q, ...scope })}`)).hits.map(({ text }) => text),
  };
}

describeStores("search by meaning", (stores) => {
  test("finds what shares no word with the question, within its scope alone, and forgets it whole", async () => {
    const place = await stores.place();
    const { gateway, embedder, remember, indexed, search } = await setUp({}, place);
    await remember();
    await remember(["MySQL here."], { project: "blog", thread: "u" });
    await remember(["Their Postgres."], { tenant: "other" });
    await remember(["psql: postgres is down"], {}, "tool_result");
    await indexed();
    await gateway.services.embedding.catchUp();
    expect(embedder.texts().sort()).toEqual([...SAID, "MySQL here.", "Their Postgres."].sort());
    expect(await search()).toEqual([DECISION]);
    expect(await search(QUESTION, { thread: "u" })).toEqual(["MySQL here."]);
    expect((await search(QUESTION, {})).sort()).toEqual(["MySQL here.", DECISION]);
    expect((await search("psql"))[0]).toBe("psql: postgres is down");

    await gateway.api("/api/memory/forget", { body: { containing: "not MySQL" } });
    expect(await search()).not.toContain(DECISION);
    expect(await select(place, "SELECT memory FROM memory_vectors")).toHaveLength(5);
  });

  test("embeds anew for another model, or for other vectors under the same name, and compares no two kinds", async () => {
    const { gateway, embedder, config, remember, indexed, unindexed, search } = await setUp({}, await stores.place());
    await remember();
    await indexed();
    const held = gate();
    embedder.intercept = (texts) => (texts.length > 1 ? held.opened : undefined);
    await gateway.reconfigure({ ...config, routes: { embeddings: "google/gemini-embedding-001" } });
    expect([await unindexed(), await search(), await search("teal")]).toEqual([4, [], [SAID[1]]]);
    held.open();
    await indexed();
    expect(await search()).toEqual([DECISION]);
    expect(embedder.requests.at(-1)).toMatchObject({
      path: "/v1/models/gemini-embedding-001:batchEmbedContents",
      body: { requests: [{ taskType: "RETRIEVAL_QUERY" }] },
    });

    embedder.dimensions = 600;
    expect(await search()).toEqual([]);
    await indexed();
    expect(await search()).toEqual([DECISION]);
  });

  test("is paid for once by two nodes, and stores nothing of a message that was forgotten meanwhile", async () => {
    const place = await stores.place();
    const { gateway, embedder, remember } = await setUp({}, place);
    const other = closing(await startGateway(undefined, { home: place.dir }));
    const held = gate();
    embedder.intercept = () => held.opened;
    await remember();
    const working = gateway.services.embedding.catchUp();
    await expect.poll(() => embedder.requests).toHaveLength(1);
    await other.api("/api/memory/forget", { body: { containing: "teal" } });
    const second = other.services.embedding.catchUp();
    await Promise.race([second, working]);
    held.open();
    await Promise.all([working, second]);
    await other.services.embedding.catchUp();
    expect(embedder.texts()).toEqual(SAID);
    expect(await select(place, "SELECT memory FROM memory_vectors")).toHaveLength(3);
  });
});

test("a turn is answered while the embedder hangs, and the model's recall then finds it by meaning", async () => {
  const { gateway, embedder, sim, remember, indexed, get } = await setUp();
  const agent = (thread) =>
    createAgent("responses", {
      baseUrl: gateway.url,
      model: "openai/gpt-5.5",
      thread,
      headers: { "x-throughline-project": "shop" },
    });
  const held = gate();
  embedder.intercept = () => held.opened;
  await remember(SAID.slice(1));
  void gateway.services.embedding.catchUp();
  await expect.poll(() => embedder.requests).toHaveLength(1);
  expect((await agent("monday").run(DECISION)).ok).toBe(true);
  held.open();
  await indexed();

  sim.reply({ calls: [{ name: "recall", args: { query: QUESTION } }] }, "That one.");
  expect((await agent("tuesday").run("Remind me.")).ok).toBe(true);
  expect(sim.requests.at(-1)!.raw).toContain(DECISION);
  const { turns } = await get("turns?thread=tuesday");
  expect(turns.flatMap(({ attempts }) => attempts)).toContainEqual(
    expect.objectContaining({ purpose: "embeddings", model: "small" }),
  );
  const { turns: jobs } = await get("turns?purpose=embeddings");
  expect(jobs.map(({ attempts }) => attempts[0])).toContainEqual(
    expect.objectContaining({ cost: expect.closeTo(60e-6, 9) }),
  );
});

test.each([
  ["is down", [503, { error: { message: "Loading." } }]],
  ["refuses everything", [400, { error: { message: "Not an embedding model." } }]],
  ["answers nonsense", [200, { data: [{ embedding: [null] }] }]],
])("while the embedder %s, search goes by words and no message is given up", async (_, reply) => {
  const { gateway, embedder, remember, indexed, unindexed, search, advance } = await setUp();
  embedder.intercept = () => reply;
  await remember();
  await gateway.services.embedding.catchUp();
  expect([await search("postgres"), await unindexed()]).toEqual([[DECISION], 4]);
  embedder.intercept = undefined;
  advance(600_000);
  await indexed();
  expect(await search()).toEqual([DECISION]);
});

test("an embedder that keeps one search waiting is left out of the next ones", async () => {
  const { embedder, remember, indexed, search, advance } = await setUp();
  await remember();
  await indexed();
  embedder.intercept = () => gate().opened;
  expect([await search("postgres"), await search("mysql")]).toEqual([[DECISION], [DECISION]]);
  expect(embedder.texts()).not.toContain("mysql");
  embedder.intercept = undefined;
  advance(60_000);
  expect(await search()).toEqual([DECISION]);
});

test("a text that is too long is shortened, and one that is always refused is not tried for ever", async () => {
  const { gateway, embedder, remember, indexed, search } = await setUp();
  const refusal = [500, { error: { message: "input is too large to process" } }];
  embedder.intercept = (texts) => (texts.some((text) => text.length > 600 || text === "Poison.") ? refusal : undefined);
  const long = `${DECISION} ${"And so on. ".repeat(200)}`;
  await remember([long, "Poison.", ...SAID.slice(1)]);
  await indexed();
  await gateway.restart();
  embedder.requests.length = 0;
  await gateway.services.embedding.catchUp();
  expect([await search(), await search("poison")]).toEqual([[long], expect.arrayContaining(["Poison."])]);
  expect(embedder.texts()).toEqual([QUESTION, "poison"]);
});

test("neither a message nor a query goes to an embedder that its project or key does not allow", async () => {
  const projects = { secret: { allow: ["openai/*"] }, own: { routes: { embeddings: "local/e5-small-v2" } } };
  const { gateway, embedder, remember, indexed, search } = await setUp({ projects });
  await remember(SAID, { project: "secret" });
  await remember([DECISION], { project: "own", thread: "u" });
  await keyOf(gateway, { tenant: "limited", models: ["openai/*"] });
  await remember(SAID, { tenant: "limited" });
  await indexed();
  await gateway.services.embedding.catchUp();
  expect(await search("postgres", { project: "secret" })).toEqual([DECISION]);
  expect(await search("postgres", { project: "shop", tenant: "limited" })).toEqual([DECISION]);
  expect(await search(QUESTION, { project: "own" })).toEqual([DECISION]);
  expect(embedder.texts()).toEqual([`passage: ${DECISION}`, `query: ${QUESTION}`]);
});

test("of a combo, only the first model embeds, even when it fails", async () => {
  const combos = { both: { strategy: "round-robin", targets: ["local/small", "local/large"] } };
  const { embedder, remember, indexed, search } = await setUp({ combos, routes: { embeddings: "both" } });
  await remember();
  await indexed();
  expect([await search(), await search()]).toEqual([[DECISION], [DECISION]]);
  embedder.intercept = () => [503, {}];
  await search();
  expect(new Set(embedder.requests.map(({ model }) => model))).toEqual(new Set(["small"]));
});

test.each([{ routes: {} }, { memory: { enabled: false } }])("with %j, nothing is embedded", async (more) => {
  const { gateway, embedder, remember, unindexed, search } = await setUp(more);
  await remember();
  await gateway.services.embedding.catchUp();
  expect([await search(), await unindexed(), embedder.requests]).toEqual([[], 0, []]);
});

test("the command searches by meaning too, and says so when it cannot", async () => {
  const { gateway, embedder, remember, indexed } = await setUp();
  await remember();
  await indexed();
  expect((await gateway.cli("memory", "search", QUESTION)).stdout).toContain(DECISION);
  embedder.intercept = () => [503, {}];
  expect((await gateway.cli("memory", "search", QUESTION)).stderr).toContain("went by its words");
});

test.each([5, 384, 1536])("among sketches of %i dimensions, a vector's own is the best", (dimensions) => {
  const vectors = Array.from({ length: 32 }, (_, row) =>
    Float32Array.from({ length: dimensions }, (_, at) => (((row >> (at % 5)) & 1) - 0.5) * (1 + (at % 3))),
  );
  const joined = vectors.map((vector, row) => sketchOf(2 ** 40 + row, vector)).join("");
  expect(vectors.map((vector) => bestSketches(joined, vector, 1)[0]! - 2 ** 40)).toEqual([...vectors.keys()]);
});
