import type { Item, Message, Reasoning, ToolCall } from "../conversation/items.ts";
import type { LayeredMap } from "../conversation/sections.ts";
import { tokenIn } from "../conversation/tokens.ts";
import { amended } from "../memo/amended.ts";
import { memoize, memoizeWith } from "../memo/memoize.ts";
import type { DecisionReason } from "../store/records/turn.ts";
import type { Decisions } from "./decisions.ts";
import type { Entry, Ledger } from "./entry.ts";
import { isSent, judge, REASONING_KIND } from "./policy.ts";
import { referenceText } from "./stand-ins.ts";

/** Reasoning, or a hosted item, which leads up to a text or a call. */
interface Lead {
  readonly key: string;
  /** As the client sent it, if it did. */
  readonly item: Item | undefined;
  readonly position: number;
}

/** What a replay adds to. */
export interface Replayed {
  readonly items: Item[];
  readonly decisions: Decisions;
  /** The provider's own call ids, by the ids that the client knows them under. */
  readonly issuedCallIds: LayeredMap<string>;
}

export interface StepRules {
  readonly ledger: Ledger;
  /** Whether the request lacks the tools that the thread's thinking blocks are bound to. */
  readonly unbound: boolean;
  readonly opening: string | undefined;
}

const withoutId = memoize((item: Item): Item => amended(item, { id: undefined }));
const withSignature = memoizeWith((item: Message | ToolCall, signature: string | undefined) =>
  amended(item, { signature }),
);
const withIssuedId = memoizeWith((item: Message | ToolCall, { id, phase }: Entry): Message | ToolCall =>
  item.type === "message" ? amended(item, { id, phase: item.phase ?? phase }) : amended(item, { id }),
);
const hasSameWire = memoizeWith((item: Item, stored: Item) => String(item.wire?.json) === String(stored.wire?.json));

/**
 * Replays what models wrote. A step is a run of their items, up to the next one that the client wrote. A text or a call
 * lists the reasoning that led to it, so what a client drops or merges is put back as it was issued.
 */
export class StepReplay {
  readonly #output: Item[];
  readonly #issuedCallIds: LayeredMap<string>;
  readonly #ledger: Ledger;
  readonly #decisions: Decisions;
  readonly #unbound: boolean;
  readonly #opening: string | undefined;
  #leads: Lead[] = [];
  #placed: string[] = [];
  /** Where in the output the texts and calls that the ledger does not know begin. */
  #unknownFrom = -1;
  /** False once some of the step's reasoning is missing: OpenAI then refuses the ids of the items that follow it. */
  #intact = true;

  constructor({ items, decisions, issuedCallIds }: Replayed, { ledger, unbound, opening }: StepRules) {
    this.#output = items;
    this.#issuedCallIds = issuedCallIds;
    this.#ledger = ledger;
    this.#decisions = decisions;
    this.#unbound = unbound;
    this.#opening = opening;
  }

  add(item: Item, key: string, position: number): void {
    if (item.type !== "message" && item.type !== "tool_call") {
      this.#leads.push({ key, item, position });
      return;
    }
    const entry = this.#ledger.get(key);
    if (entry === undefined) {
      if (this.#unknownFrom < 0) this.#unknownFrom = this.#output.length;
      this.#placeLeads(this.#takeLeads(), true);
    } else {
      this.#restoreLeads(entry.before ?? [], position);
      this.#unknownFrom = -1;
    }
    this.#output.push(this.#ownState(item, key, entry, position));
  }

  end(): void {
    this.#placeLeads(this.#takeLeads(), false);
    if (this.#placed.length > 0) this.#placed = [];
    this.#unknownFrom = -1;
    this.#intact = true;
  }

  #takeLeads(): readonly Lead[] {
    const leads = this.#leads;
    if (leads.length > 0) this.#leads = [];
    return leads;
  }

  #placeLeads(leads: readonly Lead[], hasSuccessor: boolean): void {
    if (leads.length === 0) return;
    const followed = hasSuccessor ? leads.length : leads.findLastIndex((lead) => lead.item?.type !== "reasoning");
    leads.forEach((lead, index) => {
      this.#place(lead, index > followed ? "no_successor" : undefined);
    });
  }

  #restoreLeads(before: readonly string[], position: number): void {
    const leads = this.#takeLeads();
    // A Chat client's reasoning is a copy that it may have trimmed or merged. The ledger has the original.
    const copy = leads.find((lead) => lead.item?.wire?.protocol === "chat");
    const strays = leads.filter((lead) => lead !== copy && !before.includes(lead.key));
    // A cut reply left them, unless they stand in for the listed ones, as when two replies came in the same words.
    const isHere = (key: string) => this.#placed.includes(key) || leads.some((lead) => lead.key === key);
    if (strays.length > 0) this.#placeLeads(strays, !before.every(isHere));

