import { invalidRequest } from "../conversation/failure.ts";
import { Json, missing } from "./json.ts";
import { OPEN_ARRAY, OPEN_OBJECT, Scanner, type Tape } from "./json-scan.ts";
import { LIMITS, tooMany, tooManyEntries } from "./limits.ts";

/** New entries are copied into shared blocks. A block lives as long as any of its entries, so it is kept this small. */
const BLOCK_BYTES = 32 * 1024;

/** A request's body: its history, entry by entry, and its other members. */
export class Body {
  /** The top-level members in their order, null ones too. The history is left out, unless it is not an array. */
  readonly members: ReadonlyMap<string, Json>;
  /** Undefined if the history is absent or not an array. */
  readonly history: readonly Json[] | undefined;

  constructor(members: ReadonlyMap<string, Json>, history: readonly Json[] | undefined) {
    this.members = members;
    this.history = history;
  }

  /** A member, unless it is absent or null. */
  get(key: string): Json | undefined {
    const member = this.members.get(key);
    return member?.kind === "null" ? undefined : member;
  }

  need(key: string): Json {
    const member = this.get(key);
    if (member === undefined) throw missing(key);
    return member;
  }

  get size(): number {
    let size = 0;
    for (const member of this.members.values()) size += member.size;
    for (const entry of this.history ?? []) size += entry.size;
    return size;
  }
}

/**
 * Each member or entry whose bytes equal those of its counterpart in `earlier` is that very object again, so that all
 * work memoized on it is reused. The rest is copied: nothing in the result holds on to `bytes`.
 */
export function parseBody(bytes: Buffer, historyKey: string, earlier?: Body): Body {
  const scanner = new Scanner(bytes);
  if (scanner.peek() !== OPEN_OBJECT) {
    scanner.startTape();
    scanner.value(0);
    scanner.finish();
    throw invalidRequest("The body must be a JSON object.");
  }
  const members = new Map<string, Json>();
  let history: Json[] | undefined;
  for (let more = scanner.enter(), read = 0; more; more = scanner.more(OPEN_OBJECT)) {
    if (++read > LIMITS.members) throw tooMany("The body", LIMITS.members, "members");
    const key = scanner.key();
    if (key === historyKey && scanner.peek() === OPEN_ARRAY) {
      members.delete(key);
      history = readHistory(scanner, key, earlier?.history ?? []);
    } else {
      if (key === historyKey) history = undefined;
      members.set(key, skipKnown(scanner, earlier?.members.get(key)) ?? readMember(scanner, key));
    }
  }
  scanner.finish();
  return new Body(members, history);
}

function readMember(scanner: Scanner, key: string): Json {
  const start = scanner.startTape();
  scanner.value(1);
  return new Json(copyOf(scanner.bytes, start, scanner.position), scanner.takeTape(), key);
}

/** Reuses each entry of `earlier` that is still in its place. A run of new entries shares one block and one tape. */
function readHistory(scanner: Scanner, path: string, earlier: readonly Json[]): Json[] {
  const entries: Json[] = [];
  const list = { path };
  const fresh = { slots: [] as number[], start: 0, end: 0 };
  const keepFresh = () => {
    if (fresh.slots.length === 0) return;
    const block = copyOf(scanner.bytes, fresh.start, fresh.end);
    const tape = compacted(scanner.takeTape(), block.length);
    for (const slot of fresh.slots.splice(0)) entries.push(new Json(block, tape, entries.length, list, slot));
  };
  for (let more = scanner.enter(); more; more = scanner.more(OPEN_ARRAY)) {
    const position = entries.length + fresh.slots.length;
    if (position === LIMITS.history) throw tooManyEntries(path, LIMITS.history);
    const known = skipKnown(scanner, earlier[position]);
    if (known !== undefined || fresh.end - fresh.start > BLOCK_BYTES) keepFresh();
    if (known !== undefined) {
      entries.push(known);
      continue;
    }
    if (fresh.slots.length === 0) fresh.start = scanner.startTape();
    fresh.slots.push(scanner.value(2));
    fresh.end = scanner.position;
  }
  keepFresh();
  return entries;
}

function skipKnown(scanner: Scanner, known: Json | undefined): Json | undefined {
  // A number has no closing byte, so the known `1` would match the start of a new `10`.
  if (known === undefined || known.kind === "number") return undefined;
  scanner.peek();
  const end = scanner.position + known.size;
  if (end > scanner.bytes.length) return undefined;
  if (scanner.bytes.compare(known.bytes, known.start, known.end, scanner.position, end) !== 0) return undefined;
  scanner.position = end;
  scanner.count(known.valueCount);
  return known;
}

/** A tape holds only positions in itself and in its bytes, so for a short one 16 bits a number are enough. */
function compacted(tape: readonly number[], bytes: number): Tape {
  return Math.max(tape.length, bytes) <= 0xffff ? new Uint16Array(tape) : new Uint32Array(tape);
}

/** Not from Node's pool of small buffers: one that lasts would keep the pool's whole block alive. */
function copyOf(bytes: Buffer, start: number, end: number): Buffer {
  const copy = Buffer.allocUnsafeSlow(end - start);
  bytes.copy(copy, 0, start, end);
  return copy;
}
