import { StringDecoder } from "node:string_decoder";
import type { Frame } from "../conversation/events.ts";

/**
 * Splits a byte stream into server-sent events, as https://html.spec.whatwg.org/multipage/server-sent-events.html
 * describes. Comments, `id` and `retry` mean nothing to any provider's protocol, and are dropped.
 */
export class SseReader {
  readonly #decoder = new StringDecoder("utf8");
  #line = "";
  #afterCarriageReturn = false;
  #atStart = true;
  #event: string | undefined;
  #data: string | undefined;

  read(chunk: Buffer): Frame[] {
    const text = this.#normalize(this.#decoder.write(chunk));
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

  #normalize(decoded: string): string {
    if (decoded === "") return decoded;
    const skip = (this.#atStart && decoded[0] === "\uFEFF") || (this.#afterCarriageReturn && decoded[0] === "\n");
    const text = skip ? decoded.slice(1) : decoded;
    this.#atStart = false;
    this.#afterCarriageReturn = text.endsWith("\r");
    return text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text;
  }

  #take(line: string, frames: Frame[]): void {
    if (line === "") {
      if (this.#data !== undefined) frames.push({ event: this.#event, data: this.#data });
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

export function formatSse(frames: readonly Frame[]): string {
  let text = "";
  for (const { event, data } of frames) {
    if (event !== undefined) text += `event: ${event}\n`;
    text += `data: ${data.includes("\n") ? data.replaceAll("\n", "\ndata: ") : data}\n\n`;
  }
  return text;
}
