import { expect, test } from "vitest";
import { prune } from "../../src/server/pruning.ts";
import { commitTurn } from "../../src/store/operations/commit.ts";
import { rig } from "../server/rig.ts";
import { commit, entrance } from "../store/samples.ts";
import { describeStores, select, withSql } from "../support/stores.ts";

const WORDS = { 7: "pelican", 99: "walrus" };
const memories = Array.from(
  { length: 100 },
  (_, n) => ({ role: "tool_result", text: `${WORDS[n] ?? n} ${"hay ".repeat(900)}` }) as const,
);
const scope = { tenant: "default" };

describeStores("a large tool result", (stores) => {
  const found = async (store, query: string) =>
    (await store.searchMemories({ scope, query, limit: 5, offset: 0 })).length;

  test("is stored with its commit, and can be searched soon after", async () => {
    const store = await stores.open();
    await store.enterThread(entrance("t"));
    await store.commitTurn(commit("t", { memories }));
    expect(await store.listMemoryIds({ scope })).toHaveLength(100);
    await expect.poll(() => found(store, "walrus"), { timeout: 30_000 }).toBe(1);
  });

  test("that a crash left unindexed can be forgotten, and is indexed by the next node", async () => {
    const place = await stores.place();
    const { gateway } = await rig({ store: { url: place.url } }, { home: place.dir });
    const { store } = gateway.services;
    await store.enterThread(entrance("t", { at: Date.now() }));
    await withSql(place, (sql) => commitTurn.run(sql, commit("t", { memories }, Date.now())));
    expect(await select(place, "SELECT COUNT(*) AS n FROM memories WHERE terms = ''")).toEqual([{ n: 100 }]);
    await gateway.api("/api/memory/forget", { body: { containing: "pelican" } });
    await prune(gateway.services);
    expect([await found(store, "pelican"), await found(store, "walrus")]).toEqual([0, 1]);
    if (place.url) return;
    await withSql(place, (sql) =>
      sql.run("INSERT INTO memory_index (memory_index, rank) VALUES ('integrity-check', 1)"),
    );
  });
});
