import { type Item, isFromModel } from "../conversation/items.ts";
import type { Store } from "../store/store.ts";
import type { History } from "./keys.ts";

/** How many of a history's latest replies are tried first. */
const RECENT_KEYS = 4;

/** Where a history comes from. */
export interface Origin {
  /** The thread that the latest of its replies was delivered to, if there is just one. */
  readonly thread: string | undefined;
  /** The keys that the search tried and the ledger does not have. */
  readonly unknown: readonly string[];
}

export async function findOrigin(store: Store, tenant: string, { items, keys }: History): Promise<Origin> {
  const replies = keys.filter((_, at) => isReply(items[at] as Item)).reverse();
  const unknown: string[] = [];
  for (const batch of [replies.slice(0, RECENT_KEYS), replies.slice(RECENT_KEYS)]) {
    if (batch.length === 0) break;
    const rows = await store.lookUpLedger({ tenant, thread: "", keys: batch });
    const owners = new Map(rows.map((row) => [row.key, row.thread]));
    for (const key of batch) {
      const thread = owners.get(key);
      if (thread === undefined) unknown.push(key);
      else if (thread !== null) return { thread, unknown };
    }
  }
  return { thread: undefined, unknown };
}

const isReply = (item: Item) => isFromModel(item) || item.type === "compaction";
