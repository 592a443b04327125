import type { Retention } from "../config/schema.ts";
import type { Issuer } from "../conversation/issuer.ts";
import {
  type ClientProtocol,
  type Compaction,
  type Item,
  isFromModel,
  type Message,
  type Part,
  type Reasoning,
  type ToolCall,
  type ToolResult,
} from "../conversation/items.ts";
import { tokenIn } from "../conversation/tokens.ts";
import { amended } from "../memo/amended.ts";
import { betweenSteps } from "../memo/between-steps.ts";
import { joined, joinedMap } from "../memo/lists.ts";
import { memoize, memoizeWith } from "../memo/memoize.ts";
import { cumulativePass, NO_KEY, type Place } from "../memo/sections.ts";
import { TRAITS } from "../protocols/traits.ts";
import type { WithheldRow } from "../store/records/threads.ts";
import type { DecisionReason } from "../store/records/turn.ts";
import { type Headers, header } from "../wire/headers.ts";
import { Decisions } from "./decisions.ts";
import type { Entry, Ledger } from "./entry.ts";
import { type History, headerKey, holdsValue, openingOf, partKey, summaryKey } from "./keys.ts";
import { isSent, judge, NO_RETENTION, REASONING_KIND, type Recipient } from "./policy.ts";
import { ARGUMENT_LOST, CONTINUE, HISTORY_LOST, referenceText, summaryMessage } from "./stand-ins.ts";

/** Codex echoes this header within a run, to reach the same machine of the same account. */
export const ROUTING_HEADER = "x-codex-turn-state";

/** A Fernet token, as OpenAI writes them. The shape counts only in an argument that a Responses provider issued. */
const CIPHERTEXT = /^gAAAAA[\w=-]{90,}$/;

/** What a replay goes by, besides the history and the recipient. Neither the ledger nor the map may change later. */
interface Circumstances {
  readonly clientProtocol: ClientProtocol;
  readonly ledger: Ledger;
  /** The values that this thread keeps from the recipient, although the policy would send them. */
  readonly withheld: ReadonlyMap<string, WithheldRow["reason"]>;
  /** Whether the request lacks the tools that the thread's thinking blocks are bound to. */
  readonly unbound: boolean;
  /** Whether the recipient is sent unsealed reasoning that the ledger has never seen. */
  readonly takesUnknown?: boolean;
}

export interface ReplayInput extends Circumstances {
  readonly history: History;
  readonly headers: Headers;
  readonly recipient: Recipient;
}

/** All that the replay of a section can see. The recipient is spread out, since each attempt makes a new one. */
interface ReplayKey extends Circumstances, Omit<Recipient, "retention">, Retention {
  readonly opening: string | undefined;
}

/** The history as one recipient may have it: each opaque value kept, restored or stripped. It changes nothing. */
export class Replay {
  /** An item that had to be changed is the same object on every turn, so later work on it is reused. */
  readonly items: Item[];
  readonly headers: Headers;
  readonly decisions: Decisions;
  /** The recipient's own call ids, by the ids that the client knows them under. */
  readonly issuedCallIds: Pick<ReadonlyMap<string, string>, "get">;
  /** The keys of compactions that the recipient cannot read, and that have no summary yet. */
  readonly unsummarized: string[];
  /** True if the history names a file that is not the recipient's, so that it cannot give a right answer. */
  readonly lacksFile: boolean;

  constructor(input: ReplayInput) {
    const { history, headers: _, recipient, ...circumstances } = input;
    const { retention, ...party } = recipient;
    const key = { ...circumstances, ...party, ...retention, opening: openingOf(history) };
    const sections = replaySections(history.items, key, history.keys);
    this.items = joined(sections.map(({ items }) => items));
    this.decisions = new Decisions(recipient, input.withheld);
    for (const { decisions } of sections) this.decisions.include(decisions);
    this.issuedCallIds = callIdsIssuedBy(input.ledger, recipient.issuer);
    this.unsummarized = joined(sections.map(({ unsummarized }) => unsummarized));
    this.lacksFile = sections.some(({ lacksFile }) => lacksFile);
    this.headers = this.#headers(input);
  }

