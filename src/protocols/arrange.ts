import { type Item, isFromModel, type ToolCall, type ToolResult, textMessage } from "../conversation/items.ts";
import { amended } from "../memo/amended.ts";
import { betweenSteps } from "../memo/between-steps.ts";
import { LayeredMap } from "../memo/layered-map.ts";
import { joined } from "../memo/lists.ts";
import { memoize, memoizeWith } from "../memo/memoize.ts";
import { cumulativePass, type Place } from "../memo/sections.ts";
import { digest } from "../wire/digest.ts";

/** The strictest of the providers' rules: OpenAI's Chat Completions takes 40 characters. */
const LEGAL_CALL_ID = /^[A-Za-z0-9_-]{1,40}$/;

export interface Arrangement {
  /** True if the history is in the target's own protocol, where a step that is whole stays as the client wrote it. */
  readonly ownProtocol: boolean;
  /** The ids that the target itself issued, by the ids that the client knows them under. It must never change. */
  readonly issuedCallIds: Pick<ReadonlyMap<string, string>, "get">;
}

interface Section {
  readonly items: Item[];
  /** The call ids that have gone out so far, and how many they are. */
  readonly used: LayeredMap<true>;
  calls: number;
  lacksResult: boolean;
  hasStray: boolean;
}

interface Pair {
  readonly call: ToolCall;
  readonly id: string;
  result?: ToolResult;
  /** Whether its result moves up to the end of its step. */
  gathered: boolean;
}

const legalId = ({ callId }: ToolCall) => (LEGAL_CALL_ID.test(callId) ? callId : `call_${digest(callId)}`);
const renamed = memoizeWith((item: ToolCall | ToolResult, callId: string): Item => amended(item, { callId }));
const withCallId = (item: ToolCall | ToolResult, id: string) => (item.callId === id ? item : renamed(item, id));

const missingResult = memoize(
  ({ callId, kind }: ToolCall): ToolResult => ({
    type: "tool_result",
    kind,
    callId,
    isError: true,
    parts: [{ type: "text", text: "The call was interrupted and has no result." }],
  }),
);

const strayResult = memoize((result: ToolResult): Item => {
  const label = textMessage("user", "The result of an earlier tool call:");
  return { ...label, parts: [...label.parts, ...result.parts.filter((part) => part.type !== "tool_reference")] };
});

const arrangeSections = cumulativePass(betweenSteps, (items, arrangement: Arrangement, { previous }: Place<Section>) =>
  arrangeSection(items, arrangement, previous),
);

/**
 * Makes a history one that every provider accepts: each call has a legal, unique id and one result, and the results of a
 * step follow it at once, in the order of its calls. Otherwise one bad item would fail every later turn of its thread.
 */
export function arrange(items: readonly Item[], arrangement: Arrangement): Item[] {
  const sections = arrangeSections(items, arrangement);
  // A result may have come so late that its call is in an earlier section.
  const unanswered = sections.findIndex(({ lacksResult }) => lacksResult);
  const hasLateResult = unanswered >= 0 && sections.slice(unanswered + 1).some(({ hasStray }) => hasStray);
  return hasLateResult ? arrangeSection(items, arrangement).items : joined(sections.map(({ items }) => items));
}

function arrangeSection(items: readonly Item[], arrangement: Arrangement, previous?: Section): Section {
  const arranged: Item[] = [];
  const used = new LayeredMap(previous?.used);
  const section = { items: arranged, used, calls: previous?.calls ?? 0, lacksResult: false, hasStray: false };
  const { steps, pairAt } = pairUp(items, arrangement, section);
  for (let at = 0; at < items.length; at++) {
    const item = items[at] as Item;
    const pair = pairAt[at];
    if (item.type === "tool_call" && pair !== undefined) arranged.push(withCallId(item, pair.id));
    else if (item.type !== "tool_result") arranged.push(item);
    else if (pair === undefined) arranged.push(strayResult(item));
    else if (!pair.gathered) arranged.push(withCallId(item, pair.id));
    if (item.type === "tool_result" && pair === undefined) section.hasStray = true;

    for (const { call, id, result, gathered } of steps.get(at) ?? []) {
      if (gathered) arranged.push(withCallId(result ?? missingResult(call), id));
      if (result === undefined) section.lacksResult = true;
    }
  }
  return section;
}

/** `steps` has each step's calls under the position of its last item. */
function pairUp(items: readonly Item[], { ownProtocol, issuedCallIds }: Arrangement, section: Section) {
  const steps = new Map<number, Pair[]>();
  const pairAt = new Array<Pair | undefined>(items.length);
  const unanswered = new Map<string, Pair[]>();
  const { used } = section;
  const idsInStep = new Set<string>();
  let step: Pair[] = [];

  items.forEach((item, at) => {
    if (item.type === "tool_call") {
      const issued = issuedCallIds.get(item.callId);
      let id = issued !== undefined && !used.get(issued) ? issued : ownProtocol ? item.callId : legalId(item);
      if (!ownProtocol && used.get(id)) id = `call_${digest(`${section.calls}:${item.callId}`)}`;
      used.set(id, true);
      section.calls++;
      const pair: Pair = { call: item, id, gathered: true };
      // A result belongs to the latest step that has its id, and there to the first call without one.
      if (idsInStep.has(item.callId)) unanswered.get(item.callId)?.push(pair);
      else unanswered.set(item.callId, [pair]);
      idsInStep.add(item.callId);
      step.push(pair);
      pairAt[at] = pair;
    } else if (item.type === "tool_result") {
      const pair = unanswered.get(item.callId)?.shift();
      if (pair !== undefined) pair.result = item;
      pairAt[at] = pair;
    }
    const next = items[at + 1];
    if (step.length === 0 || (next !== undefined && isFromModel(next))) return;
    steps.set(at, step);
    step = [];
    idsInStep.clear();
  });

  if (ownProtocol) {
    for (const pairs of steps.values()) {
      const whole = pairs.every(({ call, result }) => result !== undefined && !call.spliced);
      if (whole) for (const pair of pairs) pair.gathered = false;
    }
  }
  return { steps, pairAt };
}
