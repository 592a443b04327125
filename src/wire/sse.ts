import { createParser } from "eventsource-parser";
import type { Frame } from "../conversation/events.ts";

/** Splits a byte stream into server-sent events. Comments, `id` and `retry` mean nothing to any provider, and are dropped. */
export class SseReader {
  readonly #decoder = new TextDecoder();
  readonly #frames: Frame[] = [];
  readonly #parser = createParser({ onEvent: ({ event, data }) => void this.#frames.push({ event, data }) });

  read(chunk: Buffer): Frame[] {
    this.#parser.feed(this.#decoder.decode(chunk, { stream: true }));
    return this.#frames.splice(0);
  }

  /** Some servers close without the last blank line. What they left may also be half a frame: the caller must check. */
  finish(): Frame | undefined {
    this.#parser.feed(`${this.#decoder.decode()}\n\n`);
    return this.#frames.shift();
  }
}

function formatFrame({ event, data }: Frame): string {
  const lines = data.includes("\n") ? data.replaceAll("\n", "\ndata: ") : data;
  return event === undefined ? `data: ${lines}\n\n` : `event: ${event}\ndata: ${lines}\n\n`;
}

export const formatSse = (frames: readonly Frame[]): Buffer => Buffer.from(frames.map(formatFrame).join(""));
