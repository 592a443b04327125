import { afterEach, describe, expect, it, vi } from "vitest";
import { DEFAULT_RECALL_LIMITS } from "../../src/memory/budget.ts";
import { createRecallSession } from "../../src/memory/recall.ts";

const FINISH = /Do not call recall again/;
const ONE_HIT = '{"id":"m1","role":"user","at":"1970-01-01T00:00Z","thread":"old","text":"text of m1"}'.length;
const never = new AbortController().signal;
const memory = (id, text = `text of ${id}`) => ({
  ...{ id, text, snippet: text, role: "user", at: 0 },
  ...{ project: "app", thread: "old", previous: null, next: null },
});

/** Every search finds as many memories as it asks for, and none of them twice. */
function start(limits = {}, overrides = {}) {
  let issued = 0;
  const clock = { now: 0 };
  const store = {
    searchMemories: vi.fn(async ({ limit }) => Array.from({ length: limit }, () => memory(`m${++issued}`))),
    fetchMemories: async ({ ids }) => ids.map((id) => memory(id, "x".repeat(30_000))),
    ...overrides,
  };
  const session = createRecallSession({
    store,
    limits: { ...DEFAULT_RECALL_LIMITS, ...limits },
    scope: { tenant: "t", project: "app", thread: "new" },
    now: () => clock.now,
  });
  const recall = (input: object = { query: "q", limit: 1 }, signal = never) =>
    session.run(JSON.stringify(input), signal);
  return { session, recall, clock, store };
}

afterEach(() => vi.useRealTimers());

describe("the recall budget", () => {
  it("keeps the last 20 seconds for the answer", () => {
    const { session, clock } = start();
    clock.now = 279_999;
    expect(session.stopReason()).toBeUndefined();
    clock.now = 280_000;
    expect([session.stopReason(), session.remainingMs()]).toEqual(["time", 20_000]);
  });

  it("asks the model to finish with its 24th result, and runs no 25th", async () => {
    const { session, recall, store } = start();
    for (let count = 1; count < 24; count++) expect((await recall()).text).not.toMatch(FINISH);
    expect(await recall()).toEqual({ text: expect.stringMatching(FINISH), isError: false, memoryIds: ["m24"] });
    expect(await recall()).toEqual({ text: expect.stringMatching(FINISH), isError: true, memoryIds: [] });
    expect([session.stopReason(), session.recalls, store.searchMemories.mock.calls.length]).toEqual([
      "execution",
      24,
      24,
    ]);
  });

  it("shows 30 items a search and 64 in all, even to recalls that start together", async () => {
    const { session, recall } = start();
    const results = await Promise.all([1, 2, 3].map(() => recall({ query: "q", limit: 100 })));
    expect(results.map((result) => result.memoryIds.length)).toEqual([30, 30, 4]);
    expect(session.stopReason()).toBe("items");
  });

  it("charges nothing for reading an item that it has shown", async () => {
    const { recall } = start({ items: 2 });
    await recall();
    expect((await recall({ ids: ["m7", "m8", "m1"] })).memoryIds).toEqual(["m7", "m1"]);
  });

  it("leaves out what would pass the limit on bytes", async () => {
    const { session, recall } = start({ resultBytes: 20_000 });
    const { text, memoryIds } = await recall({ ids: ["m1", "m2", "m3"] });
    expect([memoryIds, session.stopReason()]).toEqual([["m1", "m2"], "result_bytes"]);
    expect(text).toContain("Left out for lack of budget: 1 more.");
  });

  it.each([
    [128_000, 4_096],
    [8_000, 2_000],
  ])("of %i tokens keeps %i for the answer, and warns at twice that", async (tokens, reserve) => {
    const { session, recall } = start({ tokens });
    session.spend(tokens - 2 * reserve - 1);
    expect((await recall()).text).not.toMatch(FINISH);
    session.spend(1);
    expect((await recall()).text).toMatch(FINISH);
    session.spend(reserve - 1);
    expect(session.stopReason()).toBeUndefined();
    session.spend(1);
    expect(session.stopReason()).toBe("tokens");
  });

  it("stalls on the third result in a row with nothing new, where a new page is something new", async () => {
    const { session, recall } = start();
    for (const offset of [0, 0, 0, 8000, 0, 8000]) await recall({ id: "m1", offset });
    expect(session.stopReason()).toBeUndefined();
    expect((await recall({ id: "m1" })).text).toMatch(FINISH);
    expect(session.stopReason()).toBe("stalled");
  });

  it.each([
    ["time", { timeMs: 1000, executions: 1, resultBytes: ONE_HIT, items: 1, tokens: 1 }],
    ["execution", { executions: 1, resultBytes: ONE_HIT, items: 1, tokens: 1 }],
    ["result_bytes", { resultBytes: ONE_HIT, items: 1, tokens: 1 }],
    ["items", { items: 1, tokens: 1 }],
  ])("names %s before the limits that follow it", async (reason, limits) => {
    const { session, recall, clock } = start(limits);
    await recall();
    session.spend(1);
    clock.now = 1000;
    expect(session.stopReason()).toBe(reason);
  });
});

describe("a recall whose search hangs or fails", () => {
  const hanging = { searchMemories: () => new Promise(() => {}) };

  it("rejects as soon as the turn is cancelled", async () => {
    const { session, recall } = start({}, hanging);
    const cancel = new AbortController();
    const results = Promise.allSettled([recall(undefined, cancel.signal), recall(undefined, cancel.signal)]);
    setImmediate(() => cancel.abort("left"));
    expect(await results).toEqual(Array(2).fill({ status: "rejected", reason: "left" }));
    expect(session.recalls).toBe(0);
  });

  it("gives up in time for the answer", async () => {
    vi.useFakeTimers();
    const { recall, clock } = start({}, hanging);
    const result = recall();
    await vi.advanceTimersByTimeAsync(0);
    clock.now = 280_001;
    await vi.advanceTimersByTimeAsync(280_001);
    expect(await result).toMatchObject({ isError: true, text: expect.stringMatching(FINISH) });
  });

  it("passes on the store's failure", async () => {
    const { recall } = start({}, { searchMemories: () => Promise.reject(new Error("disk full")) });
    await expect(recall()).rejects.toThrow("disk full");
  });
});

describe("recall's arguments", () => {
  it.each([
    ['{"query": "unfinished', /not valid JSON/],
    ["", /Give a `query`/],
    ["[]", /expected object/],
    ['{"query": 7}', /^query: /],
    ['{"query": "q", "scope": "world"}', /^scope: .*"project"/],
    ['{"query": "q", "offset": -1}', /^offset: /],
    [JSON.stringify({ ids: [..."123456789"] }), /^ids: .*8/],
  ])("%s goes back to the model as an error", async (json, problem) => {
    const { session } = start();
    expect(await session.run(json, never)).toEqual({
      text: expect.stringMatching(problem),
      isError: true,
      memoryIds: [],
    });
  });

  it("may all be present, with empty values for those not meant", async () => {
    const result = await start().recall({ query: "q", scope: null, id: "", ids: [], limit: 0, offset: 0 });
    expect(result.memoryIds).toHaveLength(10);
  });
});
