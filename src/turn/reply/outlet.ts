import type { Config } from "../../config/schema.ts";
import type { ContentEvent, End, Frame, Start } from "../../conversation/events.ts";
import type { Failure } from "../../conversation/failure.ts";
import type { ReplyWriter } from "../../protocols/codec.ts";
import { TRAITS } from "../../protocols/traits.ts";
import type { ReplyHeaders, TurnInput } from "../ports.ts";

const LONG_SILENCE_MS = 10_000;

/**
 * The client's one response, with its one ending. It is held until the first content, so that an error can still be a
 * status code. If that takes too long the stream opens under our own id, and keep-alives go out.
 */
export class Outlet {
  /** Ours, which also go with an error. */
  readonly headers: Record<string, string> = {};
  readonly #input: TurnInput;
  readonly #writer: ReplyWriter;
  readonly #keepAliveMs: number;
  #state: "held" | "started" | "ended" = "held";
  #timer: NodeJS.Timeout | undefined;
  #quiet = false;
  /** How long the reply has been without content, and when in that silence a keep-alive may next go out. */
  #silence = { ms: 0, dueMs: 0 };
  /** The headers of the attempt that is being answered, and the timer that will open the stream for it. */
  #answering: { readonly headers: ReplyHeaders; readonly timer?: NodeJS.Timeout } = { headers: {} };

  constructor(input: TurnInput, { holdMs, keepAliveMs }: Config["timeouts"], now: number) {
    this.#input = input;
    this.#writer = input.codec.createWriter(input.client, { token: input.id, now });
    this.#keepAliveMs = keepAliveMs;
    // A provider that holds the conversation knows the reply only by its own id.
    if (input.client.stream && !input.client.held) this.#timer = setTimeout(() => this.stopHolding(), holdMs);
  }

  get started(): boolean {
    return this.#state !== "held";
  }

  /** A provider has begun to answer. From now on, a client that needs no status code is not kept waiting. */
  answering(headers: ReplyHeaders): void {
    if (this.started) return;
    const { client, codec } = this.#input;
    this.dropAttempt();
    const hurries = client.stream && codec.failsInStream;
    this.#answering = { headers, timer: hurries ? setTimeout(() => this.stopHolding(), this.#keepAliveMs) : undefined };
  }

  /** That attempt has failed, or its headers have gone out. */
  dropAttempt(): void {
    clearTimeout(this.#answering.timer);
    this.#answering = { headers: {} };
  }

  stopHolding(): void {
    if (!this.#input.client.stream || this.started) return;
    this.write([], { type: "start" });
  }

  /** `start` counts only the first time. Returns a promise while the client is behind. */
  write(events: readonly ContentEvent[], start: Start): Promise<void> | undefined {
    return this.#send(this.#framesOf(events, start));
  }

  async end(
    events: readonly ContentEvent[],
    start: Start,
    end: End,
    thread: { thread: string; epoch: string },
  ): Promise<void> {
    const { client, sink, beforeEnd } = this.#input;
    const frames = this.#framesOf(events, start);
    if (beforeEnd !== undefined) this.#send(frames.splice(0));
    this.#writer.write(end, frames);
    // No keep-alive may follow the ending that has just been numbered.
    clearTimeout(this.#timer);
    const body = beforeEnd !== undefined || !client.stream ? this.#writer.body() : "";
    await beforeEnd?.({ body, ...thread });
    this.#state = "ended";
    if (!client.stream) return sink.respond(200, { ...this.#answering.headers, ...this.headers }, body);
    sink.send(frames);
    sink.close();
  }

  fail(failure: Failure): void {
    const { client, codec, sink } = this.#input;
    // A refusal that came inside a stream stays one. Codex stops at a 400, but tries again after this, and is then served.
    if (failure.frame !== undefined) this.stopHolding();
    const state = this.#state;
    this.#state = "ended";
    clearTimeout(this.#timer);
    this.dropAttempt();
    if (state === "ended") return;
    if (state === "held" || !client.stream) {
      const { status, headers, body } = codec.encodeFailure(failure);
      sink.respond(status, { ...headers, ...this.headers }, body);
      return;
    }
    const frames: Frame[] = [];
    try {
      this.#writer.write({ type: "failed", failure, frame: failure.frame }, frames);
    } finally {
      sink.send(frames);
      sink.close();
    }
  }

  #framesOf(events: readonly ContentEvent[], start: Start): Frame[] {
    const frames: Frame[] = [];
    if (this.#state === "held") {
      this.#writer.write(start, frames);
      this.#state = "started";
      if (this.#input.client.stream) this.#open();
    }
    for (const event of events) this.#writer.write(event, frames);
    if (this.#silence.ms > 0 && events.some(({ type }) => type !== "other")) this.#silence = { ms: 0, dueMs: 0 };
    return frames;
  }

  #open(): void {
    clearTimeout(this.#timer);
    this.#input.sink.open({ ...this.#answering.headers, ...this.headers });
    this.dropAttempt();
    // Twice a period, so that no gap is longer than one.
    this.#timer = setInterval(() => this.#keepAlive(), Math.ceil(this.#keepAliveMs / 2));
  }

  #keepAlive(): void {
    const frames: Frame[] = [];
    const silence = this.#silence;
    silence.ms += this.#keepAliveMs / 2;
    if (this.#quiet && silence.ms >= silence.dueMs) {
      this.#writer.keepAlive(frames);
      const { lateKeepAliveMs = 0 } = TRAITS[this.#input.client.protocol];
      if (silence.ms >= LONG_SILENCE_MS) silence.dueMs = silence.ms + lateKeepAliveMs;
    }
    this.#quiet = true;
    this.#send(frames);
  }

  #send(frames: readonly Frame[]): Promise<void> | undefined {
    if (frames.length === 0 || !this.#input.client.stream) return undefined;
    this.#quiet = false;
    return this.#input.sink.send(frames);
  }
}