  /** A routing header that the ledger does not know is stripped. Unlike with reasoning, the model loses nothing by that. */
  #headers({ headers, ledger, history }: ReplayInput): Headers {
    const value = header(headers, ROUTING_HEADER);
    if (value === undefined) return headers;
    const key = headerKey(value);
    const position = history.items.length;
    const sent = this.decisions.decide({ kind: "routing_header", key, issuer: ledger.get(key)?.issuer, position });
    return sent === undefined ? withoutRouting(headers) : headers;
  }
}

export function withoutRouting({ [ROUTING_HEADER]: _, ...headers }: Headers): Headers {
  return headers;
}

/** Where a client was given a call id of ours, the token in that id is the call's key in the ledger. */
const callIdsIssuedBy = memoizeWith((ledger: Ledger, issuer: Issuer) => ({
  get(callId: string): string | undefined {
    const entry = ledger.get(tokenIn(callId) ?? "");
    const recipient = { issuer, native: false, retention: NO_RETENTION };
    return entry && isSent(judge("item_id", entry.issuer, recipient)) ? entry.callId : undefined;
  },
}));

const replaySections = cumulativePass(
  betweenSteps,
  (items, key: ReplayKey, { start, labels }: Place<SectionReplay>): SectionReplay => {
    const section = new SectionReplay(key);
    for (const [at, item] of items.entries()) section.add(item, labels[at] ?? "", start + at);
    section.endStep();
    return section;
  },
);

/** Reasoning, or an item that the provider ran itself, such as a search. It leads up to a text or a call. */
interface Lead {
  readonly key: string;
  /** As the client sent it. Undefined if the client dropped it. */
  readonly item: Item | undefined;
  readonly position: number;
}

/** A Chat client's reasoning is a copy that it may have trimmed or merged. The ledger has the original. */
const isLooseCopy = (item: Item | undefined) => item?.wire !== undefined && TRAITS[item.wire.protocol].dropsReasoning;

const withoutId = memoize((item: Item): Item => amended(item, { id: undefined }));
const withSignature = memoizeWith((item: Message | ToolCall, signature: string | undefined) =>
  amended(item, { signature }),
);
const withIssuedId = memoizeWith((item: Message | ToolCall, { id, phase }: Entry): Message | ToolCall =>
  item.type === "message" ? amended(item, { id, phase: item.phase ?? phase }) : amended(item, { id }),
);
const hasSameWire = memoizeWith((item: Item, stored: Item) => String(item.wire?.json) === String(stored.wire?.json));

/**
 * Replays one section of a history, item by item.
 *
 * The model's items come in steps: a step ends at the next item that the client wrote. The ledger entry of each text and
 * call lists the leads that came before it, so reasoning that a client drops or merges is put back as it was issued.
 */
class SectionReplay {
  readonly items: Item[] = [];
  readonly decisions: Decisions;
  readonly unsummarized: string[] = [];
  lacksFile = false;
  readonly #key: ReplayKey;
  readonly #ledger: Ledger;
  /** The current step's leads that wait for their text or call. */
  #leads: Lead[] = [];
  /** The keys of the current step's leads that have been decided on. */
  #placed: string[] = [];
  /** Where in `items` the step's latest texts and calls begin, if the ledger does not know them. Otherwise -1. */
  #unknownFrom = -1;
  /** False once some of the step's reasoning is missing: OpenAI then refuses the ids of the items that follow it. */
  #intact = true;

  constructor(key: ReplayKey) {
    const { issuer, native, modelSwitch, accountSwitch } = key;
    this.decisions = new Decisions({ issuer, native, retention: { modelSwitch, accountSwitch } }, key.withheld);
    this.#key = key;
    this.#ledger = key.ledger;
  }

