import type { Issuer } from "../conversation/issuer.ts";
import {
  type ClientProtocol,
  type Compaction,
  type Item,
  isFromModel,
  type Message,
  type Part,
  type ToolResult,
} from "../conversation/items.ts";
import { itemSectionMemo, joined, joinedMap, LayeredMap } from "../conversation/sections.ts";
import { tokenIn } from "../conversation/tokens.ts";
import type { WithheldRow } from "../store/records/threads.ts";
import type { DecisionReason } from "../store/records/turn.ts";
import { type Headers, header } from "../wire/headers.ts";
import { Decisions } from "./decisions.ts";
import type { Ledger } from "./entry.ts";
import { type History, headerKey, holdsValue, openingOf, partKey, summaryKey } from "./keys.ts";
import type { Recipient } from "./policy.ts";
import { type Replayed, StepReplay, type StepRules } from "./replay-step.ts";
import { ARGUMENT_LOST, HISTORY_LOST, summaryMessage } from "./stand-ins.ts";

/** Codex echoes this header within a run, to reach the same machine of the same account. */
export const ROUTING_HEADER = "x-codex-turn-state";

/** A Fernet token, as OpenAI writes them. The shape counts only in an argument that a Responses provider issued. */
const CIPHERTEXT = /^gAAAAA[\w=-]{90,}$/;

export interface ReplayInput {
  readonly history: History;
  readonly headers: Headers;
  readonly clientProtocol: ClientProtocol;
  /** Its `version` is another object whenever an answer may be another. */
  readonly ledger: Ledger & { readonly version: object };
  readonly recipient: Recipient;
  /** What this thread withholds from the recipient. */
  readonly withheld: ReadonlyMap<string, WithheldRow["reason"]>;
  /** Whether the request lacks the tools that the thread has had. */
  readonly unbound: boolean;
}

const replayedSections = itemSectionMemo<SectionReplay>({ cumulative: true });

/**
 * The history as one recipient may have it: each opaque value kept, restored or stripped. It is a pure function of its
 * input, and an item that it changes is the same object on every turn.
 */
export class Replay implements Replayed {
  readonly items: Item[];
  readonly headers: Headers;
  readonly decisions: Decisions;
  readonly issuedCallIds: LayeredMap<string>;
  /** The keys of compactions that the recipient cannot read, and that have no summary yet. */
  readonly unsummarized: string[];
  /** True if the history names a file that is not the recipient's, so that it cannot give a right answer. */
  readonly lacksFile: boolean;
  /** All that it depends on besides the history and the headers. */
  readonly basis: readonly unknown[];

  constructor(input: ReplayInput) {
    const { history, clientProtocol, ledger, recipient, withheld, unbound } = input;
    const { issuer, native, retention } = recipient;
    const opening = openingOf(history);
    this.basis = [
      ...[clientProtocol, ledger.version, withheld, withheld.size, unbound, opening],
      ...[issuer, native, retention.modelSwitch, retention.accountSwitch],
    ];
    const sections = replayedSections(history.items, this.basis, (items, start, previous) =>
      replaySection({ ...input, opening }, items, start, previous),
    );
    this.items = joined(sections.map(({ items }) => items));
    this.decisions = new Decisions(recipient, withheld);
    for (const { decisions } of sections) this.decisions.include(decisions);
    this.issuedCallIds = sections.at(-1)?.issuedCallIds ?? new LayeredMap();
    this.unsummarized = joined(sections.map(({ unsummarized }) => unsummarized));
    this.lacksFile = sections.some(({ lacksFile }) => lacksFile);
    this.headers = this.#headers(input);
  }

  /** Unlike a value in the history, an unknown header is stripped: nothing is lost with it. */
  #headers({ headers, ledger, history }: ReplayInput): Headers {
    const value = header(headers, ROUTING_HEADER);
    if (value === undefined) return headers;
    const key = headerKey(value);
    const position = history.items.length;
    const sent = this.decisions.decide({ kind: "routing_header", key, issuer: ledger.get(key)?.issuer, position });
    return sent === undefined ? withoutRouting(headers) : headers;
  }
}

/** It outlives its turn, so it holds nothing of the request but items. */
interface SectionReplay extends Replayed {
  readonly unsummarized: string[];
  lacksFile: boolean;
}

