import fc from "fast-check";
import { expect, test } from "vitest";
import { createHistoryCache, type HistoryCache } from "../../src/server/body/history-cache.ts";
import { withJoined } from "../../src/server/body/read.ts";
import type { Body } from "../../src/wire/body.ts";

const MIB = 1024 * 1024;
const system = "You are a coding agent. ".repeat(200);
const step = (thread: string, n: number) => ({ role: "user", content: `${thread} step ${n} `.repeat(40) });
const history = (thread: string, steps: number) => Array.from({ length: steps }, (_, n) => step(thread, n));

function parse(cache: HistoryCache, input: unknown[], { tenant = "a", thread = "", lead = "" } = {}): Body {
  const bytes = Buffer.from(JSON.stringify({ lead, system, input, tools: [system] }));
  const caller = { tenant, headers: { "thread-id": thread } };
  return withJoined([bytes], (joined) => cache.parse(joined, "input", caller));
}

const reused = (body: Body, earlier: Body) => body.history!.filter((entry, n) => entry === earlier.history![n]).length;

test.each([
  ["with", (name: string) => name],
  ["without", () => ""],
])("interleaved threads %s a thread header each reuse their whole history", (_, headerOf) => {
  const cache = createHistoryCache(64 * MIB);
  const names = Array.from({ length: 40 }, (_, n) => `thread-${n}`);
  const turn = (steps: number) => names.map((name) => parse(cache, history(name, steps), { thread: headerOf(name) }));
  let earlier = turn(8);
  for (const steps of [10, 12, 14, 16, 18]) {
    const bodies = turn(steps);
    expect(bodies.map((body, n) => reused(body, earlier[n]))).toEqual(names.map(() => steps - 2));
    earlier = bodies;
  }
});

test("a side request under the thread's header, or an early change of length, does not lose the history", () => {
  const cache = createHistoryCache(64 * MIB);
  const first = parse(cache, history("main", 20), { thread: "t" });
  parse(cache, history("title", 1), { thread: "t" });
  expect(reused(parse(cache, history("main", 22), { thread: "t", lead: "billing" }), first)).toBe(20);
});

test("a long history that comes out of nowhere takes the room of others only once it has come again", () => {
  const cache = createHistoryCache(600_000);
  const quiet = parse(cache, history("quiet", 60), { thread: "quiet" });
  const turn = (steps: number) => ["a", "b", "c"].map((thread) => parse(cache, history(thread, steps), { thread }));
  turn(70);
  expect(reused(parse(cache, history("quiet", 60), { thread: "quiet" }), quiet)).toBe(60);
  const [second, third] = [turn(72), turn(74)];
  expect(third.map((body, n) => reused(body, second[n]))).toEqual([72, 72, 72]);
  expect(reused(parse(cache, history("quiet", 60), { thread: "quiet" }), quiet)).toBe(0);
});

test("tenants share nothing, even under the same thread id", () => {
  const cache = createHistoryCache(64 * MIB);
  const first = parse(cache, history("main", 5), { thread: "t" });
  expect(reused(parse(cache, history("main", 5), { thread: "t", tenant: "b" }), first)).toBe(0);
});

test("the oldest histories go when the bytes run out, and a thread's turns take one place", () => {
  const cache = createHistoryCache(200_000);
  const quiet = parse(cache, history("quiet", 10), { thread: "quiet" });
  for (let steps = 10; steps < 40; steps++) parse(cache, history("busy", steps), { thread: "busy" });
  expect(reused(parse(cache, history("quiet", 10), { thread: "quiet" }), quiet)).toBe(10);
  for (let n = 0; n < 10; n++) parse(cache, history("other", 10), { thread: `other-${n}` });
  expect(reused(parse(cache, history("quiet", 10), { thread: "quiet" }), quiet)).toBe(0);
});

test.each([0, 1_000])("a cache of %i bytes keeps nothing", (bytes) => {
  const cache = createHistoryCache(bytes);
  expect(reused(parse(cache, history("t", 3)), parse(cache, history("t", 3)))).toBe(0);
});

test("whatever came before and comes after, a body holds exactly what was sent", () => {
  const entry = fc.oneof(
    fc.constantFrom(1, 10, "a", "ab", null, step("t", 1), step("t", 2)),
    fc.jsonValue({ maxDepth: 2 }),
  );
  const request = fc.record({ input: fc.array(entry), thread: fc.constantFrom("", "t") });
  fc.assert(
    fc.property(fc.array(request), (requests) => {
      const cache = createHistoryCache(MIB);
      const bodies = requests.map(({ input, thread }) => parse(cache, input, { thread }));
      const texts = bodies.map((body) => body.history!.map((e) => e.bytes.toString("utf8", e.start, e.end)));
      expect(texts).toEqual(requests.map(({ input }) => input.map((value) => JSON.stringify(value))));
    }),
    { seed: 9, numRuns: 100 },
  );
});
