import type { Move, Pin } from "../store/records/threads.ts";
import { type Candidate, comboKey } from "./combos.ts";
import { type ComboRoute, modelsOf, nameOf, type Route } from "./names.ts";
import type { Affinity, RouteQuery } from "./query.ts";

// When a thread leaves the target that it is on, other than by failing over, and how any move is put to its user.

/** The key in a thread's affinity for its history's length and its run, as they were at its last answer. */
const LAST_ANSWER = "answered at";

export function answerMark({ progress }: RouteQuery): Affinity {
  return progress ? { [LAST_ANSWER]: `${progress.items} ${progress.run}` } : {};
}

/** True at a new prompt, and once the history has shrunk, as a compaction leaves it. In mid-run a move costs reasoning. */
export function mayReturn({ progress, affinity }: RouteQuery): boolean {
  const [, items, run] = /^(\d+) (.*)$/.exec(affinity[LAST_ANSWER] ?? "") ?? [];
  return progress !== undefined && run !== undefined && (progress.run !== run || progress.items < Number(items));
}

/** The thread's pin, if it counts for this request. */
export function pinOf({ pin, role, model }: RouteQuery): Pin | undefined {
  return pin && role !== "side" && (pin.asked ?? model) === model ? pin : undefined;
}

const comboOf = (pin: Pin) => `moved at ${pin.at}`;

/**
 * The route of a thread that was moved by hand. A move within its own combo keeps the rest of that to fail over to. Any
 * other does not, since the point of it may be to keep the conversation from those targets.
 */
export function pinnedRoute(pin: Pin, pinned: Route, asked: Route | undefined): ComboRoute {
  const isWithin = asked && "combo" in asked && modelsOf(asked).some((model) => nameOf(model) === nameOf(pinned));
  const members = (isWithin ? [pinned, asked] : [pinned]).map((route) => ({ name: nameOf(route), weight: 1, route }));
  return { combo: comboOf(pin), strategy: "failover", returns: isWithin && asked.returns, members };
}

/** Whether the thread has been moved by hand since its last answer. */
function isJustMoved(query: RouteQuery): boolean {
  const pin = pinOf(query);
  return pin !== undefined && query.affinity[comboKey(comboOf(pin))] === undefined;
}

/** The choices that still hold the thread. A move by hand ends them all, so one to a combo leads to its first choice. */
export function heldChoices(query: RouteQuery): Affinity {
  return isJustMoved(query) ? {} : query.affinity;
}

/**
 * The move that an answer from `taken` makes, if any. `home` is where the thread would have stayed or begun, and `why`
 * tells what kept it from there.
 */
export function moveTo(
  query: RouteQuery,
  taken: Candidate,
  home: Candidate,
  why: () => Move["reason"],
): Move | undefined {
  const [from, to] = [nameOf(home), nameOf(taken)];
  if (from === to) {
    const earlier = query.progress?.target;
    return earlier && isJustMoved(query) ? { from: earlier, to, reason: "hand" } : undefined;
  }
  // A round-robin promises a new thread no member in particular.
  if (home.drawn) return undefined;
  return { from, to, reason: taken.returning ? "return" : why() };
}
