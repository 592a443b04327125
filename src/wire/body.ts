import { invalidRequest } from "../conversation/failure.ts";
import { Json, missing } from "./json.ts";
import { OPEN_ARRAY, OPEN_OBJECT, Scanner } from "./json-scan.ts";

/** A request's body: its history, entry by entry, and its other members. */
export class Body {
  /** In their order, null ones too. The history is among them only if it is not an array. */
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
    scanner.value(0);
    scanner.finish();
    throw invalidRequest("The body must be a JSON object.");
  }
  const members = new Map<string, Json>();
  let history: Json[] | undefined;
  for (let more = scanner.enter(); more; more = scanner.more(OPEN_OBJECT)) {
    const key = scanner.key();
    if (key === historyKey && scanner.peek() === OPEN_ARRAY) {
      members.delete(key);
      history = readHistory(scanner, key, earlier?.history ?? []);
    } else {
      if (key === historyKey) history = undefined;
      members.set(key, skipKnown(scanner, earlier?.members.get(key)) ?? readValue(scanner, key, 1));
    }
  }
  scanner.finish();
  return new Body(members, history);
}

function readHistory(scanner: Scanner, key: string, earlier: readonly Json[]): Json[] {
  const entries: Json[] = [];
  for (let more = scanner.enter(); more; more = scanner.more(OPEN_ARRAY)) {
    entries.push(skipKnown(scanner, earlier[entries.length]) ?? readValue(scanner, `${key}[${entries.length}]`, 2));
  }
  return entries;
}

function skipKnown(scanner: Scanner, known: Json | undefined): Json | undefined {
  // A number has no closing byte: 10 starts with all of 1.
  if (known === undefined || known.kind === "number") return undefined;
  scanner.peek();
  const end = scanner.position + known.size;
  if (end > scanner.bytes.length) return undefined;
  if (scanner.bytes.compare(known.bytes, known.start, known.end, scanner.position, end) !== 0) return undefined;
  scanner.position = end;
  return known;
}

function readValue(scanner: Scanner, path: string, depth: number): Json {
  scanner.peek();
  const start = scanner.position;
  const tape = scanner.value(depth);
  const own = Buffer.allocUnsafe(scanner.position - start);
  scanner.bytes.copy(own, 0, start, scanner.position);
  return new Json(own, tape, path);
}
