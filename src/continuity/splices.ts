import { type Item, isFromModel, isInstruction } from "../conversation/items.ts";
import { memoize } from "../memo/memoize.ts";
import type { NewSplice } from "../store/operations/commit.ts";
import type { SpliceRow } from "../store/records/threads.ts";
import { type History, ownKey } from "./keys.ts";
import { reviveItem, type StoredItem, storeItem } from "./stored-item.ts";

/** A place in a history: beside the item with this key. */
export interface Anchor {
  readonly key: string;
  readonly side: "before" | "after";
  /** The keys of the reasoning that lies between the place and that item. A client may or may not resend it. */
  readonly across?: readonly string[];
}

export interface Insertion {
  readonly anchor: Anchor;
  readonly items: readonly Item[];
}

/** Items that the gateway added to a thread. They go back in together, or not at all. */
export interface Splice extends Omit<SpliceRow, "items"> {
  readonly insertions: readonly Insertion[];
}

/** A splice whose items are still being collected. It gets its anchors from the reply around them. */
export type Draft = Pick<NewSplice, "id" | "kind" | "origin" | "entry" | "holder" | "memoryIds" | "proposals">;

/** The kind of a splice that holds calls to gateway tools, and their results. Stores know it by the first such tool. */
export const TOOL_ROUND = "recall";

export function spliceRowOf({ insertions, ...splice }: Splice): SpliceRow {
  return {
    ...splice,
    items: JSON.stringify(insertions.map(({ anchor, items }) => ({ anchor, items: items.map(storeItem) }))),
  };
}

export function spliceOf({ items, ...row }: SpliceRow): Splice {
  const stored: { anchor: Anchor; items: StoredItem[] }[] = JSON.parse(items);
  return { ...row, insertions: stored.map(({ anchor, items }) => ({ anchor, items: items.map(reviveItem) })) };
}

/** How a thread's splices relate to the history of one request. */
export interface Fit {
  readonly holding: Splice[];
  /** The ids of the splices whose reply is in the history for the first time. */
  readonly confirmed: string[];
  /** The ids of the splices whose reply never reached the client. */
  readonly undelivered: string[];
}

export function fitSplices(history: History, splices: readonly Splice[]): Fit {
  const fit: Fit = { holding: [], confirmed: [], undelivered: [] };
  if (splices.length === 0) return fit;
  const positions = positionsOf(history);
  const itemAfter = (key: string) => nextTurn(history.items, positions.get(key) ?? history.items.length);

  for (const splice of splices) {
    const anchors = splice.insertions.map(({ anchor }) => anchor.key);
    const isConfirmed = splice.state === "confirmed";
    if (anchors.every((key) => positions.has(key))) {
      const [key = ""] = anchors;
      const anchor = history.items[positions.get(key) ?? -1];
      const next = itemAfter(key);
      const answered = (anchor !== undefined && isFromModel(anchor)) || (next !== undefined && isFromModel(next));
      // A compaction may keep the user's messages and drop the replies. The splice was part of what it summarized.
      if (isConfirmed && !answered && next !== undefined && anchor?.type === "message") continue;
      fit.holding.push(splice);
      if (!isConfirmed && answered) fit.confirmed.push(splice.id);
    } else if (!isConfirmed && splice.origin !== null && positions.has(splice.origin)) {
      const next = itemAfter(splice.origin);
      // A new message where the reply should be means that the user rewound. But after a tool's result, that message may
      // have been part of the very request that the splice went into.
      const isResult = history.items[positions.get(splice.origin) ?? -1]?.type === "tool_result";
      const rewound = splice.state === "delivered" && !isResult && next !== undefined && !isFromModel(next);
      if (!rewound) fit.undelivered.push(splice.id);
    }
  }
  return fit;
}

/** The next item that is neither a tool's result nor an instruction. */
function nextTurn(items: readonly Item[], position: number): Item | undefined {
  for (let at = position + 1; at < items.length; at++) {
    const item = items[at] as Item;
    if (item.type !== "tool_result" && item.type !== "tools" && !isInstruction(item)) return item;
  }
  return undefined;
}

const positionsOf = memoize(({ keys }: History): ReadonlyMap<string, number> => {
  const positions = new Map<string, number>();
  keys.forEach((key, position) => {
    if (key !== "") positions.set(key, position);
  });
  return positions;
});

/** Several splices at one place keep their order. A splice whose anchor is no longer in the history is left out. */
export function applySplices(history: History, splices: readonly Splice[]): History {
  if (splices.length === 0) return history;
  const positions = positionsOf(history);
  const inserted = new Map<number, Item[]>();
  for (const { anchor, items } of splices.flatMap((splice) => splice.insertions)) {
    let at = positions.get(anchor.key);
    if (at === undefined) continue;
    const step = anchor.side === "after" ? 1 : -1;
    while (anchor.across?.includes(history.keys[at + step] ?? "")) at += step;
    if (anchor.side === "after") at++;
    inserted.set(at, [...(inserted.get(at) ?? []), ...items]);
  }

  const items: Item[] = [];
  const keys: string[] = [];
  for (let at = 0; at <= history.items.length; at++) {
    for (const item of inserted.get(at) ?? []) {
      items.push(item);
      keys.push(ownKey(item));
    }
    const item = history.items[at];
    if (item === undefined) break;
    items.push(item);
    keys.push(history.keys[at] ?? "");
  }
  return { items, keys };
}

/**
 * The position of the item that a request ends at, to anchor what is added next. A tool's result is preferred to the text
 * after it, which clients are apt to rewrite. Trailing reasoning and instructions do not count.
 */
export function endOf({ items, keys }: History): number {
  const counts = (item: Item, at: number) => keys[at] !== "" && item.type !== "reasoning";
  const last = items.findLastIndex(counts);
  for (let at = last; at >= 0 && !isFromModel(items[at] as Item); at--) {
    if (items[at]?.type === "tool_result" && keys[at] !== "") return at;
  }
  return last;
}
