import { readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { forget, pruneMemory } from "../../src/memory/upkeep.ts";
import { recallLine } from "../../src/store/records/memory.ts";
import type { Store } from "../../src/store/store.ts";
import { commit, entrance } from "../store/samples.ts";
import { describeOn, describeStores } from "../support/stores.ts";
import { memoryOf } from "./samples.ts";

const DAY = 86_400_000;

describeStores("forgetting", (stores) => {
  let store: Store;
  beforeAll(async () => {
    store = await stores.open();
  });

  test("a forgotten text goes from every thread, and no resent history brings it back", async () => {
    const { tenant, say, search, texts } = memoryOf(store);
    await say(["the code is zebra", "zebra crossing"]);
    await say(["the code is zebra"], { thread: "t2" });
    expect(await forget(store, tenant, { ids: [(await search("code"))[0]!.id] })).toBe(2);
    expect(await say(["the code is zebra"], { thread: "t3" })).toBe(0);
    expect(await texts("zebra code")).toEqual(["zebra crossing"]);
  });

  test("forgetting a thread leaves the same words in another", async () => {
    const { tenant, say, search } = memoryOf(store);
    await say(["zebra"]);
    await say(["zebra"], { thread: "t2" });
    expect(await forget(store, tenant, { thread: "t1" })).toBe(1);
    expect(await say(["zebra"])).toBe(0);
    expect(await search("zebra")).toMatchObject([{ thread: "t2" }]);
  });

  test("a thread is no longer listed under a forgotten prompt, also after its next turn", async () => {
    const { tenant, say } = memoryOf(store);
    const enter = async () =>
      (await store.enterThread(entrance("t1", { tenant, prompt: "the code is" }))).record.prompt;
    await enter();
    await say(["the code is zebra", "a wombat"]);
    await forget(store, tenant, { containing: "wombat" });
    expect(await enter()).toBe("the code is");
    await forget(store, tenant, { containing: "zebra" });
    expect(await enter()).toBe("");
  });

  test("nor under one whose colour codes its memory lacks", async () => {
    const { tenant, say, search } = memoryOf(store);
    await store.enterThread(entrance("t1", { tenant, prompt: "the \x1b[31mcode\x1b[0m is \x1b[" }));
    await say(["the code is zebra"]);
    await forget(store, tenant, { ids: [(await search("zebra"))[0]!.id] });
    expect(await store.getThread({ tenant, thread: "t1" })).toMatchObject({ prompt: "" });
  });

  test("a text to forget is no pattern, and an empty one is refused", async () => {
    const { tenant, say, texts } = memoryOf(store);
    await say(["zebra 100%", "zebra 1000"]);
    expect(await forget(store, tenant, { containing: "ZEBRA 100%" })).toBe(1);
    await expect(forget(store, tenant, { project: "" })).rejects.toThrow("Say what to forget");
    await expect(forget(store, tenant, {})).rejects.toThrow("Say what to forget");
    expect(await texts("zebra")).toEqual(["zebra 1000"]);
  });

  test("a tenant cannot forget another's memory", async () => {
    const { say, search, texts } = memoryOf(store);
    await say(["zebra"]);
    expect(await forget(store, "other", { ids: [(await search("zebra"))[0]!.id] })).toBe(0);
    expect(await texts("zebra")).toEqual(["zebra"]);
  });

  test("it is cut out of the recall results that showed it", async () => {
    const { tenant, say, search } = memoryOf(store, "default");
    await say(["the code is zebra", "the code is public"]);
    const hits = await search("code");
    const text = hits.map((hit) => recallLine(hit.id, { text: hit.text })).join("\n");
    const items = JSON.stringify([{ type: "tool_result", parts: [{ type: "text", text }] }]);
    const round = { id: "s1", kind: "recall", state: "committed", origin: null, items };
    await store.enterThread(entrance("asker"));
    await store.commitTurn(commit("asker", { splices: [{ ...round, memoryIds: hits.map((hit) => hit.id) }] }));
    const known = (await store.readThread({ tenant, thread: "asker" }))!.record;

    await forget(store, tenant, { containing: "zebra" });
    const after = (await store.readThread({ tenant, thread: "asker", known }))!.state!.splices[0]!.items;
    expect(after).not.toContain("zebra");
    expect(after).toContain("the code is public");
  });

  test("a no-store mark covers sub-agents, may come first, and can be lifted", async () => {
    const { tenant, say } = memoryOf(store);
    expect(await store.setNoStore({ tenant, thread: "t1", noStore: true })).toBe(false);
    const stored = (threads: string[]) => Promise.all(threads.map((thread) => say(["zebra"], { thread })));
    expect(await stored(["t1", "t1/agent", "t10"])).toEqual([0, 0, 1]);
    await store.setNoStore({ tenant, thread: "t1", noStore: false });
    expect(await stored(["t1", "t1/agent"])).toEqual([1, 1]);
  });

  test("an import respects a mark that came by header", async () => {
    const { tenant, say } = memoryOf(store);
    await store.enterThread(entrance("t1", { tenant, noStore: true }));
    expect(await say(["zebra"])).toBe(0);
  });

  test("past the cap on age or size, the oldest go first", async () => {
    const own = await stores.open();
    const { say, texts } = memoryOf(own);
    for (const day of [3, 1, 4, 2]) await say([`note ${day}`], { at: day * DAY });
    expect(await pruneMemory(own, { maxAgeDays: 3.5, maxBytes: 1_000 }, 5 * DAY)).toBe(1);
    expect(await pruneMemory(own, { maxAgeDays: 1e300, maxBytes: 12 }, 5 * DAY)).toBe(1);
    expect((await texts("note")).sort()).toEqual(["note 3", "note 4"]);
  });
});

describeOn("sqlite", "forgetting", (stores) => {
  test("leaves neither the text nor its terms in the file", async () => {
    const store = await stores.open();
    const { tenant, say } = memoryOf(store);
    await say(["the code is quokkaz", "the wombatz stays"]);
    await forget(store, tenant, { containing: "quokkaz" });
    await store.close();
    const file = readFileSync(store.location, "latin1");
    expect([file.includes("uokkaz"), file.includes("wombatz")]).toEqual([false, true]);
  });
});
