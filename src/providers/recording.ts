import type { Headers } from "../wire/headers.ts";
import type { WritableObject } from "../wire/json-write.ts";
import type { Redact } from "./redaction.ts";

/** Of a long reply, this much of the start is kept, and as much of the end, which is where it fails. */
const KEPT_BYTES = 512 * 1024;

type ReplyBody = AsyncIterable<Buffer> & { readonly isSpent?: boolean };

/** What one attempt sent and received, for capture. Nothing in it has been redacted yet. */
export class Recording {
  request?: { readonly url: string; readonly headers: Headers; readonly body: WritableObject; readonly redact: Redact };
  reply?: { readonly status: number; readonly headers: Headers };
  truncated = false;
  readonly #start: Buffer[] = [];
  #startBytes = 0;
  readonly #end: Buffer[] = [];
  #endBytes = 0;

  /** The same body, noted as it is read. */
  through(body: ReplyBody): ReplyBody {
    return {
      get isSpent() {
        return body.isSpent;
      },
      [Symbol.asyncIterator]: () => this.#read(body),
    };
  }

  /** As far as it was read. */
  get text(): string {
    return Buffer.concat([...this.#start, Buffer.from(this.truncated ? "\n[…]\n" : ""), ...this.#end]).toString();
  }

  async *#read(body: ReplyBody): AsyncGenerator<Buffer> {
    for await (const chunk of body) {
      this.#keep(chunk);
      yield chunk;
    }
  }

  #keep(chunk: Buffer): void {
    // A copy, since a chunk may be a view of a far larger buffer.
    const own = Buffer.from(chunk);
    if (this.#startBytes < KEPT_BYTES) {
      this.#start.push(own);
      this.#startBytes += own.length;
      return;
    }
    this.#end.push(own);
    this.#endBytes += own.length;
    while (this.#endBytes > KEPT_BYTES && this.#end.length > 1) {
      this.#endBytes -= this.#end.shift()?.length ?? 0;
      this.truncated = true;
    }
  }
}
