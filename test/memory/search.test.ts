import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { createRecallSession } from "../../src/memory/recall.ts";
import type { Store } from "../../src/store/store.ts";
import { describeStores } from "../support/stores.ts";
import { memoryOf } from "./samples.ts";

describeStores("searching memory", (stores) => {
  let store: Store;
  beforeAll(async () => {
    store = await stores.open();
  });

  test("a resent history is stored once, also when two nodes store it at once", async () => {
    const { say } = memoryOf(store);
    expect(await say(["one", "two", "one"])).toBe(2);
    const counts = await Promise.all([say(["one", "two", "three"]), say(["one", "two", "three"])]);
    expect(counts.sort()).toEqual([0, 1]);
  });

  test.each([
    ["what did we choose for queues?", "We chose NATS as the queue."],
    ["retry_budget", "const retryBudget = 3;"],
    ["budget", "const retryBudget = 3;"],
    ["src/store/sql.ts", "Edited C:\\work\\src\\store\\sql.ts today"],
    ["数据库", "我们把测试数据库迁移到了上海"],
    ["cafe", "Meet at the Café."],
    ["ECONNRESET", "Error: read ECONNRESET\0 at \ud800 socket"],
    ["to be or not", "To be, or not to be"],
  ])("%s finds its text", async (query, text) => {
    const { say, texts } = memoryOf(store);
    await say(["Store the source files in SQL.", "今天天气很好", text]);
    expect((await texts(query))[0]).toBe(text.toWellFormed().replace("\0", "\ufffd"));
  });

  test("query syntax is only text", async () => {
    const { say, texts } = memoryOf(store);
    await say(["alpha beta", "gamma"]);
    for (const query of ['"alpha', "alpha NOT beta", "terms:alpha*", "NEAR(alpha", "'alpha' & !beta", "alpha\\"]) {
      expect(await texts(query), query).toEqual(["alpha beta"]);
    }
    const anything = fc.string({ unit: "binary" });
    await fc.assert(
      fc.asyncProperty(anything, async (text) => {
        await say([`marker ${text}`], { thread: `t${text}`, project: `p${text}` });
        expect(await texts(`marker ${text}`, { thread: `t${text}` })).toHaveLength(1);
      }),
      { seed: 6, numRuns: 60 },
    );
  });

  test("a search stays within its tenant, project or thread", async () => {
    const [ours, theirs] = [memoryOf(store), memoryOf(store)];
    await ours.say(["port one"]);
    await ours.say(["port two"], { thread: "t2" });
    await ours.say(["port three"], { thread: "t3", project: "blog" });
    await theirs.say(["port four"]);
    expect((await ours.texts("port")).sort()).toEqual(["port one", "port three", "port two"]);
    expect((await ours.texts("port", { project: "shop" })).sort()).toEqual(["port one", "port two"]);
    expect(await ours.texts("port", { thread: "t1" })).toEqual(["port one"]);
    expect(await ours.texts("port", { thread: "t1", project: "blog" })).toEqual([]);
  });

  test("an answer borrows from its question, ahead of a newer mention", async () => {
    const { say, texts } = memoryOf(store);
    await say(
      Array.from({ length: 20 }, (_, n) => `filler ${n}`),
      { thread: "filler" },
    );
    await say(["Which port does staging use?", "The port is 6543."]);
    await say(["The port is 1111."], { thread: "t2", at: 9_000 });
    expect((await texts("staging port")).slice(1)).toEqual(["The port is 6543.", "The port is 1111."]);
  });

  test("a hit shows the part that matches, and pages do not overlap", async () => {
    const { say, search } = memoryOf(store);
    await say([`${"padding ".repeat(500)}the zeppelin landed ${"padding ".repeat(500)}`, "zeppelin a", "zeppelin b"]);
    const [hit] = await search("landed");
    expect(hit?.snippet).toMatch(/^….*zeppelin landed.*…$/);
    const pages = [await search("zeppelin", {}, { limit: 2 }), await search("zeppelin", {}, { limit: 2, offset: 2 })];
    expect(pages.flat()).toEqual(await search("zeppelin"));
  });

  test("the tool reads an item in pages, and only within its scope", async () => {
    const [ours, theirs] = [memoryOf(store), memoryOf(store)];
    const long = `zeppelin ${"😀 word ".repeat(1_500)}`;
    await ours.say([long], { project: "blog" });
    await theirs.say(["zeppelin of another tenant"]);
    const [id, foreign] = [(await ours.search("zeppelin"))[0]!.id, (await theirs.search("zeppelin"))[0]!.id];
    const scope = { tenant: ours.tenant, project: "shop", thread: "now" };
    const session = createRecallSession({ store, scope, now: Date.now });
    const recall = (args: object) => session.run(JSON.stringify(args), new AbortController().signal);

    expect(await recall({ id })).toMatchObject({ isError: true, memoryIds: [] });
    expect(await recall({ id: foreign, scope: "all" })).toMatchObject({ isError: true, memoryIds: [] });
    const page = async (offset: number) =>
      JSON.parse((await recall({ id, scope: "all", offset })).text.split("\n")[1]!);
    const first = await page(0);
    expect(first.text + (await page(first.next_offset)).text).toBe(long);
  });
});
