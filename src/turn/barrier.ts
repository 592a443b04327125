import type { Trail } from "../continuity/trail.ts";
import type { Transaction } from "../continuity/transaction.ts";
import type { ContentEvent, End, Start } from "../conversation/events.ts";
import { untilAborted } from "./abort.ts";
import type { Outlet } from "./outlet.ts";

export interface BarrierOptions {
  readonly outlet: Outlet;
  readonly transaction: Transaction;
  readonly trail: Trail;
  readonly streams: boolean;
  readonly signal: AbortSignal;
  /** Told of each commit, with the number of inbox entries that it adopted. */
  committed(adopted: number): void;
}

const isComplete = ({ stop }: End) => stop !== "length" && stop !== "context_full";

/** Commit before emit: a finished item, and all that follows it, waits here until what it depends on is durable. */
export class Barrier {
  /** The first attempt to produce content gives the response its id. */
  start: Start | undefined;
  /** Whether a client that streams has been sent content. */
  begun = false;
  /** The splices that stand or fall with this reply's reaching the client. */
  readonly provisional: string[] = [];
  readonly #options: BarrierOptions;
  #waiting: ContentEvent[] = [];
  #hasFinishedItem = false;
  #clientBehind: Promise<void> | undefined;

  constructor(options: BarrierOptions) {
    this.#options = options;
  }

  /** Deltas go straight out, unless a finished item is waiting ahead of them. */
  push(events: readonly ContentEvent[]): void {
    const finished = events.findIndex((event) => event.type === "item_end");
    if (finished >= 0) this.#hasFinishedItem = true;
    let free = finished < 0 ? events.length : finished;
    // An item that arrives whole is all in its opening event already.
    if (finished > 0 && events[free - 1]?.type === "item_start") free--;
    if (!this.#options.streams || this.#waiting.length > 0) free = 0;
    if (free > 0) this.#emit(free === events.length ? events : events.slice(0, free));
    if (free < events.length) this.#waiting = this.#waiting.concat(events.slice(free));
  }

  /** Whether `flush` has anything to do. Between deltas it has not, and even a wait for nothing takes time. */
  get needsFlush(): boolean {
    return this.#waiting.length > 0 || this.#clientBehind !== undefined;
  }

  /** Lets out what waits, and then waits for a slow client, which slows the provider in turn. */
  async flush(): Promise<void> {
    if (this.#options.streams && this.#waiting.length > 0) {
      await this.#commit(false);
      this.#emit(this.#waiting.splice(0));
    }
    const behind = this.#clientBehind;
    this.#clientBehind = undefined;
    if (behind !== undefined) await untilAborted(behind, this.#options.signal);
  }

  /** The client keeps nothing of such a reply, so nothing that went into it counts as said. */
  leavesNothing(end: End): boolean {
    return !isComplete(end) && !this.#hasFinishedItem;
  }

  async end(end: End): Promise<void> {
    const { outlet, transaction } = this.#options;
    await this.#commit(isComplete(end));
    const { id: thread, epoch } = transaction.state.record;
    await outlet.end(this.#waiting.splice(0), this.start ?? { type: "start" }, end, { thread, epoch });
  }

  async #commit(atEnd: boolean): Promise<void> {
    const { transaction, trail, signal, committed } = this.#options;
    signal.throwIfAborted();
    trail.stageSplices(atEnd);
    for (const { id, origin } of transaction.changes.splices) if (origin !== null) this.provisional.push(id);
    const adopted = transaction.changes.splices.filter((splice) => splice.entry !== undefined).length;
    await transaction.commit();
    committed(adopted);
  }

  #emit(events: readonly ContentEvent[]): void {
    this.begun = true;
    this.#clientBehind = this.#options.outlet.write(events, this.start ?? { type: "start" });
  }
}