    // Text that the client has altered is unknown, but still belongs after the reasoning of its step.
    const missing = before.filter((key) => !this.#placed.includes(key));
    const displaced =
      missing.length > 0 && leads.length === 0 && this.#unknownFrom >= 0 ? this.#output.splice(this.#unknownFrom) : [];
    for (const key of missing) {
      const stored = copy && this.#ledger.get(key)?.item;
      const item = stored && copy.item && hasSameWire(copy.item, stored) ? copy.item : undefined;
      this.#place(leads.find((lead) => lead.key === key) ?? { key, item, position });
    }
    const isCopy = (item: Item) => item.type === "reasoning" && item.wire?.protocol === "chat";
    for (const item of displaced) if (!isCopy(item)) this.#output.push(item);
  }

  #place({ key, item, position }: Lead, objection?: DecisionReason): void {
    this.#placed.push(key);
    const entry = this.#ledger.get(key);
    const isHandle = tokenIn(key) !== undefined && item?.wire?.protocol !== "chat";
    const value = isHandle || item === undefined ? entry?.item : item;
    const subject = value ?? item;
    if (subject === undefined || (value === undefined && entry !== undefined)) {
      // Nothing to send: a summary of Gemini's thoughts, or a value of the client's own protocol that it left out.
      this.#intact = false;
      if (subject?.type === "search") this.#standIn(subject);
      return;
    }
    const issuer = entry?.issuer;
    const protocol = value?.wire?.protocol;
    const kind =
      subject.type === "reasoning"
        ? REASONING_KIND[issuer?.protocol ?? subject.wire?.protocol ?? "responses"]
        : "hosted_item";
    // Of sealed reasoning that nothing follows, OpenAI refuses only the id.
    const standsAlone = kind === "openai_reasoning" && subject.type === "reasoning" && Boolean(subject.seal?.length);
    const fatal = standsAlone ? undefined : objection;
    const doubt = subject.type === "reasoning" ? (fatal ?? this.#doubt(subject, entry)) : undefined;
    const sent = this.#decisions.decide({ kind, key, issuer, protocol, restored: value !== item, position }, doubt);
    if (sent === undefined) {
      if (subject.type === "reasoning") this.#intact = false;
      else this.#standIn(subject);
      return;
    }
    const dropsId =
      subject.type === "reasoning" &&
      subject.id !== undefined &&
      (this.#decisions.recipient.native || this.#decisions.stripsIdOf(sent, objection));
    sent.item = dropsId ? withoutId(subject) : subject;
    this.#output.push(sent.item);
  }

  #standIn(item: Item): void {
    const text = referenceText(item);
    if (text !== null) this.#output.push(text);
  }

  /** Without a seal, reasoning is only a reference to what its issuer has stored, and the native backend stores nothing. */
  #doubt(reasoning: Reasoning, entry: Entry | undefined): DecisionReason | undefined {
    const { native, issuer: to } = this.#decisions.recipient;
    if (to.protocol === "chat") return undefined;
    if (to.protocol === "messages" && this.#unbound) return "unverifiable";
    // Claude Code keeps its last replies behind the summary when it compacts, and their thinking would be refused there.
    if (entry?.opening !== undefined && entry.opening !== this.#opening) return "history_changed";
    return !reasoning.seal?.length && (native || entry === undefined) ? "unverifiable" : undefined;
  }

  /** The signature and the ids that belong on a text or a call itself. */
  #ownState(original: Message | ToolCall, key: string, entry: Entry | undefined, position: number): Item {
    const { recipient } = this.#decisions;
    const issuer = entry?.issuer;
    let item = original;
    if (entry?.signature !== undefined) {
      const sent = this.#decisions.decide({ kind: "gemini_signature", key, issuer, restored: true, position });
      if (sent !== undefined) item = withSignature(item, entry.signature);
    }
    if (entry?.callId !== undefined && item.type === "tool_call" && isSent(judge("item_id", entry.issuer, recipient))) {
      this.#issuedCallIds.set(item.callId, entry.callId);
    }
    if (recipient.issuer.protocol !== "responses") return item;

    const takesIds = !recipient.native && this.#intact;
    // A text's phase comes back with its id, and stays when the id goes.
    if (entry?.id !== undefined && (takesIds || entry.phase !== undefined)) item = withIssuedId(item, entry);
    if (item.id === undefined) return item;
    if (!takesIds || tokenIn(item.id) !== undefined) return withoutId(item);
    const restored = entry?.id !== undefined;
    const sent = this.#decisions.decide({ kind: "item_id", key, issuer, protocol: "responses", restored, position });
    if (sent === undefined) return withoutId(item);
    sent.item = item;
    return item;
  }
}
