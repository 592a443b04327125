import { expect, onTestFinished, test } from "vitest";
import { locateHome } from "../../src/config/home.ts";
import { createObserver } from "../../src/observe/observer.ts";
import { DAY_MS, HOUR_MS } from "../../src/store/records/usage.ts";
import { describeStores } from "../support/stores.ts";
import { attempt, NOON, turn } from "./sample-turn.ts";

describeStores("turn records and usage", (stores) => {
  async function node(place?: any) {
    place ??= await stores.place();
    const store = await stores.open(place);
    const world = { now: NOON, down: false };
    const saveTurns = (batch: any) => (world.down ? Promise.reject(new Error("down")) : store.saveTurns(batch));
    const observer = createObserver({
      store: { saveTurns, pruneTurns: store.pruneTurns, spendSince: store.spendSince },
      home: locateHome(place.dir),
      now: () => world.now,
    });
    onTestFinished(observer.close);
    const usage = (by: any, tenant?: string) =>
      observer.flush().then(() => store.reportUsage({ by, tenant, since: 0, until: NOON + DAY_MS }));
    const ids = () =>
      observer.flush().then(async () => (await store.listTurns({ limit: 100, offset: 0 })).map(({ id }) => id));
    const enter = (thread: string, epoch: string) =>
      store.enterThread({
        ...{ tenant: "default", thread, epoch, protocol: "responses", at: NOON, inherited: [], affinity: {} },
        ...{ parent: null, project: null, directory: null, prompt: null, runId: null, recall: false, noStore: false },
      });
    return { place, store, world, observer, usage, ids, enter };
  }

  test("each attempt counts for its own target, and the totals survive a restart", async () => {
    const first = await node();
    const failed = attempt({ failure: "cut", cost: 0.5 });
    const second = attempt({ cause: "failover", provider: "google", model: "gemini", account: "g" });
    first.observer.finished(turn({ project: "shop", attempts: [failed, second] }));
    await first.observer.flush();
    first.observer.finished(turn({ tenant: "acme", keyId: "k1", startedAt: NOON + HOUR_MS }));
    await first.observer.close();

    const { usage } = await node(first.place);
    expect((await usage("model")).rows).toMatchObject([
      { provider: "openai", model: "gpt-5", turns: 1, attempts: 2, failedAttempts: 1, cacheRead: 600, cost: 0.75 },
      { provider: "google", model: "gemini", turns: 1, attempts: 1, firstContentMs: 400, cost: 0.25 },
    ]);
    expect((await usage("account")).rows).toMatchObject([{ account: "a" }, { account: "g" }]);
    expect((await usage("project")).rows).toMatchObject([{ project: "shop", cost: 0.75 }, { project: "" }]);
    expect((await usage("key", "acme")).rows).toMatchObject([{ tenant: "acme", keyId: "k1", cost: 0.25 }]);
    expect((await usage("hour")).rows).toMatchObject([{ at: NOON }, { at: NOON + HOUR_MS }]);
    expect((await usage("day")).rows).toMatchObject([{ at: NOON - 12 * HOUR_MS, turns: 2, cost: 1 }]);
  });

  test("an unknown price is unknown, while a refusal and a free model cost nothing", async () => {
    const { observer, usage } = await node();
    const refused = attempt({ provider: "refused", failure: "rate_limited", usage: undefined, cost: undefined });
    const attempts = [refused, attempt({ provider: "free", cost: 0 }), attempt({ provider: "local", cost: undefined })];
    observer.finished(turn({ attempts: [...attempts, attempt()] }));
    const { rows, total } = await usage("provider");
    expect(Object.fromEntries(rows.map(({ provider, cost }) => [provider, cost]))).toEqual({
      openai: 0.25,
      free: 0,
      local: null,
      refused: 0,
    });
    expect(total).toMatchObject({ cost: 0.25, unpriced: 1 });
  });

  test("records go with their thread, and a late one reaches neither it nor its successor", async () => {
    const { store, observer, usage, ids, enter } = await node();
    await Promise.all([enter("gone", "1"), enter("reused", "1"), enter("kept", "1")]);
    for (const thread of ["gone", "reused", "kept"]) observer.finished(turn({ id: thread, thread, epoch: "1" }));
    expect(await ids()).toEqual(["gone", "kept", "reused"]);

    for (const thread of ["gone", "reused"]) await store.deleteThread({ tenant: "default", thread, at: NOON });
    await enter("reused", "2");
    for (const thread of ["gone", "reused"]) observer.finished(turn({ thread, epoch: "1" }));
    expect(await ids()).toEqual(["kept"]);
    expect(await store.getThread({ tenant: "default", thread: "gone" })).toBeUndefined();
    expect((await usage("tenant")).total.turns).toBe(5);
  });

  test("what ends while the store is down is saved once, when it is back", async () => {
    const { observer, world, usage, ids } = await node();
    world.down = true;
    observer.finished(turn({ id: "one" }));
    await observer.flush();
    observer.finished(turn({ id: "two" }));
    expect(await ids()).toEqual([]);
    expect(await observer.spentToday("provider", "openai")).toBe(0.5);
    world.down = false;
    expect(await ids()).toEqual(["one", "two"]);
    expect((await usage("model")).total).toMatchObject({ turns: 2, cost: 0.5 });
  });

  test("names and numbers that a database would refuse do not cost the batch", async () => {
    const { observer, usage } = await node();
    const odd = { uncached: Number.NaN, cacheRead: -5, cacheWrite: 1.4, output: 1e300 };
    const model = `a\0\ud800${"x".repeat(100_000)}`;
    observer.finished(turn({ model, project: "\0", attempts: [attempt({ model, usage: odd, cost: Number.NaN })] }));
    observer.finished(turn());
    expect((await usage("model")).total).toMatchObject({ turns: 2, uncached: 100, cacheRead: 300, cost: 0.25 });
  });

  test("today's spend counts this node's turns at once, other nodes' soon, and starts again at midnight", async () => {
    const here = await node();
    const there = await node(here.place);
    expect(await here.observer.spentToday("key", "k1")).toBe(0);
    here.observer.finished(turn({ keyId: "k1" }));
    expect(await here.observer.spentToday("key", "k1")).toBe(0.25);

    there.observer.finished(turn({ keyId: "k2" }));
    await Promise.all([here.observer.flush(), there.observer.flush()]);
    here.world.now = NOON + 12 * HOUR_MS - 1;
    expect(await here.observer.spentToday("provider", "openai")).toBe(0.5);
    expect(await here.observer.spentToday("key", "k1")).toBe(0.25);
    here.world.now += 1;
    expect(await here.observer.spentToday("provider", "openai")).toBe(0);
  });

  test("records expire and are capped in number, and usage outlives them", async () => {
    const { store, observer, usage, ids } = await node();
    const ages = { ancient: 500, old: 31, a: 3, b: 2, c: 1 };
    for (const [id, days] of Object.entries(ages)) observer.finished(turn({ id, startedAt: NOON - days * DAY_MS }));
    expect(await ids()).toEqual(["c", "b", "a"]);
    expect((await usage("model")).total.turns).toBe(4);
    await store.pruneTurns({ maxTurns: 2, turnsBefore: 0, usageBefore: 0 });
    expect(await ids()).toEqual(["c", "b"]);
  });
});