  add(item: Item, key: string, position: number): void {
    if (!isFromModel(item)) {
      this.endStep();
      this.items.push(this.#fromClient(item, key, position));
    } else if (item.type === "message" || item.type === "tool_call") this.#addTextOrCall(item, key, position);
    else this.#leads.push({ key, item, position });
  }

  endStep(): void {
    // Reasoning that came late has been put back before the text that it led to.
    this.#placeLeads(
      this.#takeLeads().filter(({ key }) => !this.#placed.includes(key)),
      false,
    );
    if (this.#placed.length > 0) this.#placed = [];
    this.#unknownFrom = -1;
    this.#intact = true;
  }

  #addTextOrCall(item: Message | ToolCall, key: string, position: number): void {
    const entry = this.#ledger.get(key);
    if (entry === undefined) {
      if (this.#unknownFrom < 0) this.#unknownFrom = this.items.length;
      this.#placeLeads(this.#takeLeads(), true);
    } else {
      this.#restoreLeads(entry.before ?? [], position);
      this.#unknownFrom = -1;
    }
    this.items.push(this.#ownState(item, key, entry, position));
  }

  #takeLeads(): readonly Lead[] {
    const leads = this.#leads;
    if (leads.length > 0) this.#leads = [];
    return leads;
  }

  /** Without a text or a call after them, the reasoning at their end has no successor, which providers refuse. */
  #placeLeads(leads: readonly Lead[], hasSuccessor: boolean): void {
    if (leads.length === 0) return;
    const followed = hasSuccessor ? leads.length : leads.findLastIndex((lead) => lead.item?.type !== "reasoning");
    leads.forEach((lead, index) => {
      this.#place(lead, index > followed ? "no_successor" : undefined);
    });
  }

  /** `before` holds the keys of the leads that the model wrote ahead of the text or call at `position`. */
  #restoreLeads(before: readonly string[], position: number): void {
    const leads = this.#takeLeads();
    const copy = leads.find((lead) => isLooseCopy(lead.item));
    const strays = leads.filter((lead) => lead !== copy && !before.includes(lead.key));
    // Strays are leads that the ledger does not list for this text or call. If all the listed ones are here too, the strays
    // are left over from a reply that was cut, and lead to nothing. If not, they are this item's real leads: two replies in
    // the same words share one entry, which lists the leads of only one.
    const isHere = (key: string) => this.#placed.includes(key) || leads.some((lead) => lead.key === key);
    if (strays.length > 0) this.#placeLeads(strays, !before.every(isHere));

    // The ledger does not know a text that the client has altered. It is lifted out, so that restored reasoning precedes it.
    const missing = before.filter((key) => !this.#placed.includes(key));
    const displaced =
      missing.length > 0 && leads.length === 0 && this.#unknownFrom >= 0 ? this.items.splice(this.#unknownFrom) : [];
    for (const key of missing) {
      const stored = copy && this.#ledger.get(key)?.item;
      const item = stored && copy.item && hasSameWire(copy.item, stored) ? copy.item : undefined;
      this.#place(leads.find((lead) => lead.key === key) ?? { key, item, position });
    }
    for (const item of displaced) if (item.type !== "reasoning" || !isLooseCopy(item)) this.items.push(item);
  }

