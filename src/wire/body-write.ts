import { anywhere, NO_KEY, sectionPass } from "../memo/sections.ts";
import { type Writable, type WritableObject, Writer } from "./json-write.ts";
import { KeptBytes } from "./kept-bytes.ts";

/** A list this long is a history, most of which will be sent again. */
const LONG_LIST = 64;

/** Bytes whose number is known before they are made. */
export interface Pieces extends Iterable<Buffer> {
  readonly length: number;
}

/** The bytes that `writeJson` gives. A long history comes a section at a time, so it is never all in memory twice. */
export function writeBody(body: WritableObject): Buffer | Pieces {
  const writer = new BodyWriter();
  writer.write(body);
  const rest = writer.finish();
  const { parts } = writer;
  if (parts.length === 0) return rest;
  const length = parts.reduce((sum, part) => sum + part.length, rest.length);
  return { length, [Symbol.iterator]: () => bytesOf([...parts, rest]) };
}

/** At the top level on purpose: V8 keeps a generator that is made inside a function, and with it the history, for longer. */
function* bytesOf(parts: readonly (Buffer | Section)[]): Generator<Buffer> {
  for (const part of parts) yield part instanceof Section ? part.bytes() : part;
}

/** Some entries of a history, each after a comma. They are written once to learn their length, and again if need be. */
class Section {
  readonly length: number;
  readonly #entries: readonly Writable[];
  readonly #kept = new KeptBytes();
  #unsent: Writer | undefined;

  constructor(entries: readonly Writable[]) {
    this.#entries = entries;
    this.#unsent = this.#write();
    this.length = this.#unsent.length;
  }

  bytes(): Buffer {
    const unsent = this.#unsent;
    this.#unsent = undefined;
    return this.#kept.get(() => (unsent ?? this.#write()).finish());
  }

  #write(): Writer {
    const writer = new Writer();
    writer.series(this.#entries, ",");
    return writer;
  }
}

const sectionsOf = sectionPass(anywhere, (entries: readonly Writable[]) => new Section(entries));

class BodyWriter extends Writer {
  /** The body up to the end of its history. `finish` gives the rest. */
  readonly parts: (Buffer | Section)[] = [];

  protected override elements(elements: readonly Writable[]): void {
    if (elements.length < LONG_LIST) super.elements(elements);
    else this.#history(elements);
  }

  #history(entries: readonly Writable[]): void {
    this.text("[");
    this.series(entries.slice(0, 1));
    const sections = sectionsOf(entries.slice(1), NO_KEY);
    this.parts.push(this.finish(), ...sections);
    this.text("]");
  }
}
