import { EncodedText, RawJson } from "../conversation/text.ts";
import { Json } from "./json.ts";

/** JSON in which any value may still be bytes. As in `JSON.stringify`, an undefined member is left out. */
export type Writable = null | boolean | number | string | RawJson | EncodedText | readonly Writable[] | WritableObject;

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
  writer.members(members);
  return new RawJson(writer.finish());
}

export class Writer {
  readonly #pieces: (string | RawJson)[] = [];
  #pending = "";
  #size = 0;

  /** In bytes, of what `finish` will give. */
  get length(): number {
    this.#flush();
    return this.#size;
  }

  write(value: Writable): void {
    if (typeof value !== "object" || value === null) this.#pending += JSON.stringify(value);
    else if (value instanceof RawJson) this.#copy(value);
    else if (value instanceof EncodedText) this.#copy(value.json);
    else if (isList(value)) this.elements(value);
    else this.members(Object.entries(value));
  }

  members(members: Iterable<readonly [string, Writable | undefined]>): void {
    let separator = "";
    this.#pending += "{";
    for (const [key, value] of members) {
      if (value === undefined) continue;
      this.#pending += `${separator}${JSON.stringify(key)}:`;
      this.write(value);
      separator = ",";
    }
    this.#pending += "}";
  }

  /** What has been written since the last call. */
  finish(): Buffer {
    this.#flush();
    const bytes = Buffer.allocUnsafe(this.#size);
    let at = 0;
    this.#size = 0;
    for (const piece of this.#pieces.splice(0)) {
      if (piece === ",") bytes[at++] = 0x2c;
      else if (typeof piece === "string") at += bytes.write(piece, at);
      else at += piece.bytes.copy(bytes, at, piece.start, piece.end);
    }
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

  protected text(json: string): void {
    this.#pending += json;
  }

  #copy(raw: RawJson): void {
    this.#flush();
    this.#pieces.push(raw);
    this.#size += raw.size;
  }

  #flush(): void {
    if (this.#pending === "") return;
    this.#pieces.push(this.#pending);
    this.#size += this.#pending === "," ? 1 : Buffer.byteLength(this.#pending);
    this.#pending = "";
  }
}

function isList(value: readonly Writable[] | WritableObject): value is readonly Writable[] {
  return Array.isArray(value);
}
