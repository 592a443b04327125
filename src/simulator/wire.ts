import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { setImmediate, setTimeout } from "node:timers/promises";
import type { Answer } from "./protocol.ts";
import type { RecordedRequest } from "./types.ts";

/** One response's bytes. Every wait rejects once the connection has closed, which ends the reply in progress. */
export class Wire {
  chunkBytes = Number.POSITIVE_INFINITY;
  /** The connection is cut when this many body bytes have gone out. */
  cut = { afterBytes: Number.POSITIVE_INFINITY, clean: false };
  readonly signal: AbortSignal;
  readonly #closed = new AbortController();
  readonly #response: ServerResponse;
  readonly #record: RecordedRequest;

  constructor(response: ServerResponse, record: RecordedRequest, onAbort: () => void) {
    this.#response = response;
    this.#record = record;
    this.signal = this.#closed.signal;
    response.on("close", () => {
      if (response.writableEnded || this.signal.aborted) return;
      record.aborted = true;
      onAbort();
      this.#closed.abort();
    });
  }

  get begun(): boolean {
    return this.#response.headersSent;
  }

  head(status: number, headers: Record<string, string>): void {
    this.#record.status = status;
    this.#response.writeHead(status, headers);
  }

  async write(data: string | Uint8Array): Promise<void> {
    const whole = typeof data === "string" ? Buffer.from(data) : data;
    const bytes = whole.subarray(0, Math.min(whole.length, this.cut.afterBytes - this.#record.bytesSent));
    if (bytes.length === 0) this.#response.flushHeaders();
    for (let at = 0; at < bytes.length; at += this.chunkBytes) {
      this.signal.throwIfAborted();
      const chunk = bytes.subarray(at, Math.min(bytes.length, at + this.chunkBytes));
      this.#record.bytesSent += chunk.length;
      if (!this.#response.write(chunk)) await once(this.#response, "drain", { signal: this.signal });
      if (chunk.length < bytes.length) await setImmediate();
    }
    if (bytes.length < whole.length) await this.hangUp();
  }

  async answer({ status, headers, body }: Answer): Promise<void> {
    this.head(status, { "content-type": "application/json", ...headers });
    await this.write(typeof body === "string" ? body : JSON.stringify(body));
    this.end();
  }

  end(): void {
    this.#response.end();
  }

  /** Ends the body early but properly if the cut is clean, and otherwise just closes the socket. */
  async hangUp(): Promise<never> {
    this.#response.flushHeaders();
    await setImmediate();
    if (this.cut.clean) this.end();
    else this.#response.socket?.destroySoon();
    return this.#stop();
  }

  reset(): never {
    this.#response.socket?.resetAndDestroy();
    return this.#stop();
  }

  /** With no time given, waits until the caller leaves. */
  pause(ms = 2 ** 31 - 1): Promise<void> {
    return setTimeout(ms, undefined, { signal: this.signal });
  }

  #stop(): never {
    this.#closed.abort();
    throw this.signal.reason;
  }
}
