import type { ContentEvent, End, Start } from "../../conversation/events.ts";
import { untilAborted } from "../abort.ts";
import type { TurnContext } from "../context.ts";
import type { Outlet } from "./outlet.ts";
import type { Trail } from "./trail.ts";

const isComplete = ({ stop }: End) => stop !== "length" && stop !== "context_full";

/** Commit before emit: a finished item, and all that follows it, waits here until what it depends on is durable. */
export class Barrier {
  /** The first attempt to produce content gives the response its id. */
  start: Start | undefined;
  /** Whether a client that streams has been sent content. */
  begun = false;
  readonly #context: TurnContext;
  readonly #outlet: Outlet;
  readonly #trail: Trail;
  readonly #streams: boolean;
  /** The splices that stand or fall with this reply's reaching the client. */
  readonly #provisional: string[] = [];
  #waiting: ContentEvent[] = [];
  #hasFinishedItem = false;
  #clientBehind: Promise<void> | undefined;

  constructor(context: TurnContext, outlet: Outlet, trail: Trail) {
    this.#context = context;
    this.#outlet = outlet;
    this.#trail = trail;
    this.#streams = context.input.client.stream;
  }

  /** Deltas go straight out, unless a finished item is waiting ahead of them. */
  push(events: readonly ContentEvent[]): void {
    const finished = events.findIndex((event) => event.type === "item_end");
    if (finished >= 0) this.#hasFinishedItem = true;
    let free = finished < 0 ? events.length : finished;
    // An item that arrives whole is all in its opening event already.
    if (finished > 0 && events[free - 1]?.type === "item_start") free--;
    if (!this.#streams || this.#waiting.length > 0) free = 0;
    if (free > 0) this.#emit(free === events.length ? events : events.slice(0, free));
    if (free < events.length) this.#waiting = this.#waiting.concat(events.slice(free));
  }

  /** Whether `flush` has anything to do. Between deltas it has not, and even a wait for nothing takes time. */
  get needsFlush(): boolean {
    return this.#waiting.length > 0 || this.#clientBehind !== undefined;
  }

  /** Lets out what waits, and then waits for a slow client, which slows the provider in turn. */
  async flush(): Promise<void> {
    if (this.#streams && this.#waiting.length > 0) {
      await this.#commit(false);
      this.#emit(this.#waiting.splice(0));
    }
    const behind = this.#clientBehind;
    this.#clientBehind = undefined;
    if (behind !== undefined) await untilAborted(behind, this.#context.calls.signal);
  }

  async end(end: End): Promise<void> {
    const { transaction } = this.#context;
    // A client keeps nothing of a reply that ran out of room before its first item was finished.
    if (!isComplete(end) && !this.#hasFinishedItem) transaction.discardContent();
    await this.#commit(isComplete(end));
    const { id: thread, epoch } = transaction.state.record;
    await this.#outlet.end(this.#waiting.splice(0), this.start ?? { type: "start" }, end, { thread, epoch });
    await this.#noteDelivery();
  }

  async #commit(atEnd: boolean): Promise<void> {
    const { transaction, calls } = this.#context;
    calls.signal.throwIfAborted();
    this.#trail.stageSplices(atEnd);
    const splices = await transaction.commit();
    for (const { id, origin, entry } of splices) {
      if (origin !== null) this.#provisional.push(id);
      if (entry !== undefined) calls.record.fields.steered++;
    }
  }

  #emit(events: readonly ContentEvent[]): void {
    this.begun = true;
    this.#clientBehind = this.#outlet.write(events, this.start ?? { type: "start" });
  }

  /** The client has its reply, and so the splices of this turn stand, as do those that an interrupted one left. */
  async #noteDelivery(): Promise<void> {
    const { splices, run, calls, store, transaction } = this.#context;
    const left = splices.filter(({ state, origin }) => state === "committed" && origin !== null);
    const ids = [...this.#provisional, ...(run === undefined ? [] : left.map(({ id }) => id))];
    if (ids.length === 0 || calls.signal.aborted) return;
    // If this is lost, a rewind is taken for a lost reply, and delivers the entry again to a history that lacks it.
    await store.markSplicesDelivered({ ...transaction.key, ids }).catch(() => undefined);
  }
}
