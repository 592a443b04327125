import type { Dispatcher } from "undici";

/** With this much unread, the provider is made to wait. */
const MAX_UNREAD_BYTES = 64 * 1024;
/** What may follow a reply's last event, and how soon, for its connection to be kept. */
const TRAILING = { bytes: 64, ms: 250 };

type Connection = Pick<Dispatcher.DispatchController, "abort" | "pause" | "resume">;

/**
 * A reply's bytes, from the connection to their one reader, who gets all that has arrived since it last asked. A Node
 * stream would cost more for each event than the rest of the gateway does.
 */
export class ReplyBody implements AsyncIterableIterator<Buffer> {
  readonly #connection: Connection;
  #unread: Buffer[] = [];
  #unreadBytes = 0;
  #ending: { readonly error?: Error } | undefined;
  #wake: (() => void) | undefined;
  /** Set once the reader has left. */
  #patience: NodeJS.Timeout | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  push(chunk: Buffer): void {
    this.#unreadBytes += chunk.length;
    if (this.#patience !== undefined) {
      if (this.#unreadBytes > TRAILING.bytes) this.cancel();
      return;
    }
    this.#unread.push(chunk);
    if (this.#unreadBytes >= MAX_UNREAD_BYTES) this.#connection.pause();
    this.#wakeReader();
  }

  /** What came before an error is still read. */
  end(error?: Error): void {
    this.#ending ??= { error };
    clearTimeout(this.#patience);
    this.#wakeReader();
  }

  get isSpent(): boolean {
    return this.#ending !== undefined && this.#ending.error === undefined && this.#unread.length === 0;
  }

  readonly cancel = (): void => {
    if (this.#ending === undefined) this.#connection.abort(new Error("The reply is no longer wanted."));
  };

  async next(): Promise<IteratorResult<Buffer>> {
    while (this.#unread.length === 0) {
      if (this.#ending?.error) throw this.#ending.error;
      if (this.#ending) return { done: true, value: undefined };
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    const chunks = this.#takeUnread();
    return { done: false, value: chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks) };
  }

  /**
   * The end of a reply often comes a packet after its last event. Closing at once would cost the next turn a new
   * connection, with its handshakes.
   */
  async return(): Promise<IteratorResult<Buffer>> {
    if (this.#ending === undefined) this.#patience ??= setTimeout(this.cancel, TRAILING.ms).unref();
    this.#takeUnread();
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  #takeUnread(): Buffer[] {
    const chunks = this.#unread;
    this.#unread = [];
    this.#unreadBytes = 0;
    if (this.#ending === undefined) this.#connection.resume();
    return chunks;
  }

  #wakeReader(): void {
    this.#wake?.();
    this.#wake = undefined;
  }
}
