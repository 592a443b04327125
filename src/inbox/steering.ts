import { type Anchor, type Draft, endOf, type Splice, spliceRowOf } from "../continuity/splices.ts";
import type { Joined } from "../continuity/threads.ts";
import { type Item, isFromModel, textMessage, textOf } from "../conversation/items.ts";
import { withoutBoilerplate } from "../memory/boilerplate.ts";
import type { InboxEntry } from "../store/records/threads.ts";
import type { Store } from "../store/store.ts";
import { digest } from "../wire/digest.ts";
import { dueAtCall, dueAtPrompt, dueAtStop } from "./due.ts";

const messageOf = ({ text }: InboxEntry): Item => ({ ...textMessage("user", text), spliced: true });

const isUsersOwn = (item: Item) =>
  item.type === "message" && item.role === "user" && /\S/.test(withoutBoilerplate(textOf(item.parts)));

/** Delivers a thread's inbox during one turn. Each entry becomes one splice, whose commit is also its receipt. */
export class Steering {
  readonly #joined: Joined;
  readonly #store: Store;
  readonly #taken = new Set<string>();

  constructor(joined: Joined, store: Store) {
    this.#joined = joined;
    this.#store = store;
  }

  /**
   * Stages the entries that go into the turn's first call. They are anchored to the request itself, so a client that sends
   * it again finds them in the same place.
   */
  atStart(): Splice[] {
    const { history, run } = this.#joined;
    const { pending } = this.#joined.inbox;
    if (run === undefined || pending.length === 0) return [];
    const { items, keys } = history;
    const end = endOf(history);
    const afterEnd = { key: keys[end] ?? "", side: "after" } as const;
    const { ahead, after } = dueAtPrompt(pending, run);
    if (items[end]?.type !== "message" || isFromModel(items[end])) {
      // A run that was interrupted in its tool loop leaves the next prompt right behind the results.
      const startsRun = items.slice(end + 1).some(isUsersOwn);
      return this.#splice(startsRun ? [...ahead, ...after] : dueAtCall(pending, run), afterEnd, null);
    }
    // Claude Code takes back a prompt that is interrupted before any answer. The reply before it shows that it did.
    const reply = items.findLastIndex((item) => isFromModel(item) && item.type !== "reasoning");
    const origin = keys[reply] || null;
    return [...this.#splice(ahead, { ...afterEnd, side: "before" }, origin), ...this.#splice(after, afterEnd, origin)];
  }

  /** Takes what is due after a tool round, or when the model would stop. The reply that it goes into anchors it. */
  async forFollowUp(moment: "call" | "stop"): Promise<{ message: Item; draft: Draft }[]> {
    const { history, run, transaction, inbox } = this.#joined;
    if (run === undefined) return [];
    const { holder } = inbox;
    const pending = await this.#store.pendingEntries({ ...transaction.key, holder });
    const fresh = pending.filter((entry) => !this.#taken.has(entry.id));
    const origin = history.keys[endOf(history)] || null;
    return (moment === "stop" ? dueAtStop : dueAtCall)(fresh, run).map((entry) => ({
      message: messageOf(entry),
      draft: { id: this.#take(entry, holder), kind: "steering", origin, entry: entry.id, holder },
    }));
  }

  #splice(entries: readonly InboxEntry[], anchor: Anchor, origin: string | null): Splice[] {
    const { transaction, inbox } = this.#joined;
    const isAdopted = (entry: InboxEntry) => inbox.splices.some(({ id }) => id.startsWith(this.#nameOf(entry)));
    const due = anchor.key === "" ? [] : entries.filter((entry) => !isAdopted(entry));
    return due.map((entry) => {
      const id = this.#take(entry, `${anchor.side} ${anchor.key}`);
      const insertions = [{ anchor, items: [messageOf(entry)] }];
      const splice = { id, kind: "steering", state: "committed", origin, insertions } as const;
      transaction.addSplice({ ...spliceRowOf(splice), entry: entry.id });
      return splice;
    });
  }

  /** Returns the id of the entry's splice. Two requests that choose the same place get the same one. */
  #take(entry: InboxEntry, place: string): string {
    this.#taken.add(entry.id);
    return `${this.#nameOf(entry)}.${digest(place)}`;
  }

  #nameOf(entry: InboxEntry): string {
    return digest(JSON.stringify([this.#joined.transaction.state.record.epoch, entry.id]));
  }
}
