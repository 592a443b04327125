import { LRUCache } from "lru-cache";
import type { Caller } from "../../turn/ports.ts";
import { type Body, parseBody } from "../../wire/body.ts";
import { header } from "../../wire/headers.ts";

/**
 * Parses a body against the one that it most likely extends, so that all work memoized on their common entries is
 * reused. `parseBody` compares every byte that it reuses: a wrong guess here costs time, and changes nothing.
 */
export interface HistoryCache {
  parse(bytes: Buffer, historyKey: string, caller: Pick<Caller, "tenant" | "headers">): Body;
}

/** Any header that tells conversations apart will do. Which thread a request belongs to is decided elsewhere. */
const THREAD_HEADERS = [
  "x-throughline-thread",
  "thread-id",
  "x-claude-code-session-id",
  "x-claude-code-agent-id",
  "x-session-id",
  "session_id",
];

/** How many bodies a shelf holds. A thread's side requests have its headers, and clients that send none share one shelf. */
const SHELF_SIZE = { named: 4, anonymous: 128 };
/** Short histories cost more memory than their bytes suggest, and little to parse again. */
const MAX_BODIES = 2048;
const PROBES = 8;
const PROBE_BYTES = 48;
/** Roughly what is memoized on an entry, besides its bytes. */
const ENTRY_OVERHEAD = 1536;
/** Roughly what the samples of a history take. */
const NOTE_BYTES = 2048;
/**
 * A history with more entries than this that extends no known one may never come again. So only a few samples of it are
 * kept until it does. Keeping all such histories costs 10% more CPU over the benchmark.
 */
const KEPT_AT_FIRST_SIGHT = 64;
const IDLE_MS = 15 * 60_000;

interface Cached {
  /** Names the bodies that came from one tenant under the same thread headers. */
  readonly shelf: string;
  /** Undefined for a long history that has come only once. */
  readonly body: Body | undefined;
  readonly length: number;
  /** Short samples of its history, as Latin-1, and where in the body each was. */
  readonly probes: readonly { readonly at: number; readonly text: string }[];
}

/** With `maxBytes` 0, nothing is kept. */
export function createHistoryCache(maxBytes: number): HistoryCache {
  if (maxBytes === 0) return { parse: (bytes, historyKey) => parseBody(bytes, historyKey) };
  const shelves = new Map<string, Set<Cached>>();
  const kept = new LRUCache<Cached, true>({
    max: MAX_BODIES,
    maxSize: maxBytes,
    ttl: IDLE_MS,
    ttlAutopurge: true,
    dispose(_, cached) {
      const shelf = shelves.get(cached.shelf);
      if (shelf?.delete(cached) && shelf.size === 0) shelves.delete(cached.shelf);
    },
  });

  function keep(cached: Cached, shelfSize: number): void {
    const size = cached.shelf.length + (cached.body ? footprint(cached.body, cached.length) : NOTE_BYTES);
    if (!kept.set(cached, true, { size }).has(cached)) return;
    const shelf = shelves.get(cached.shelf) ?? new Set();
    shelves.set(cached.shelf, shelf.add(cached));
    const [oldest] = shelf;
    if (oldest && shelf.size > shelfSize) kept.delete(oldest);
  }

  return {
    parse(bytes, historyKey, { tenant, headers }) {
      const names = THREAD_HEADERS.map((name) => header(headers, name));
      const shelf = JSON.stringify([tenant, historyKey, names]);
      const earlier = likeliest(shelves.get(shelf) ?? [], bytes);
      const known = earlier?.body;
      const body = parseBody(bytes, historyKey, known);
      const continues = earlier !== undefined && (known ? supersedes(body, known) : recurs(earlier, bytes));
      if (continues) kept.delete(earlier);
      const isKept = continues || (body.history?.length ?? 0) <= KEPT_AT_FIRST_SIGHT;
      const cached = {
        shelf,
        body: isKept ? body : undefined,
        length: bytes.length,
        probes: sample(bytes, body),
      };
      keep(cached, names.some(Boolean) ? SHELF_SIZE.named : SHELF_SIZE.anonymous);
      return body;
    },
  };
}

function footprint({ history = [], members }: Body, length: number): number {
  return length + (history.length + members.size) * ENTRY_OVERHEAD;
}

/** Samples from the middle of a history, then ever closer to its end. Its start is a prompt that other threads have too. */
function sample(bytes: Buffer, { history = [] }: Body): Cached["probes"] {
  const [first] = history;
  if (first === undefined) return [];
  const start = bytes.indexOf(first.bytes.subarray(first.start, Math.min(first.end, first.start + PROBE_BYTES)));
  const span = history.reduce((sum, entry) => sum + entry.size + 1, -1);
  return Array.from({ length: PROBES }, (_, probe) => {
    const at = start + span - Math.ceil(span / 2 ** (probe + 1));
    return { at, text: bytes.toString("latin1", at, Math.min(at + PROBE_BYTES, start + span)) };
  });
}

/** The body whose samples match furthest into `bytes`. If an early change has shifted them all, the nearest in length. */
function likeliest(shelf: Iterable<Cached>, bytes: Buffer): Cached | undefined {
  let best: Cached | undefined;
  let bestScore = Number.NEGATIVE_INFINITY;
  for (const cached of shelf) {
    const score = agreement(cached, bytes) || -Math.abs(bytes.length - cached.length);
    if (score >= bestScore) [best, bestScore] = [cached, score];
  }
  return best;
}

function agreement({ probes }: Cached, bytes: Buffer): number {
  let agreed = 0;
  for (const { at, text } of probes) {
    for (let index = 0; index < text.length; index++) if (bytes[at + index] !== text.charCodeAt(index)) return agreed;
    agreed = at;
  }
  return agreed;
}

/** Whether the middle of a history that was not kept is in `bytes`, wherever an early change may have moved it. */
function recurs({ probes: [middle] }: Cached, bytes: Buffer): boolean {
  return middle !== undefined && bytes.includes(middle.text, 0, "latin1");
}

/** Whether `body` is a later turn of the same thread. Clients rewrite the last entries, to move a cache breakpoint. */
function supersedes({ history = [] }: Body, { history: earlier = [] }: Body): boolean {
  const tail = Math.max(earlier.length - 3, Math.floor(earlier.length / 2));
  return earlier.length === 0 || earlier.slice(tail).some((entry, index) => entry === history[tail + index]);
}
