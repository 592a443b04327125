/** One JSON value, kept as the bytes that it arrived in. Parsing it would round big integers and reorder keys. */
export class RawJson {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;

  constructor(bytes: Buffer, start = 0, end = bytes.length) {
    this.bytes = bytes;
    this.start = start;
    this.end = end;
  }

  /** The caller vouches that `json` is valid JSON. */
  static of(json: string): RawJson {
    return new RawJson(Buffer.from(json));
  }

  /** For one that outlives its turn. Node cuts small buffers from a shared block, all of which this would keep alive. */
  static lasting(json: string): RawJson {
    const bytes = Buffer.allocUnsafeSlow(Buffer.byteLength(json));
    bytes.write(json);
    return new RawJson(bytes);
  }

  get size(): number {
    return this.end - this.start;
  }

  toString(): string {
    return this.bytes.toString("utf8", this.start, this.end);
  }
}

/**
 * A string that is still in its JSON form. Every protocol is JSON, so most of a history can be copied from the client's
 * body into the provider's without ever being decoded.
 */
export class EncodedText {
  readonly json: RawJson;

  constructor(json: RawJson) {
    this.json = json;
  }

  /** In encoded bytes: never less than the decoded length, and zero only for the empty string. */
  get length(): number {
    return this.json.size - 2;
  }

  /** Decodes on every call, so that no history is held in memory twice. */
  toString(): string {
    return JSON.parse(this.json.toString());
  }

  toJSON(): string {
    return this.toString();
  }
}

/** Read it with `String(text)`; pass it to the JSON writer as it is. */
export type Text = string | EncodedText;

/** Decodes only when the first byte leaves the answer open. */
export function isBlank(text: Text): boolean {
  if (typeof text !== "string") {
    const first = text.json.bytes[text.json.start + 1] ?? 0;
    if (first > 0x22 && first < 0x7f && first !== 0x5c) return false;
  }
  return !/\S/.test(String(text));
}