function replaySection(
  input: ReplayInput & StepRules,
  items: readonly Item[],
  start: number,
  previous: SectionReplay | undefined,
): SectionReplay {
  const section: SectionReplay = {
    items: [],
    decisions: new Decisions(input.recipient, input.withheld),
    issuedCallIds: new LayeredMap(previous?.issuedCallIds),
    unsummarized: [],
    lacksFile: false,
  };
  const step = new StepReplay(section, input);
  const client = new ClientReplay(section, input);
  items.forEach((item, at) => {
    const key = input.history.keys[start + at] ?? "";
    if (isFromModel(item)) {
      step.add(item, key, start + at);
    } else {
      step.end();
      section.items.push(client.replay(item, key, start + at));
    }
  });
  step.end();
  return section;
}

/** Replays what the client wrote, which may hold values too. */
class ClientReplay {
  readonly #section: SectionReplay;
  readonly #input: ReplayInput;

  constructor(section: SectionReplay, input: ReplayInput) {
    this.#section = section;
    this.#input = input;
  }

  replay(item: Item, key: string, position: number): Item {
    if (item.type === "compaction") return this.#compaction(item, key, position);
    return item.type === "message" || item.type === "tool_result" ? this.#parts(item, position) : item;
  }

  #compaction(item: Compaction, key: string, position: number): Item {
    const { ledger } = this.#input;
    const entry = ledger.get(key);
    if (entry?.summary !== undefined) return summaryMessage(entry);
    const protocol = tokenIn(key) === undefined ? item.wire?.protocol : undefined;
    const sent = this.#section.decisions.decide({ kind: "compaction", key, issuer: entry?.issuer, protocol, position });
    if (sent !== undefined) {
      sent.item = item;
      return item;
    }
    const summarized = item.summary?.length ? item : ledger.get(summaryKey(key));
    if (summarized?.summary !== undefined) return summaryMessage(summarized);
    if (entry !== undefined) this.#section.unsummarized.push(key);
    return HISTORY_LOST;
  }

  #parts(item: Message | ToolResult, position: number): Item {
    if (!item.parts.some(holdsValue)) return item;
    const parts = item.parts.map((part) => (holdsValue(part) ? this.#part(part, position) : part));
    return parts.every((part, index) => part === item.parts[index]) ? item : { ...item, parts, wire: undefined };
  }

  #part(part: Part, position: number): Part {
    const key = partKey(part);
    const issuer = this.#input.ledger.get(key)?.issuer;
    const value = { key, issuer, protocol: this.#input.clientProtocol, position };
    if (part.type !== "sealed") {
      if (!this.#section.decisions.decide({ ...value, kind: "file" })) this.#section.lacksFile = true;
      return part;
    }
    if (this.#section.decisions.decide({ ...value, kind: "sealed_argument" }, this.#unsealed(issuer))) return part;
    if (issuer === undefined || (issuer.protocol === "responses" && CIPHERTEXT.test(String(part.seal))))
      return ARGUMENT_LOST;
    return { type: "text", text: part.seal };
  }

  /** Only a Responses provider seals an argument. Any other wrote plain text, which the client merely relabelled. */
  #unsealed(issuer: Issuer | undefined): DecisionReason | undefined {
    return issuer !== undefined && issuer.protocol !== "responses" ? "unverifiable" : undefined;
  }
}

export function withoutRouting({ [ROUTING_HEADER]: _, ...headers }: Headers): Headers {
  return headers;
}

const wantedSections = itemSectionMemo<string[]>({ cumulative: true });

/** The keys that a replay of this history looks up, apart from those that their entries list in turn. */
export function keysToLookUp({ items, keys }: History, headers: Headers): string[][] {
  const lists = wantedSections(items, [], (section, start) =>
    joinedMap(section, (item, at) => keysIn(item, keys[start + at] ?? "")),
  );
  const routing = header(headers, ROUTING_HEADER);
  return routing === undefined ? lists : [...lists, [headerKey(routing)]];
}

function keysIn(item: Item, key: string): string[] {
  if (isFromModel(item)) return [key];
  if (item.type === "compaction") return [key, summaryKey(key)];
  return item.type === "message" || item.type === "tool_result" ? item.parts.filter(holdsValue).map(partKey) : [];
}
