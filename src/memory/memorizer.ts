import type { Joined } from "../continuity/threads.ts";
import type { Item } from "../conversation/items.ts";
import { memoriesOf } from "./capture.ts";

/** Stages an item for memory. With its `key`, later turns know that they need not stage it again. */
export type Memorize = (item: Item, key?: string) => void;

/** Stages what is new in a turn's history, and returns the way to stage more. The store drops what it has already. */
export function startMemorizing({ transaction, history, run }: Joined, enabled: boolean): Memorize {
  const { record, captured } = transaction.state;
  if (!enabled || run === undefined || record.noStore) return () => {};
  const memorize: Memorize = (item, key = "") => transaction.addMemories(key, memoriesOf(item));
  history.keys.forEach((key, at) => {
    if (key !== "" && !captured.has(key)) memorize(history.items[at] as Item, key);
  });
  return memorize;
}
