import type { Chaos } from "./chaos.ts";
import { reusedTokens } from "./checker.ts";
import type { Evidence, Purpose } from "./evidence.ts";
import type { LinkName } from "./links.ts";
import { type Kind, type Mark, writeMark } from "./marks.ts";
import type { Providers } from "./providers.ts";
import { repairedTurns, repeatedAfter } from "./spending.ts";

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

const distinct = (kind: Kind, marks: readonly Mark[]) =>
  new Set(marks.filter((mark) => mark.kind === kind).map(writeMark)).size;

/** How often each feature did its work, as a client or a model saw it. A run goes on until none of these is zero. */
export function featuresIn(evidence: Evidence) {
  const { requests, turns, calls, conversations } = evidence;
  const read = requests.flatMap(({ marks, recalled, briefed }) => [...marks, ...recalled, ...briefed]);
  const made = (...purposes: Purpose[]) => calls.filter((call) => call.answered && purposes.includes(call.purpose));
  return {
    "turns under a project rule": turns.filter(({ ok, conversation }) => ok && conversations.get(conversation)?.allowed)
      .length,
    "turns that a rule barred": turns.filter(({ barred }) => barred).length,
    repairs: repairedTurns(evidence).length,
    "turns answered after a wait": turns.filter(({ ok, waited }) => ok && waited).length,
    "recall rounds": distinct("recall", read),
    "lent searches": distinct("finding", read),
    "images described": distinct("sight", read),
    "replies with a lent verdict": turns.filter(({ judged }) => judged).length,
    "embedding calls": made("query", "index").length,
    briefs: distinct("brief", read),
    "background calls for notes": made("notes").length,
    "notes that a model then read": distinct("fact", read),
  };
}

/** What the run went through. A zero here would make the zeros among the counts mean little. */
export function figuresOf(evidence: Evidence, { counts }: Chaos, { simulators }: Providers) {
  const { requests, turns, refreshes } = evidence;
  const conversations = [...evidence.conversations.values()];
  const continuedOver = (name: LinkName) =>
    turns.filter(({ ok, continued, link }) => ok && continued && link === name).length;
  const faults = sum(Object.values(simulators).map((simulator) => simulator.counts.faults));
  return {
    "successful turns": counts.turns,
    "failed turns": turns.length - counts.turns,
    conversations: conversations.length,
    "sub-agents among them": conversations.filter(({ isSubAgent }) => isSubAgent).length,
    "turns continued on a socket": continuedOver("socket"),
    "turns continued from the store": continuedOver("stored"),
    kills: counts.kills,
    "store outages": counts.outages,
    "upstream faults": faults - requests.filter(({ refusedField }) => refusedField).length,
    "exhausted accounts": counts.exhaustions,
    "client disconnects": turns.filter(({ excuse }) => excuse === "disconnected").length,
    compactions: sum(conversations.map(({ histories }) => histories.length - 1)),
    "steering messages": sum(conversations.map(({ acknowledged }) => acknowledged.length)),
    "values sent back": sum(requests.map(({ values }) => values.filter((value) => evidence.values.has(value)).length)),
    ...featuresIn(evidence),
    "token refreshes": refreshes.length,
    "tokens spent again after a kill in mid-refresh": reusedTokens(evidence).filter((first) => first.interrupted)
      .length,
    "calls paid for again after a kill": repeatedAfter("killed", evidence),
    "calls paid for again after a hang-up": repeatedAfter("disconnected", evidence),
  };
}
