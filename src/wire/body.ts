import { invalidRequest } from "../conversation/failure.ts";
import { Json, missing } from "./json.ts";
import { OPEN_ARRAY, OPEN_OBJECT, Scanner, type Tape } from "./json-scan.ts";

/** New entries share a block of memory up to this size. Any one of them keeps it all alive. */
const BLOCK_BYTES = 32 * 1024;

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
      members.set(key, skipKnown(scanner, earlier?.members.get(key)) ?? readMember(scanner, key));
    }
  }
  scanner.finish();
  return new Body(members, history);
}

function readMember(scanner: Scanner, key: string): Json {
  return copyOut(scanner.bytes, [scan(scanner, key, 1)])[0] as Json;
}

function readHistory(scanner: Scanner, key: string, earlier: readonly Json[]): Json[] {
  const entries: Json[] = [];
  const fresh: Scanned[] = [];
  const keepFresh = () => {
    if (fresh.length > 0) entries.push(...copyOut(scanner.bytes, fresh.splice(0)));
  };
  for (let more = scanner.enter(); more; more = scanner.more(OPEN_ARRAY)) {
    const index = entries.length + fresh.length;
    const known = skipKnown(scanner, earlier[index]);
    if (known !== undefined || scanner.position - (fresh[0]?.start ?? scanner.position) > BLOCK_BYTES) keepFresh();
    if (known === undefined) fresh.push(scan(scanner, `${key}[${index}]`, 2));
    else entries.push(known);
  }
  keepFresh();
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

interface Scanned {
  readonly path: string;
  readonly start: number;
  readonly tape: Tape;
  readonly end: number;
}

function scan(scanner: Scanner, path: string, depth: number): Scanned {
  scanner.peek();
  return { path, start: scanner.position, tape: scanner.value(depth), end: scanner.position };
}

/** Gives neighbouring values one block and one tape. A buffer from Node's pool would keep others' leavings alive. */
function copyOut(bytes: Buffer, values: readonly Scanned[]): Json[] {
  const [from = 0, to = 0] = [values[0]?.start, values.at(-1)?.end];
  const block = Buffer.allocUnsafeSlow(to - from);
  bytes.copy(block, 0, from, to);
  const tape = new Uint32Array(values.reduce((sum, value) => sum + value.tape.length, 0));
  let slot = 0;
  return values.map((value) => {
    const first = slot;
    for (let at = 0; at < value.tape.length; at++) {
      tape[slot++] = (value.tape[at] as number) + (at % 3 === 2 ? first : value.start - from);
    }
    return new Json(block, tape, value.path, undefined, first);
  });
}
