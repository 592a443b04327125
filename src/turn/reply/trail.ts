import type { Entry } from "../../continuity/entry.ts";
import { joinTexts } from "../../continuity/joined-text.ts";
import { type History, type Keying, ownKey } from "../../continuity/keys.ts";
import { type Anchor, type Draft, type Insertion, spliceRowOf, TOOL_ROUND } from "../../continuity/splices.ts";
import type { Transaction } from "../../continuity/transaction.ts";
import type { ClientProtocol, Item, Message, ToolCall } from "../../conversation/items.ts";
import { isBlank } from "../../conversation/text.ts";
import { TRAITS } from "../../protocols/traits.ts";

interface Mark {
  readonly item: Item;
  readonly key: string;
  /** Set for an item that the client does not get. */
  readonly draft?: Draft;
}

/** Only a text or a call is resent by every client. */
function isAnchor({ item, draft }: Mark): boolean {
  if (draft !== undefined) return false;
  return (
    item.type === "tool_call" ||
    (item.type === "message" && item.parts.some((part) => "text" in part && !isBlank(part.text)))
  );
}

/**
 * One reply as the thread will remember it: what the client gets, what is hidden between, and the key of each. It stages
 * each item's ledger entry, and each splice as soon as it has a neighbour to be anchored to.
 */
export class Trail {
  readonly #transaction: Transaction;
  readonly #keying: Keying;
  readonly #joinsText: boolean;
  #marks: Mark[] = [];
  readonly #drafts = new Set<Draft>();
  readonly #staged = new Set<string>();
  /** The keys of the reasoning and hosted items that this attempt has had so far. */
  #leads: string[] = [];

  constructor(transaction: Transaction, keying: Keying, client: ClientProtocol) {
    this.#transaction = transaction;
    this.#keying = keying;
    this.#joinsText = TRAITS[client].joinsText;
  }

  /** A history with the reply so far after it, for a follow-up. */
  after(history: History): History {
    if (this.#marks.length === 0) return history;
    return {
      items: [...history.items, ...this.#marks.map(({ item }) => item)],
      keys: [...history.keys, ...this.#marks.map(({ key }) => key)],
    };
  }

  beginAttempt(): void {
    this.#leads = [];
  }

  /** Takes a model's item in the form that the client gets, and returns its key. `token` stands for an item that has none. */
  add(item: Item, entry: Entry, { token, draft }: { token?: string; draft?: Draft } = {}): string {
    const key = token ?? (draft ? ownKey(item) : this.#keying.next(item, this.#joinsText));
    const isLead = item.type !== "message" && item.type !== "tool_call" && item.type !== "compaction";
    this.#transaction.issue(key, isLead || this.#leads.length === 0 ? entry : { ...entry, before: this.#leads });
    if (isLead) this.#leads = [...this.#leads, key];
    this.#push({ item, key, draft });
    if (item.type === "message" && this.#joinsText) this.#noteJoins(entry);
    if (draft === undefined) this.#supersede(key);
    return key;
  }

  /** Stores reasoning anew, and makes it one of the items that led to the last text or call. */
  addLateLead(key: string, entry: Entry): void {
    const anchor = this.#marks.findLast(isAnchor)?.key ?? "";
    const led = this.#transaction.get(anchor);
    this.#transaction.issue(key, entry);
    if (led === undefined || led.before?.includes(key)) return;
    this.#transaction.issue(anchor, { ...led, before: [...(led.before ?? []), key] });
  }

  /** Takes an item that the gateway wrote. */
  hide(item: Item, draft: Draft): void {
    this.#push({ item, key: "", draft });
  }

  /** Whether the history or the reply so far has a call with this id. */
  hasCall(callId: string): boolean {
    return this.#keying.hasCall(callId);
  }

  callsIn(draft: Draft): ToolCall[] {
    return this.#marks.flatMap((mark) => (mark.draft === draft && mark.item.type === "tool_call" ? mark.item : []));
  }

  discard(draft: Draft): void {
    this.#drafts.delete(draft);
    this.#marks = this.#marks.filter((mark) => mark.draft !== draft);
  }

  /** Stages the splices that a finished item now depends on. At the reply's end, also those that trail its last item. */
  stageSplices(atEnd: boolean): void {
    const lastAnchor = this.#marks.findLastIndex(isAnchor);
    for (const draft of lastAnchor < 0 ? [] : this.#drafts) {
      if (!atEnd && this.#marks.findIndex((mark) => mark.draft === draft) > lastAnchor) continue;
      const insertions = this.#marks.flatMap((mark, at): Insertion[] =>
        mark.draft === draft ? [{ anchor: this.#anchorOf(at, lastAnchor), items: [mark.item] }] : [],
      );
      const { entry, holder, memoryIds, proposals, ...splice } = draft;
      this.#transaction.addSplice({
        ...spliceRowOf({ ...splice, state: "committed", insertions }),
        entry,
        holder,
        memoryIds,
        proposals,
      });
      this.#drafts.delete(draft);
      this.#staged.add(draft.id);
    }
  }

  #push(mark: Mark): void {
    this.#marks.push(mark);
    if (mark.draft !== undefined) this.#drafts.add(mark.draft);
  }

  #anchorOf(at: number, lastAnchor: number): Anchor {
    const anchor = at > lastAnchor ? lastAnchor : this.#marks.findIndex((mark, index) => index > at && isAnchor(mark));
    const between = this.#marks.slice(Math.min(at, anchor) + 1, Math.max(at, anchor));
    return {
      key: this.#marks[anchor]?.key ?? "",
      side: at > anchor ? "after" : "before",
      across: between.filter(({ draft }) => draft === undefined).map(({ key }) => key),
    };
  }

  #noteJoins({ issuer }: Entry): void {
    const texts = this.#marks
      .filter(isAnchor)
      .flatMap(({ item }): Message[] => (item.type === "message" ? [item] : []));
    if (texts.length < 2) return;
    const { key, pieces } = joinTexts(this.#keying.prompt, texts);
    this.#transaction.issue(key, { issuer, pieces });
  }

  /** A reply that is asked for again may come in the same words. A tool round that led to the earlier reply is no part of this one. */
  #supersede(key: string): void {
    for (const { id, kind, insertions } of this.#transaction.state.splices) {
      const isStale =
        kind === TOOL_ROUND && !this.#staged.has(id) && insertions.some(({ anchor }) => anchor.key === key);
      if (isStale) this.#transaction.removeSplice(id);
    }
  }
}
