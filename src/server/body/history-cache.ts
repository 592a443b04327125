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

/** A thread shares its headers with its side requests, and clients that send none all share one shelf. */
const SHELF_SIZE = { named: 4, anonymous: 128 };
const PROBES = 8;
const PROBE_BYTES = 48;
/** Roughly what is memoized on an entry, besides its bytes. */
const ENTRY_OVERHEAD = 1024;
const IDLE_MS = 15 * 60_000;

interface Cached {
  readonly shelf: string;
  readonly body: Body;
  readonly length: number;
  /** Samples of its bytes, evenly spaced. */
  readonly probes: Buffer;
}

/** With `maxBytes` 0, nothing is kept. */
export function createHistoryCache(maxBytes: number): HistoryCache {
  if (maxBytes === 0) return { parse: (bytes, historyKey) => parseBody(bytes, historyKey) };
  const shelves = new Map<string, Set<Cached>>();
  const kept = new LRUCache<Cached, true>({
    maxSize: maxBytes,
    ttl: IDLE_MS,
    ttlAutopurge: true,
    dispose(_, cached) {
      const shelf = shelves.get(cached.shelf);
      if (shelf?.delete(cached) && shelf.size === 0) shelves.delete(cached.shelf);
    },
  });

  function keep(cached: Cached, shelfSize: number): void {
    const { history = [], members } = cached.body;
    const size = cached.length + cached.shelf.length + (history.length + members.size) * ENTRY_OVERHEAD;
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
      const body = parseBody(bytes, historyKey, earlier?.body);
      if (earlier && supersedes(body, earlier.body)) kept.delete(earlier);
      const cached = { shelf, body, length: bytes.length, probes: sample(bytes) };
      keep(cached, names.some(Boolean) ? SHELF_SIZE.named : SHELF_SIZE.anonymous);
      return body;
    },
  };
}

const probeAt = (length: number, probe: number) => Math.floor((length * probe) / PROBES);

function sample(bytes: Buffer): Buffer {
  const probes = Buffer.alloc(PROBES * PROBE_BYTES);
  for (let probe = 0; probe < PROBES; probe++) {
    const at = probeAt(bytes.length, probe);
    bytes.copy(probes, probe * PROBE_BYTES, at, Math.min(at + PROBE_BYTES, bytes.length));
  }
  return probes;
}

/** The one that agrees with `bytes` furthest in. If an early change has shifted everything, the nearest in length. */
function likeliest(shelf: Iterable<Cached>, bytes: Buffer): Cached | undefined {
  let best: Cached | undefined;
  let bestScore = Number.NEGATIVE_INFINITY;
  for (const cached of shelf) {
    const score = agreement(cached, bytes) || -Math.abs(bytes.length - cached.length);
    if (score >= bestScore) [best, bestScore] = [cached, score];
  }
  return best;
}

function agreement({ length, probes }: Cached, bytes: Buffer): number {
  for (let probe = PROBES - 1; probe > 0; probe--) {
    const at = probeAt(length, probe);
    let same = 0;
    while (same < PROBE_BYTES && bytes[at + same] === probes[probe * PROBE_BYTES + same]) same++;
    if (same === PROBE_BYTES) return at;
  }
  return 0;
}

/** Whether `body` is a later turn of the same thread. Clients rewrite the last entries, to move a cache breakpoint. */
function supersedes({ history = [] }: Body, { history: earlier = [] }: Body): boolean {
  const tail = Math.max(earlier.length - 3, Math.floor(earlier.length / 2));
  return earlier.length === 0 || earlier.slice(tail).some((entry, index) => entry === history[tail + index]);
}
