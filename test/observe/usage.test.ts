import { expect, onTestFinished, test } from "vitest";
import { resolveRange } from "../../src/observe/range.ts";
import { Calendar, HOUR_MS } from "../../src/store/records/calendar.ts";
import { startGateway } from "../support/gateway.ts";
import { describeStores, select } from "../support/stores.ts";
import { attempt, NOON, turn } from "./sample-turn.ts";

test.each([
  ["Asia/Kathmandu", "yesterday", "yesterday", "2026-01-13T18:15", "2026-01-14T18:15"],
  ["Pacific/Kiritimati", " Today ", undefined, "2026-01-15T10:00", "2026-01-15T13:00"],
  ["Asia/Kolkata", "24h", undefined, "2026-01-14T11:30", "2026-01-15T12:30"],
  ["UTC", "2026-01-02 14:20", "2026-01-02T14:50", "2026-01-02T14:15", "2026-01-02T15:00"],
  // Days of 25 and 23 hours, of which the last has no midnight.
  ["America/New_York", "2025-11-02", "2025-11-02", "2025-11-02T04:00", "2025-11-03T05:00"],
  ["America/Santiago", "2025-09-07", "2025-09-07", "2025-09-07T04:00", "2025-09-08T03:00"],
])("in %s, %s until %s is from %s to %s in UTC", (zone, since, until, from, to) => {
  expect(resolveRange({ since, until }, new Calendar(zone), NOON)).toEqual({
    since: Date.parse(`${from}Z`),
    until: Date.parse(`${to}Z`),
    timeZone: zone,
  });
});

