import { expect, test } from "vitest";
import { check } from "../../torture/checker.ts";
import { emptyEvidence } from "../../torture/evidence.ts";
import { readMarks } from "../../torture/marks.ts";

const marks = (list: string) => readMarks(list.replace(/\w+ \d+/g, "[c1 $&]"));
const FIRST = "prompt 1, steer 1, steer 2";

/** Two turns of one conversation. Each case changes one thing about the second, or about what the client saw. */
function countsAfter({ second = {}, conversation = {}, ...more }: any) {
  const request = {
    provider: "openai",
    account: "a",
    model: "m",
    recalled: [],
    briefed: [],
    isSummary: false,
    refusedValues: false,
  };
  const seen = { tenant: "red", acknowledged: marks("steer 1, steer 2"), histories: [marks("reply 0, reply 1")] };
  const violations = check({
    ...emptyEvidence(),
    requests: [
      { ...request, marks: marks(FIRST), values: [] },
      { ...request, marks: marks(`${FIRST}, reply 0`), values: ["blob"], ...second },
    ],
    values: new Map([["blob", 0]]),
    conversations: new Map([
      ["c1", { ...seen, ...conversation }],
      ["c2", { tenant: "blue", acknowledged: [], histories: [] }],
    ]),
    ...more,
  });
  return [...new Set(violations.map(([count]) => count))];
}

const arrival = (...conversations: string[]) => ({ target: "a/m", conversations });
const refresh = (interrupted: boolean) => ({ account: "a", token: "t", interrupted });

test.each([
  ["a faithful history", {}],
  ["reasoning kept from another account", { second: { account: "b", values: [] } }],
  [
    "steering that a recall found, quoted for a summary",
    {
      second: { isSummary: true, marks: marks(`${FIRST}, recall 0, steer 1`) },
      conversation: { histories: [marks("reply 0")] },
    },
  ],
  ["content at a target that its rule allows", { conversation: { allowed: ["a/m"] }, arrivals: [arrival("c1")] }],
  ["content without a rule at any target", { conversation: { allowed: [] }, arrivals: [arrival("c2")] }],
  ["a killed node's stream", { turns: [{ endings: 0, excuse: "killed" }] }],
  ["a token spent again after a kill", { refreshes: [refresh(true), refresh(false)] }],
])("the checker accepts %s", (_, change) => {
  expect(countsAfter(change)).toEqual([]);
});

test.each([
  ["values sent to the wrong issuer", { second: { account: "b" } }],
  ["values sent to the wrong issuer", { second: { model: "other" } }],
  ["values sent to the wrong issuer", { complaints: ["foreignValues: a blob was not issued here"] }],
  ["values sent to the wrong tenant", { second: { marks: marks("prompt 1, reply 0, borrowed 1") } }],
  ["values sent to the wrong tenant", { second: { recalled: readMarks("[c2 prompt 1]") } }],
  ["values sent to the wrong tenant", { second: { briefed: readMarks("[c2 fact 1]") } }],
  [
    "values sent to the wrong tenant",
    { calls: [{ purpose: "query", marks: readMarks("[c1 recall 0][c2 prompt 1]"), subjects: ["q"] }] },
  ],
  ["content at a target that was not allowed", { conversation: { allowed: ["a/other"] }, arrivals: [arrival("c1")] }],
  ["content at a target that was not allowed", { conversation: { allowed: ["b/m"] }, arrivals: [arrival("c2", "c1")] }],
  ["values lost", { second: { values: [] } }],
  ["history lost or doubled", { turns: [{ endings: 1, answered: { history: marks("prompt 1, prompt 2"), by: 1 } }] }],
  [
    "history lost or doubled",
    {
      second: { marks: marks(`${FIRST}, reply 0, prompt 2, prompt 2`) },
      turns: [{ endings: 1, answered: { history: marks("prompt 1, reply 0, prompt 2"), by: 1 } }],
    },
  ],
  ["history lost or doubled", { turns: [{ endings: 1, link: "stored", forgotten: true }] }],
  ["steering lost", { second: { marks: marks("prompt 1, steer 1, reply 0") } }],
  ["steering lost", { conversation: { acknowledged: marks("queue 3") } }],
  ["steering doubled", { second: { marks: marks(`${FIRST}, reply 0, steer 2`) } }],
  ["steering doubled", { second: { marks: marks("summary 9, prompt 2, steer 2") } }],
  ["steering out of order", { second: { marks: marks("prompt 1, steer 2, steer 1, reply 0") } }],
  ["streams with no ending", { turns: [{ endings: 0 }] }],
  ["streams with two endings", { turns: [{ endings: 2, excuse: "killed" }] }],
  ["stuck threads", { conversation: { stuck: "400" } }],
  ["refresh tokens spent twice", { refreshes: [refresh(false), refresh(true)] }],
])("the checker counts %s (%#)", (count, change) => {
  expect(countsAfter(change)).toEqual([count]);
});
