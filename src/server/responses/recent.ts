import { LRUCache } from "lru-cache";
import type { Past } from "./history.ts";

const MAX_BYTES = 256 * 1024 * 1024;
/** Roughly what is memoized on an item, besides its bytes. */
const ITEM_OVERHEAD = 1024;
/** A lane goes on from its last response, or from one a little earlier after a retry. */
const PER_LANE = 4;

type Responses = ReadonlyMap<string, Past>;

/**
 * The last responses of every socket's lanes, which can be continued even with `store: false`. One bound covers all
 * sockets: a client whose response has been dropped is told so, and sends its whole history again.
 */
export class RecentResponses {
  readonly #lanes = new LRUCache<object, Responses>({ maxSize: MAX_BYTES, sizeCalculation: sizeOf });

  find(lane: object, id: string): Past | undefined {
    return this.#lanes.peek(lane)?.get(id);
  }

  keep(lane: object, id: string, past: Past): void {
    // One that the lane has left behind, as it does by compacting, would hold a whole history of its own.
    const kept = [...(this.#lanes.peek(lane) ?? [])].filter(([, earlier]) => sharesStart(earlier, past));
    this.#lanes.set(lane, new Map([...kept.slice(1 - PER_LANE), [id, past]]));
  }

  forget(lane: object): void {
    this.#lanes.delete(lane);
  }
}

function sharesStart(a: Past, b: Past): boolean {
  return a.history.length === 0 || a.history[0] === b.history[0];
}

function sizeOf(responses: Responses): number {
  const items = new Set([...responses.values()].flatMap(({ history }) => history));
  let size = ITEM_OVERHEAD;
  for (const item of items) size += item.size + ITEM_OVERHEAD;
  return size;
}
