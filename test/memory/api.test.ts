import { expect, test } from "vitest";
import { createKey } from "../../src/server/access/keys.ts";
import { prune } from "../../src/server/pruning.ts";
import { useWorld } from "../support/world.ts";
import { memoryOf } from "./samples.ts";

const world = useWorld({ memory: { enabled: true } });
const hits = async (query: string, headers = {}) =>
  (await (await world.gateway.api(`/api/memory/search?${query}`, { headers })).json()).hits;

test("what a turn said is found as soon as it ends, once, under its project and without its secret", async () => {
  const agent = world.agent("responses", "gemini", { headers: { "x-throughline-project": "shop" } });
  world.sims.gemini.reply("Noted.", "Fine.");
  await agent.run(`The zeppelin key is sk-${"a1".repeat(12)}`);
  await agent.run("Thanks.");
  const text = "The zeppelin key is [redacted]";
  expect(await hits("q=zeppelins&project=shop&limit=")).toEqual([
    {
      id: expect.any(String),
      project: "shop",
      thread: agent.thread,
      role: "user",
      at: expect.any(Number),
      text,
      snippet: text,
    },
  ]);
  expect(await hits("q=zeppelin&project=blog")).toEqual([]);
  expect(await (await world.gateway.api("/api/memory/stats")).json()).toMatchObject({
    enabled: true,
    projects: [{ project: "shop", threads: 1, items: 4 }],
  });

  const forgetting = await world.gateway.api("/api/memory/forget", { body: { containing: "zeppelin" } });
  expect(await forgetting.json()).toEqual({ forgotten: 1 });
  await world.gateway.restart();
  world.sims.gemini.reply("Again.");
  await agent.run("Once more.");
  expect(await hits("q=zeppelin")).toEqual([]);
});

test("a thread writes nothing once it is marked, by a header or by the command", async () => {
  await world.agent("chat", "chat", { headers: { "x-throughline-no-store": "1" } }).run("A private walrus.");
  const agent = world.agent("messages", "messages");
  await agent.run("Hello.");
  await world.gateway.cli("memory", "no-store", agent.thread!);
  await agent.run("Another private walrus.");
  expect(await hits("q=walrus")).toEqual([]);
});

test.each([
  ["/api/memory/search", undefined, "q:"],
  ["/api/memory/search?q=%20", undefined, "q: must not be empty"],
  ["/api/memory/search?q=a&limit=many", undefined, "limit:"],
  ["/api/memory/forget", {}, "give either ids"],
  ["/api/memory/forget", { ids: ["m1"], project: "shop" }, "give either ids"],
  ["/api/memory/forget", { project: "", thread: "t1" }, "project: must not be empty"],
  ["/api/memory/forget", { projet: "shop", containing: "a" }, "projet"],
])("%s with %j is refused", async (path, body, cause) => {
  const response = await world.gateway.api(path, { body });
  expect([response.status, (await response.json()).error.message]).toEqual([400, expect.stringContaining(cause)]);
});

test("the gateway's pruning removes what is past the age cap", async () => {
  const { say, texts } = memoryOf(world.gateway.services.store);
  await say(["an old narwhal"], { at: Date.now() - 366 * 86_400_000 });
  await say(["a new narwhal"], { at: Date.now() });
  await prune(world.gateway.services);
  expect(await texts("narwhal")).toEqual(["a new narwhal"]);
});

// Last, since every request needs a key from here on.
test("a client key reaches its own tenant's memory, and no other's", async () => {
  const { store } = world.gateway.services;
  await memoryOf(store, "red").say(["a red ocelot"]);
  await memoryOf(store, "blue").say(["a blue ocelot"]);
  const headers = { authorization: `Bearer ${(await createKey(store, { tenant: "red" }, Date.now())).secret}` };
  expect(await hits("q=ocelot", headers)).toMatchObject([{ text: "a red ocelot" }]);
  expect((await world.gateway.api("/api/memory/search?q=ocelot&tenant=blue", { headers })).status).toBe(403);
  await world.gateway.api("/api/memory/forget", { headers, body: { containing: "ocelot" } });
  expect(await hits("q=ocelot&tenant=red")).toEqual([]);
  expect(await hits("q=ocelot&tenant=blue")).toMatchObject([{ text: "a blue ocelot" }]);
});