describeStores("usage and lists through the API", (stores) => {
  async function world() {
    const place = await stores.place();
    const gateway = await startGateway(
      { providers: {}, store: { url: place.url } },
      { now: () => NOON, home: place.dir },
    );
    onTestFinished(gateway.close);
    const { store, observer } = gateway.services;
    return {
      gateway,
      place,
      get: async (path: string): Promise<any> => (await gateway.api(`/api/${path}`)).json(),
      record: (fields: any) => observer.finished(turn({ epoch: fields.thread && `e-${fields.thread}`, ...fields })),
      enter: (thread: string, fields = {}) =>
        store.enterThread({
          ...{ tenant: "default", thread, epoch: `e-${thread}`, protocol: "responses", at: NOON, inherited: [] },
          ...{ parent: null, project: null, directory: null, prompt: null, runId: null, recall: false, noStore: false },
          ...{ affinity: {}, ...fields },
        }),
    };
  }

  test("a day is the caller's own, also in a zone that is not whole hours from UTC", async () => {
    const { get, record } = await world();
    for (const time of ["18:10", "18:20", "18:40"]) record({ startedAt: Date.parse(`2026-01-14T${time}Z`) });
    const days = async (zone: string) => (await get(`usage?by=day&timeZone=${zone}`)).rows.map((row: any) => row.turns);
    expect(await days("Asia/Kathmandu")).toEqual([1, 2]);
    expect(await days("Asia/Kolkata")).toEqual([2, 1]);
    expect(await days("UTC")).toEqual([3]);
    const yesterday = "since=yesterday&until=yesterday&timeZone=Asia/Kolkata";
    expect((await get(`usage?${yesterday}`)).total.turns).toBe(2);
    expect((await get(`turns?${yesterday}`)).turns).toHaveLength(2);
    // Without a zone, a range still covers every hour that it touches.
    const hour = Date.parse("2026-01-14T18:00Z");
    expect((await get(`usage?since=${hour + HOUR_MS / 2}&until=${hour + HOUR_MS / 2 + 1}`)).total.turns).toBe(3);

    for (const [query, named] of [
      ["timeZone=Mars", "Mars"],
      ["since=2026-02-30", "2026-02-30"],
      ["since=today&until=yesterday", "ends before it starts"],
    ]) {
      expect((await get(`usage?${query}`)).error.message).toContain(named);
    }
  });

  test("usage adds up by thread, purpose and cause of a miss, and a deleted thread keeps its cost but no name", async () => {
    const { gateway, get, record, enter } = await world();
    await enter("dear", { prompt: "Port the parser." });
    await enter("gone");
    const judge = attempt({ purpose: "safety", provider: "judge", cost: 1 });
    record({
      thread: "dear",
      attempts: [attempt({ cost: 4 }), judge],
      cacheMiss: { cause: "idle", cost: 3, tokens: 9 },
    });
    record({ thread: "gone", attempts: [attempt({ cost: 2 })], cacheMiss: { cause: "tools", cost: 1.5 } });
    record({ purpose: "embeddings", attempts: [attempt({ cost: 0.5 })] });
    await gateway.api("/api/threads/gone", { method: "DELETE" });

    const byThread = await get("usage?by=thread");
    expect(byThread.rows).toMatchObject([
      { thread: "dear", prompt: "Port the parser.", cost: 5 },
      { thread: null, cost: 2 },
      { thread: "", cost: 0.5 },
    ]);
    expect(byThread.misses).toMatchObject([
      { cause: "idle", misses: 1, missedTokens: 9, missCost: 3 },
      { cause: "tools", missCost: 1.5 },
    ]);
    expect((await get("usage?by=purpose")).rows).toMatchObject([
      { purpose: "turn", turns: 2, cost: 6 },
      { purpose: "safety", turns: 0, attempts: 1, cost: 1 },
      { purpose: "embeddings", turns: 0, cost: 0.5 },
    ]);
    expect((await get("usage?threadPrefix=de&purpose=turn")).total).toMatchObject({ turns: 1, cost: 4 });
    expect((await get("turns?purpose=safety")).turns).toMatchObject([{ thread: "dear" }]);
  });

  test("the totals do not grow with the number of threads", async () => {
    const { get, record, place } = await world();
    for (let n = 0; n < 50; n++) record({ epoch: `e-${n}` });
    expect(await get("usage?by=thread&limit=3")).toMatchObject({ rows: [{}, {}, {}], total: { turns: 50 } });
    expect(await select(place, "SELECT at FROM usage")).toHaveLength(1);
  });

  test("turns and threads are filtered, searched and paged without a gap, and a turn is found by its id's start", async () => {
    const { get, record, enter } = await world();
    for (let n = 0; n < 300; n++) record({ id: `t${1000 + n}`, attempts: [attempt({ cost: n % 7 })] });
    record({ id: "odd%", project: "/srv/Shop", outcome: "failed", failure: "timeout", startedAt: NOON - 5 });
    async function pages(list: string, query: string) {
      const ids = [];
      for (let after = ""; after !== undefined; ) {
        const page = await get(`${list}?${query}${after && `&after=${encodeURIComponent(after)}`}`);
        ids.push(page[list].map(({ id }: any) => id));
        after = page.next;
      }
      return ids;
    }
    for (const order of ["newest", "cost"]) {
      const ids = (await pages("turns", `order=${order}&limit=110`)).flat();
      expect([ids.length, new Set(ids).size, ids[0]]).toEqual([301, 301, order === "cost" ? "t1006" : "t1000"]);
    }
    expect(await pages("turns", "outcome=completed&limit=300")).toHaveLength(1);
    expect(await pages("turns", "q=shop+TIMEOUT")).toEqual([["odd%"]]);
    expect(await get("turns/od")).toMatchObject({ id: "odd%" });
    expect((await get("turns/t12")).error.message).toContain("Several turns");
    expect((await get("turns/%25")).error.message).toContain("no record");

    await Promise.all([enter("a", { prompt: "Über 100% sure" }), enter("b", { project: "shop" }), enter("c")]);
    expect(await pages("threads", "limit=2")).toEqual([["a", "b"], ["c"]]);
    expect(await pages("threads", `q=${encodeURIComponent("Über SURE %")}`)).toEqual([["a"]]);
    expect(await pages("threads", "project=")).toEqual([["a", "c"]]);
  });
});
