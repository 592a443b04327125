import { LRUCache } from "lru-cache";

/** The most that is kept, for all threads together. */
const MAX_BYTES = 16 * 1024 * 1024;
const IDLE_MS = 15 * 60_000;

const kept = new LRUCache<KeptBytes, Buffer>({
  maxSize: MAX_BYTES,
  sizeCalculation: ({ length }) => length,
  ttl: IDLE_MS,
  ttlAutopurge: true,
  updateAgeOnGet: true,
});
let uses = 0;

/** A place for bytes that can be made again. They are kept from their second use on, if there is room. */
export class KeptBytes {
  #lastUse = 0;

  get(make: () => Buffer): Buffer {
    let bytes = kept.get(this);
    if (bytes === undefined) {
      bytes = make();
      if (this.#lastUse > 0 && this.#findsRoom(bytes.length)) kept.set(this, bytes);
    }
    this.#lastUse = ++uses;
    return bytes;
  }

  /**
   * Evicts only entries that have gone unused for longer than this one. Under plain LRU, threads that take turns and do
   * not all fit would each evict the next one's bytes, and none would ever find its own.
   */
  #findsRoom(length: number): boolean {
    let room = MAX_BYTES - kept.calculatedSize;
    for (const [other, bytes] of kept.rentries() as Iterable<[KeptBytes, Buffer]>) {
      if (room >= length || other.#lastUse > this.#lastUse) break;
      room += bytes.length;
    }
    return room >= length;
  }
}
