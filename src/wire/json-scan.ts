import { type FailureError, invalidRequest } from "../conversation/failure.ts";
import { LIMITS, tooManyValues } from "./limits.ts";

const MAX_DEPTH = 256;

export const QUOTE = 0x22;
export const OPEN_OBJECT = 0x7b;
export const OPEN_ARRAY = 0x5b;
const CLOSE_OBJECT = 0x7d;
const CLOSE_ARRAY = 0x5d;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const COLON = 0x3a;

/**
 * Three numbers for each value and each key, in document order: where it starts, where it ends, and the position in the
 * tape of whatever follows it and its children. Offsets count from where the tape was started.
 */
export type Tape = ArrayLike<number>;

const byteSet = (members: string) =>
  Uint8Array.from({ length: 256 }, (_, b) => +members.includes(String.fromCharCode(b)));
const ESCAPE = byteSet('"\\/bfnrt');
const HEX = byteSet("0123456789abcdefABCDEF");
const IN_SCALAR = byteSet("0123456789+-.Eabcdefghijklmnopqrstuvwxyz");
const SCALAR = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;

/** The shared tape is thrown away once it has grown past this, so that one huge body does not hold memory for good. */
const MAX_SPARE_SLOTS = 64 * 1024;
/** All scanners write here, so a tape must be taken before another is started. */
const slots: number[] = [];

function lengthenTape(): void {
  if (slots.push(0, 0, 0) <= 3 * LIMITS.values) return;
  slots.length = 0;
  throw tooManyValues();
}

/** Checks JSON's grammar and notes where each value lies, without building any value. */
export class Scanner {
  readonly bytes: Buffer;
  position = 0;
  readonly #words: DataView;
  #slot = 0;
  #origin = 0;
  #values = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.#words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Skips white space, and returns the next byte without taking it. */
  peek(): number | undefined {
    let byte = this.bytes[this.position];
    while (byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09) byte = this.bytes[++this.position];
    return byte;
  }

  /** Starts a tape at the next value, and returns where that begins. */
  startTape(): number {
    this.peek();
    this.#slot = 0;
    this.#origin = this.position;
    return this.position;
  }

  takeTape(): number[] {
    const tape = slots.slice(0, this.#slot);
    if (slots.length > MAX_SPARE_SLOTS) slots.length = 0;
    this.count(tape.length / 3);
    return tape;
  }

  /** Counts values against the limit for the whole text: those of each tape, and those that the caller skips. */
  count(values: number): void {
    this.#values += values;
    if (this.#values > LIMITS.values) throw tooManyValues();
  }

  /** Takes the next value, which lies `depth` containers deep, and returns its position in the tape. */
  value(depth: number): number {
    const first = this.peek();
    const slot = this.#slot;
    this.#slot += 3;
    if (slot === slots.length) lengthenTape();
    slots[slot] = this.position - this.#origin;
    if (first === QUOTE) this.#string();
    else if (first === OPEN_OBJECT || first === OPEN_ARRAY) this.#container(first, depth + 1);
    else this.#scalar();
    slots[slot + 1] = this.position - this.#origin;
    slots[slot + 2] = this.#slot;
    return slot;
  }

  /** Takes a container's opening bracket, and says whether anything is inside. */
  enter(): boolean {
    const close = this.bytes[this.position++] === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY;
    if (this.peek() !== close) return true;
    this.position++;
    return false;
  }

  /** Takes what follows a container's child, and says whether another child comes. */
  more(open: number): boolean {
    const byte = this.peek();
    if (byte !== COMMA && byte !== (open === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY)) throw this.#unexpected();
    this.position++;
    return byte === COMMA;
  }

  /** Takes a member's key and its colon. */
  key(): string {
    if (this.peek() !== QUOTE) throw this.#unexpected();
    const start = this.position;
    this.#string();
    const key: string = JSON.parse(this.bytes.toString("utf8", start, this.position));
    this.#colon();
    return key;
  }

  finish(): void {
    if (this.peek() !== undefined) throw this.#unexpected();
  }

  #container(open: number, depth: number): void {
    if (depth > MAX_DEPTH) throw invalidRequest(`The JSON is nested more than ${MAX_DEPTH} levels deep.`);
    if (!this.enter()) return;
    do {
      if (open === OPEN_OBJECT) {
        if (this.peek() !== QUOTE) throw this.#unexpected();
        this.value(depth);
        this.#colon();
      }
      this.value(depth);
    } while (this.more(open));
  }

  #colon(): void {
    if (this.peek() !== COLON) throw this.#unexpected();
    this.position++;
  }

  #string(): void {
    const bytes = this.bytes;
    let at = this.position + 1;
    for (;;) {
      at = skipPlain(this.#words, at, bytes.length);
      if (bytes[at] !== BACKSLASH) break;
      const escaped = bytes[at + 1] ?? 0;
      if (ESCAPE[escaped] === 1) at += 2;
      else if (escaped === 0x75 && this.#isHex(at + 2)) at += 6;
      else break;
    }
    this.position = at;
    if (bytes[at] !== QUOTE) throw this.#unexpected();
    this.position++;
  }

  #isHex(start: number): boolean {
    for (let at = start; at < start + 4; at++) if (HEX[this.bytes[at] ?? 0] !== 1) return false;
    return true;
  }

  #scalar(): void {
    let end = this.position;
    while (IN_SCALAR[this.bytes[end] ?? 0] === 1) end++;
    if (!SCALAR.test(this.bytes.toString("latin1", this.position, end))) throw this.#unexpected();
    this.position = end;
  }

  #unexpected(): FailureError {
    const cause =
      this.position < this.bytes.length ? `unexpected character at byte ${this.position}` : "it ends too soon";
    return invalidRequest(`The body is not valid JSON: ${cause}.`);
  }
}

/** The position of the next quote, backslash or control character, or else `end`. It tests eight bytes at a time. */
function skipPlain(words: DataView, start: number, end: number): number {
  let at = start;
  for (; at + 8 <= end; at += 8) {
    const first = specialIn(words.getInt32(at, true));
    const second = specialIn(words.getInt32(at + 4, true));
    if ((first | second) !== 0) return first !== 0 ? at + lowestByte(first) : at + 4 + lowestByte(second);
  }
  while (at < end && (specialIn(words.getUint8(at)) & 0x80) === 0) at++;
  return at;
}

/**
 * Tests four bytes at once for a quote, a backslash or a control character. The top bit of the first such byte is set in
 * the result, and later bytes may be flagged falsely. It works because subtracting n from a byte below n sets its top bit.
 * One XOR moves the quote next to the control characters, so one subtraction finds both. The other makes a backslash zero.
 */
function specialIn(word: number): number {
  return (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & 0x80808080;
}

const lowestByte = (bits: number) => (31 - Math.clz32(bits & -bits)) >> 3;
