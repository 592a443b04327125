import type { Frame } from "../conversation/events.ts";

const BYTE_ORDER_MARK = "\xef\xbb\xbf";
const NOT_ASCII = /[\x80-\xff]/;

/**
 * Splits a byte stream into server-sent events, as https://html.spec.whatwg.org/multipage/server-sent-events.html
 * describes. Comments, `id` and `retry` mean nothing to any provider's protocol, and are dropped.
 *
 * Lines are held as Latin-1, and only an event that needs it is decoded. Decoded together, all would take two bytes a
 * character if one did, and be several times slower to parse and to send on.
 */
export class SseReader {
  #line = "";
  #afterCarriageReturn = false;
  #atStart = true;
  #event: string | undefined;
  #data: string | undefined;

  read(chunk: Buffer): Frame[] {
    const text = this.#normalize(chunk.toString("latin1"));
    const frames: Frame[] = [];
    let start = 0;
    for (let end = text.indexOf("\n"); end >= 0; end = text.indexOf("\n", start)) {
      this.#take(this.#line + text.slice(start, end), frames);
      this.#line = "";
      start = end + 1;
    }
    this.#line += text.slice(start);
    return frames;
  }

  /** Some servers close without the last blank line. What they left may also be half a frame: the caller must check. */
  finish(): Frame | undefined {
    const frames: Frame[] = [];
    this.#take(this.#line, frames);
    this.#take("", frames);
    return frames[0];
  }

  #normalize(read: string): string {
    if (read === "") return read;
    const text = this.#afterCarriageReturn && read[0] === "\n" ? read.slice(1) : read;
    this.#afterCarriageReturn = text.endsWith("\r");
    return text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text;
  }

  #take(whole: string, frames: Frame[]): void {
    const line = this.#atStart && whole.startsWith(BYTE_ORDER_MARK) ? whole.slice(BYTE_ORDER_MARK.length) : whole;
    this.#atStart = false;
    if (line === "") {
      if (this.#data !== undefined)
        frames.push({ event: this.#event && decoded(this.#event), data: decoded(this.#data) });
      this.#event = undefined;
      this.#data = undefined;
    } else if (line.startsWith("data:") || line === "data") {
      const value = line.slice(line[5] === " " ? 6 : 5);
      this.#data = this.#data === undefined ? value : `${this.#data}\n${value}`;
    } else if (line.startsWith("event:") || line === "event") {
      this.#event = line.slice(line[6] === " " ? 7 : 6) || undefined;
    }
  }
}

const decoded = (latin1: string) => (NOT_ASCII.test(latin1) ? Buffer.from(latin1, "latin1").toString() : latin1);

export function formatFrame({ event, data }: Frame): string {
  const lines = data.includes("\n") ? data.replaceAll("\n", "\ndata: ") : data;
  return event === undefined ? `data: ${lines}\n\n` : `event: ${event}\ndata: ${lines}\n\n`;
}

const SCRATCH = Buffer.allocUnsafeSlow(512 * 1024);
/** The most bytes of UTF-8 that one unit of a string can need. */
const BYTES_PER_UNIT = 3;

/** Each is encoded by itself, for the reason that each is decoded by itself. */
export function formatSse(frames: readonly Frame[]): Buffer {
  const texts = frames.map(formatFrame);
  const most = texts.reduce((sum, text) => sum + text.length * BYTES_PER_UNIT, 0);
  if (most > SCRATCH.length) return Buffer.concat(texts.map((text) => Buffer.from(text)));
  let length = 0;
  for (const text of texts) length += SCRATCH.write(text, length);
  return Buffer.from(SCRATCH.subarray(0, length));
}
