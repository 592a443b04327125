import { EncodedText, RawJson } from "../conversation/text.ts";
import { Json } from "./json.ts";

/** A small value that is valid JSON already. It is a string because a `RawJson` that is kept needs a buffer of its own. */
export class JsonText {
  readonly json: string;

  constructor(json: string) {
    this.json = json;
  }
}

/** JSON in which any value may still be bytes. As in `JSON.stringify`, an undefined member is left out. */
export type Writable =
  null | boolean | number | string | RawJson | EncodedText | JsonText | readonly Writable[] | WritableObject;

export interface WritableObject {
  readonly [key: string]: Writable | undefined;
}

/** Serializes a value, copying the parts that are still bytes. The result can be a part of a larger value in turn. */
export function writeJson(value: Writable): RawJson {
  const writer = new Writer();
  writer.write(value);
  return new RawJson(writer.finish());
}

/** An object with some members replaced, added or (if undefined) removed. All others keep their bytes and order. */
export function patchJson(object: RawJson, changes: WritableObject): RawJson {
  const members = new Map<string, Writable | undefined>(Json.parse(object).members());
  for (const [key, value] of Object.entries(changes)) members.set(key, value);
  const writer = new Writer();
  writer.members([...members.keys()], [...members.values()]);
  return new RawJson(writer.finish());
}

/** Printable ASCII that needs no escapes. */
const PLAIN = /^[ !#-[\]-~]*$/;
const NOT_ASCII = /[\x80-\uffff]/;

export class Writer {
  /** The output without the values that are copied as bytes. It is all ASCII, so its length is its size in bytes. */
  #text = "";
  /** The values that are copied as bytes. `#cuts` has the place in `#text` where each belongs. */
  #copies: RawJson[] = [];
  #cuts: number[] = [];
  #copiedBytes = 0;

  /** In bytes, of what `finish` will give. */
  get length(): number {
    return this.#text.length + this.#copiedBytes;
  }

  write(value: Writable): void {
    if (typeof value === "string") this.#string(value);
    else if (typeof value !== "object" || value === null) this.#text += JSON.stringify(value);
    else if (value instanceof RawJson) this.#copy(value);
    else if (value instanceof EncodedText) this.#copy(value.json);
    else if (value instanceof JsonText) this.#json(value.json);
    else if (isList(value)) this.elements(value);
    else this.members(Object.keys(value), Object.values(value));
  }

  members(keys: readonly string[], values: readonly (Writable | undefined)[]): void {
    let separator = "{";
    for (let at = 0; at < keys.length; at++) {
      const value = values[at];
      if (value === undefined) continue;
      this.#text += separator;
      this.#string(keys[at] as string);
      this.#text += ":";
      this.write(value);
      separator = ",";
    }
    this.#text += separator === "{" ? "{}" : "}";
  }

  /** What has been written since the last call. */
  finish(): Buffer {
    const bytes = Buffer.allocUnsafe(this.length);
    // `#text` is written to the buffer's end in one call. Each stretch of it is then moved forward, between the copies.
    const textStart = this.#copiedBytes;
    bytes.write(this.#text, textStart, "latin1");
    let at = 0;
    let moved = 0;
    this.#copies.forEach((raw, index) => {
      const cut = this.#cuts[index] as number;
      bytes.copyWithin(at, textStart + moved, textStart + cut);
      at += cut - moved;
      moved = cut;
      at += raw.bytes.copy(bytes, at, raw.start, raw.end);
    });
    this.#text = "";
    this.#copies = [];
    this.#cuts = [];
    this.#copiedBytes = 0;
    return bytes;
  }

  protected elements(elements: readonly Writable[]): void {
    this.text("[");
    this.series(elements);
    this.text("]");
  }

  series(elements: readonly Writable[], separator = ""): void {
    for (const element of elements) {
      this.text(separator);
      this.write(element);
      separator = ",";
    }
  }

  protected text(punctuation: string): void {
    this.#text += punctuation;
  }

  #string(value: string): void {
    if (PLAIN.test(value)) this.#text += `"${value}"`;
    else this.#json(JSON.stringify(value));
  }

  #json(json: string): void {
    if (NOT_ASCII.test(json)) this.#copy(RawJson.of(json));
    else this.#text += json;
  }

  #copy(raw: RawJson): void {
    this.#copies.push(raw);
    this.#cuts.push(this.#text.length);
    this.#copiedBytes += raw.size;
  }
}

function isList(value: readonly Writable[] | WritableObject): value is readonly Writable[] {
  return Array.isArray(value);
}