  /** Sends a lead, strips it, or puts readable text in its place. */
  #place({ key, item, position }: Lead, objection?: DecisionReason): void {
    this.#placed.push(key);
    const entry = this.#ledger.get(key);
    const isHandle = tokenIn(key) !== undefined && !isLooseCopy(item);
    // A blob that came after its item had ended is in the ledger alone.
    const lacksSeal = item?.type === "reasoning" && !item.seal && entry?.item !== undefined && item.id !== undefined;
    const value = isHandle || lacksSeal || item === undefined ? entry?.item : item;
    const subject = value ?? item;
    if (subject === undefined || (value === undefined && entry !== undefined)) {
      // Nothing to send: a summary of Gemini's thoughts, or a value of the client's own protocol that it left out.
      this.#intact = false;
      if (subject?.type === "search") this.#standIn(subject, entry);
      return;
    }
    const issuer = entry?.issuer;
    const protocol = value?.wire?.protocol;
    const kind =
      subject.type === "reasoning"
        ? REASONING_KIND[issuer?.protocol ?? subject.wire?.protocol ?? "responses"]
        : "hosted_item";
    // When nothing follows sealed reasoning, OpenAI refuses its id but takes its seal.
    const standsAlone = kind === "openai_reasoning" && subject.type === "reasoning" && Boolean(subject.seal?.length);
    const fatal = standsAlone ? undefined : objection;
    const doubt = subject.type === "reasoning" ? (fatal ?? this.#doubt(subject, entry)) : undefined;
    const sent = this.decisions.decide({ kind, key, issuer, protocol, restored: value !== item, position }, doubt);
    if (sent === undefined) {
      if (subject.type === "reasoning") this.#intact = false;
      else this.#standIn(subject, entry);
      return;
    }
    const dropsId =
      subject.type === "reasoning" &&
      subject.id !== undefined &&
      (this.decisions.recipient.native || this.decisions.stripsIdOf(sent, objection));
    sent.item = dropsId ? withoutId(subject) : subject;
    this.items.push(sent.item);
  }

  #standIn(item: Item, entry: Entry | undefined): void {
    const text = referenceText(item);
    if (text === null) return;
    if (entry === undefined && TRAITS[this.#key.issuer.protocol].joinsText) this.#keepReasoningApart();
    this.items.push(text);
  }

  /**
   * A search that the ledger does not know was lent to a reply that was then cut. The reasoning that led to it may follow
   * that of an earlier model call, and in one message the two would be joined into a text that no model wrote.
   */
  #keepReasoningApart(): void {
    const own = this.items.findLastIndex((item) => item.type !== "reasoning") + 1;
    const step = this.items.slice(this.items.findLastIndex((item) => !isFromModel(item)) + 1, own);
    const wouldJoin = own < this.items.length && step.some((item) => item.type === "reasoning");
    if (wouldJoin) this.items.splice(own, 0, CONTINUE);
  }

