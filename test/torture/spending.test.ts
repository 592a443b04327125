import { expect, test } from "vitest";
import { check } from "../../torture/checker.ts";
import { type Ask, type Call, type Evidence, emptyEvidence, type Purpose } from "../../torture/evidence.ts";
import { readMarks, writeMark } from "../../torture/marks.ts";
import { checkSpending, repeatedAfter } from "../../torture/spending.ts";

const marks = (list: string) => readMarks(list.replace(/\w+ \d+/g, "[c1 $&]"));

const ask = (history: string, more: Partial<Ask> = {}) => ({ marks: marks(history), ...more });

/** Its subject is its first mark. */
const call = (purpose: Purpose, list: string, more: Partial<Call> = {}) => ({
  purpose,
  marks: marks(list),
  subjects: marks(list).slice(0, 1).map(writeMark),
  ...more,
});

/** One conversation on node `a`, unless a case says otherwise. Every call comes after every ask. */
function evidenceOf({ asks = [ask("prompt 1, image 1")], calls = [], conversation = {}, ...more }: any): Evidence {
  const seen = { tenant: "red", acknowledged: [], histories: [], turnsBefore: 0 };
  return {
    ...emptyEvidence(),
    asks: asks.map((one, number) => ({ number, conversation: "c1", node: "a", isCompaction: false, ...one })),
    calls: calls.map((one) => ({ answered: true, node: "a", asksBefore: asks.length, ...one })),
    conversations: new Map([
      ["c1", { ...seen, ...conversation }],
      ["c2", { ...seen, turnsBefore: more.laterBeganAt }],
    ]),
    ...more,
  };
}

const detailsOf = (change: object) => [...checkSpending(evidenceOf(change))].map(([, detail]) => detail);

const TURN = call("turn", "prompt 1");
const onTwoNodes = (purpose: Purpose, list: string) => [call(purpose, list), call(purpose, list, { node: "b" })];

/** An image is described on one node, whose request is cut, and then again on another. */
const describedAgain = (cut: Ask["cut"]) => ({
  asks: [ask("prompt 1, image 1", { cut }), ask("prompt 1, image 1", { node: "b" })],
  calls: onTwoNodes("vision", "image 1"),
});

/** The first conversation is refused a field and repaired in the run's first turn. The second meets the same refusal. */
function refusedAgain(laterBeganAt: number) {
  const request = { provider: "p", model: "m", marks: marks("prompt 1") };
  const refused = { ...request, refusedField: "hint_1" };
  return {
    laterBeganAt,
    requests: [refused, request, { ...refused, marks: readMarks("[c2 prompt 1]") }],
    turns: [{ conversation: "c1", ok: true, answered: { by: 1 } }],
  };
}

test.each([
  ["one call for one request", { calls: [TURN] }],
  ["a call for each time that the client asked", { asks: [ask("prompt 1"), ask("prompt 1")], calls: [TURN, TURN] }],
  ["a retry after the provider failed", { calls: [{ ...TURN, answered: false }, TURN] }],
  ["the follow-up to a round", { calls: [TURN, call("turn", "prompt 1, recall 0")] }],
  ["a verdict that the client wanted", { calls: [call("safety", "reply 0")], conversation: { wantsVerdicts: true } }],
  ["a refusal in a conversation that began before its lesson", refusedAgain(0)],
])("the checker accepts %s", (_, change) => {
  expect(detailsOf(change)).toEqual([]);
});

test.each([
  ["a turn on a history that no client sent", { calls: [call("turn", "prompt 2")] }],
  ["a compaction", { calls: [call("compaction", "prompt 1")] }],
  ["a summary", { calls: [call("summary", "prompt 1")] }],
  ["a description of an image that was not shown", { calls: [call("vision", "image 2")] }],
  ["a search that no model called", { calls: [call("search", "search 0")] }],
  ["a verdict", { calls: [call("safety", "reply 0")] }],
  ["notes on a sub-agent", { calls: [call("notes", "prompt 1")], conversation: { isSubAgent: true } }],
  ["an embedding of a no-store thread", { calls: [call("index", "borrowed 1")] }],
])("nobody asked for %s", (_, change) => {
  expect(detailsOf(change)).toEqual([expect.stringContaining("nobody asked")]);
});

test.each([
  ["a turn", { calls: [TURN, TURN] }],
  ["a description", describedAgain(undefined)],
  ["a description that met an outage of the store", describedAgain("store down")],
  ["a note", { calls: onTwoNodes("notes", "prompt 1") }],
  ["an embedding", { calls: onTwoNodes("index", "prompt 1") }],
  [
    "a note whose node went on to another before it was killed",
    { calls: [...onTwoNodes("notes", "prompt 1"), call("notes", "reply 0")], killed: ["a"] },
  ],
])("%s is paid for twice", (_, change) => {
  expect(detailsOf(change)).toEqual([expect.stringContaining("paid for 2 times")]);
});

test("a refusal is paid for twice if its lesson was already learnt", () => {
  expect(detailsOf(refusedAgain(1))).toEqual(["c2 was refused again: hint_1 at p/m for red"]);
});

test.each([
  ["a note that a kill cut", { calls: onTwoNodes("notes", "prompt 1"), killed: ["a"] }, [1, 0]],
  ["a description that a kill cut", describedAgain("killed"), [1, 0]],
  ["a description whose client hung up", describedAgain("disconnected"), [0, 1]],
])("%s is counted apart", (_, change, figures) => {
  const evidence = evidenceOf(change);
  expect(detailsOf(change)).toEqual([]);
  expect([repeatedAfter("killed", evidence), repeatedAfter("disconnected", evidence)]).toEqual(figures);
});

test("the whole check includes the spending", () => {
  expect(check(evidenceOf({ calls: [TURN, TURN] })).map(([count]) => count)).toEqual([
    "calls unasked or paid for twice",
  ]);
});
