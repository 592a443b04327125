import { type FailureError, invalidRequest } from "../conversation/failure.ts";
import { EncodedText, RawJson, type Text } from "../conversation/text.ts";
import { OPEN_ARRAY, OPEN_OBJECT, QUOTE, Scanner, type Tape } from "./json-scan.ts";
import { LIMITS, tooManyEntries } from "./limits.ts";

export type JsonKind = "object" | "array" | "string" | "number" | "boolean" | "null";

type Parent = { readonly path: string };

/** A shorter string is decoded at once: an `EncodedText` for it would cost more than it saves. */
const LONG_TEXT = 96;

/**
 * A view of a JSON value in its bytes. Reading it as a type that it does not have throws an `invalid_request` failure
 * that names the field, so a decoder needs no checks of its own.
 */
export class Json extends RawJson {
  readonly #tape: Tape;
  readonly #slot: number;
  readonly #parent: Parent | undefined;
  readonly #key: string | number;

  /** The tape's offsets count from the first of `bytes`. The `key` of an outermost value is its whole path. */
  constructor(bytes: Buffer, tape: Tape, key: string | number, parent?: Parent, slot = 0) {
    super(bytes, tape[slot], tape[slot + 1]);
    this.#tape = tape;
    this.#slot = slot;
    this.#parent = parent;
    this.#key = key;
  }

  static parse(source: Buffer | string | RawJson, path = ""): Json {
    if (source instanceof Json) return source;
    const bytes = source instanceof RawJson ? source.bytes.subarray(source.start, source.end) : source;
    const scanner = new Scanner(typeof bytes === "string" ? Buffer.from(bytes) : bytes);
    const start = scanner.startTape();
    scanner.value(0);
    scanner.finish();
    return new Json(start === 0 ? scanner.bytes : scanner.bytes.subarray(start), scanner.takeTape(), path);
  }

  get kind(): JsonKind {
    switch (this.bytes[this.start]) {
      case QUOTE:
        return "string";
      case OPEN_OBJECT:
        return "object";
      case OPEN_ARRAY:
        return "array";
      case 0x74:
      case 0x66:
        return "boolean";
      case 0x6e:
        return "null";
      default:
        return "number";
    }
  }

  get path(): string {
    const parent = this.#parent?.path ?? "";
    if (typeof this.#key === "number") return `${parent}[${this.#key}]`;
    return parent === "" ? this.#key : `${parent}.${this.#key}`;
  }

  /** How many values it consists of, itself and any keys included. */
  get valueCount(): number {
    return (this.#next(this.#slot) - this.#slot) / 3;
  }

  /** An error about this value, where `problem` reads on from its name: "must not be empty". */
  invalid(problem: string): FailureError {
    return invalidRequest(`${this.path === "" ? "The body" : `'${this.path}'`} ${problem}.`, this.path || undefined);
  }

  /** A member, unless it is absent or null. Of repeated keys the last counts, as in `JSON.parse`. */
  get(key: string): Json | undefined {
    this.object();
    let found = -1;
    for (let slot = this.#slot + 3, end = this.#next(this.#slot); slot < end; slot = this.#next(slot + 3)) {
      if (this.#isKey(slot, key)) found = slot + 3;
    }
    if (found < 0) return undefined;
    const member = new Json(this.bytes, this.#tape, key, this, found);
    return member.kind === "null" ? undefined : member;
  }

  need(key: string): Json {
    const member = this.get(key);
    if (member === undefined) throw missing(this.path === "" ? key : `${this.path}.${key}`);
    return member;
  }

  /** Every member, null ones too. */
  members(): Map<string, Json> {
    this.object();
    const members = new Map<string, Json>();
    for (let slot = this.#slot + 3, end = this.#next(this.#slot); slot < end; slot = this.#next(slot + 3)) {
      const key = this.#stringAt(slot);
      members.set(key, new Json(this.bytes, this.#tape, key, this, slot + 3));
    }
    return members;
  }

  object(): this {
    return this.#expect("object");
  }

  list(limit: number = LIMITS.list): Json[] {
    this.#expect("array");
    const elements: Json[] = [];
    for (let slot = this.#slot + 3, end = this.#next(this.#slot); slot < end; slot = this.#next(slot)) {
      if (elements.length === limit) throw tooManyEntries(this.path, limit);
      elements.push(new Json(this.bytes, this.#tape, elements.length, this, slot));
    }
    return elements;
  }

  string(): string {
    return this.#expect("string").#stringAt(this.#slot);
  }

  /** For content that is usually passed on unread. */
  text(): Text {
    return this.#expect("string").size > LONG_TEXT ? new EncodedText(this.raw()) : this.string();
  }

  oneOf<const Choice extends string>(choices: readonly Choice[]): Choice {
    const value = this.string();
    const choice = choices.find((candidate) => candidate === value);
    if (choice === undefined) throw this.invalid(`must be one of ${choices.join(", ")}`);
    return choice;
  }

  number(): number {
    return Number(this.#expect("number").toString());
  }

  boolean(): boolean {
    return this.#expect("boolean").bytes[this.start] === 0x74;
  }

  value(): unknown {
    return JSON.parse(this.toString());
  }

  /** The value's bytes. Keep these and not the view, which would keep its parents alive too. */
  raw(): RawJson {
    return new RawJson(this.bytes, this.start, this.end);
  }

  #expect(kind: JsonKind): this {
    if (this.kind !== kind) throw this.invalid(`must be ${article(kind)}, not ${article(this.kind)}`);
    return this;
  }

  #next(slot: number): number {
    return this.#tape[slot + 2] as number;
  }

  #isKey(slot: number, key: string): boolean {
    const start = (this.#tape[slot] as number) + 1;
    const size = (this.#tape[slot + 1] as number) - 1 - start;
    if (size < key.length) return false;
    for (let at = 0; at < size; at++) {
      const byte = this.bytes[start + at] as number;
      if (byte === 0x5c || byte > 0x7f) return this.#stringAt(slot) === key;
      if (byte !== key.charCodeAt(at)) return false;
    }
    return true;
  }

  #stringAt(slot: number): string {
    const inner = this.bytes.toString("utf8", (this.#tape[slot] as number) + 1, (this.#tape[slot + 1] as number) - 1);
    return inner.includes("\\") ? JSON.parse(`"${inner}"`) : inner;
  }
}

export function missing(path: string): FailureError {
  return invalidRequest(`'${path}' is required.`, path);
}

function article(kind: JsonKind): string {
  if (kind === "null") return kind;
  return kind === "object" || kind === "array" ? `an ${kind}` : `a ${kind}`;
}