  /** Without a seal, reasoning is only a reference to what its issuer has stored, and the native backend stores nothing. */
  #doubt(reasoning: Reasoning, entry: Entry | undefined): DecisionReason | undefined {
    const { native, issuer: to } = this.decisions.recipient;
    if (TRAITS[to.protocol].dropsReasoning) return undefined;
    if (TRAITS[to.protocol].reasoningNeedsTools && this.#key.unbound) return "unverifiable";
    // Claude Code keeps its last replies behind the summary when it compacts, and their thinking would be refused there.
    if (entry?.opening !== undefined && entry.opening !== this.#key.opening) return "history_changed";
    return !reasoning.seal?.length && (native || (entry === undefined && !this.#key.takesUnknown))
      ? "unverifiable"
      : undefined;
  }

  /** The signature and the ids that belong on a text or a call itself. */
  #ownState(original: Message | ToolCall, key: string, entry: Entry | undefined, position: number): Item {
    const { recipient } = this.decisions;
    const issuer = entry?.issuer;
    let item = original;
    if (entry?.item?.type === "message") {
      // Its citations hold values of the search that it was written from.
      const sent = this.decisions.decide({ kind: "hosted_item", key, issuer, restored: true, position });
      if (sent !== undefined) return entry.item;
    }
    if (entry?.signature !== undefined) {
      const sent = this.decisions.decide({ kind: "gemini_signature", key, issuer, restored: true, position });
      if (sent !== undefined) item = withSignature(item, entry.signature);
    }
    const { protocol } = recipient.issuer;
    if (!TRAITS[protocol].hasItemIds) return item;

    const takesIds = !recipient.native && this.#intact;
    // A text's phase comes back with its id, and stays when the id goes.
    if (entry?.id !== undefined && (takesIds || entry.phase !== undefined)) item = withIssuedId(item, entry);
    if (item.id === undefined) return item;
    if (!takesIds || tokenIn(item.id) !== undefined) return withoutId(item);
    const restored = entry?.id !== undefined;
    const sent = this.decisions.decide({ kind: "item_id", key, issuer, protocol, restored, position });
    if (sent === undefined) return withoutId(item);
    sent.item = item;
    return item;
  }

  /** What the client wrote may hold values too: a compaction, an uploaded file, a sealed argument. */
  #fromClient(item: Item, key: string, position: number): Item {
    if (item.type === "compaction") return this.#compaction(item, key, position);
    return item.type === "message" || item.type === "tool_result" ? this.#parts(item, position) : item;
  }

  #compaction(item: Compaction, key: string, position: number): Item {
    const { ledger } = this.#key;
    const entry = ledger.get(key);
    if (entry?.summary !== undefined) return summaryMessage(entry);
    const protocol = tokenIn(key) === undefined ? item.wire?.protocol : undefined;
    const sent = this.decisions.decide({ kind: "compaction", key, issuer: entry?.issuer, protocol, position });
    if (sent !== undefined) {
      sent.item = item;
      return item;
    }
    const summarized = item.summary?.length ? item : ledger.get(summaryKey(key));
    if (summarized?.summary !== undefined) return summaryMessage(summarized);
    if (entry !== undefined) this.unsummarized.push(key);
    return HISTORY_LOST;
  }

  #parts(item: Message | ToolResult, position: number): Item {
    if (!item.parts.some(holdsValue)) return item;
    const parts = item.parts.map((part) => (holdsValue(part) ? this.#part(part, position) : part));
    return parts.every((part, index) => part === item.parts[index]) ? item : { ...item, parts, wire: undefined };
  }

  #part(part: Part, position: number): Part {
    const key = partKey(part);
    const issuer = this.#ledger.get(key)?.issuer;
    const value = { key, issuer, protocol: this.#key.clientProtocol, position };
    if (part.type !== "sealed") {
      if (!this.decisions.decide({ ...value, kind: "file" })) this.lacksFile = true;
      return part;
    }
    if (this.decisions.decide({ ...value, kind: "sealed_argument" }, this.#unsealed(issuer))) return part;
    if (issuer === undefined || (TRAITS[issuer.protocol].sealsArguments && CIPHERTEXT.test(String(part.seal))))
      return ARGUMENT_LOST;
    return { type: "text", text: part.seal };
  }

  /** Only a Responses provider seals an argument. Any other wrote plain text, which the client merely relabelled. */
  #unsealed(issuer: Issuer | undefined): DecisionReason | undefined {
    return issuer !== undefined && !TRAITS[issuer.protocol].sealsArguments ? "unverifiable" : undefined;
  }
}

const lookUpSections = cumulativePass(betweenSteps, (section, _, { labels }: Place<string[]>): string[] =>
  joinedMap(section, (item, at) => keysIn(item, labels[at] ?? "")),
);

/** The keys that a replay of this history looks up, in lists that recur from turn to turn. Their entries may name more. */
export function keysToLookUp({ items, keys }: History, headers: Headers): string[][] {
  const lists = lookUpSections(items, NO_KEY, keys);
  const routing = header(headers, ROUTING_HEADER);
  return routing === undefined ? lists : [...lists, [headerKey(routing)]];
}

function keysIn(item: Item, key: string): string[] {
  if (isFromModel(item)) return [key];
  if (item.type === "compaction") return [key, summaryKey(key)];
  return item.type === "message" || item.type === "tool_result" ? item.parts.filter(holdsValue).map(partKey) : [];
}
