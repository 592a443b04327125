import { type FailureError, invalidRequest } from "../conversation/failure.ts";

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
 * tape of whatever follows it and its children. Offsets count from the start of the outermost value.
 */
export type Tape = ArrayLike<number>;

const byteSet = (members: string) =>
  Uint8Array.from({ length: 256 }, (_, b) => +members.includes(String.fromCharCode(b)));
const ESCAPE = byteSet('"\\/bfnrt');
const HEX = byteSet("0123456789abcdefABCDEF");
const IN_SCALAR = byteSet("0123456789+-.Eabcdefghijklmnopqrstuvwxyz");
const PLAIN = Uint8Array.from({ length: 256 }, (_, b) => +(b >= 0x20 && b !== QUOTE && b !== BACKSLASH));
const SCALAR = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;

/** Checks JSON's grammar and notes where each value lies, without building any value. */
export class Scanner {
  readonly bytes: Buffer;
  position = 0;
  #tape: number[] = [];
  #origin = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  /** Skips white space, and returns the next byte without taking it. */
  peek(): number | undefined {
    let byte = this.bytes[this.position];
    while (byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09) byte = this.bytes[++this.position];
    return byte;
  }

  /** Takes the next value, which lies `depth` containers deep. */
  value(depth: number): Tape {
    this.peek();
    this.#tape = [];
    this.#origin = this.position;
    this.#value(depth);
    return this.#tape;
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

  #value(depth: number): void {
    const first = this.peek();
    const tape = this.#tape;
    const slot = tape.length;
    tape.push(this.position - this.#origin, 0, 0);
    if (first === QUOTE) this.#string();
    else if (first === OPEN_OBJECT || first === OPEN_ARRAY) this.#container(first, depth + 1);
    else this.#scalar();
    tape[slot + 1] = this.position - this.#origin;
    tape[slot + 2] = tape.length;
  }

  #container(open: number, depth: number): void {
    if (depth > MAX_DEPTH) throw invalidRequest(`The JSON is nested more than ${MAX_DEPTH} levels deep.`);
    if (!this.enter()) return;
    do {
      if (open === OPEN_OBJECT) {
        if (this.peek() !== QUOTE) throw this.#unexpected();
        this.#value(depth);
        this.#colon();
      }
      this.#value(depth);
    } while (this.more(open));
  }

  #colon(): void {
    if (this.peek() !== COLON) throw this.#unexpected();
    this.position++;
  }

  #string(): void {
    const bytes = this.bytes;
    const end = bytes.length;
    let at = this.position + 1;
    for (;;) {
      while (at < end && PLAIN[bytes[at] as number] === 1) at++;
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
