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
import { tokenIn } from "../conversation/tokens.ts";
import type { WithheldRow } from "../store/records/threads.ts";
import type { DecisionReason } from "../store/records/turn.ts";
import { type Headers, header } from "../wire/headers.ts";
import { Decisions } from "./decisions.ts";
import type { Ledger } from "./entry.ts";
import { type History, headerKey, holdsValue, openingOf, partKey, summaryKey } from "./keys.ts";
import type { Recipient } from "./policy.ts";
import { StepReplay } from "./replay-step.ts";
import { ARGUMENT_LOST, HISTORY_LOST, summaryMessage } from "./stand-ins.ts";

/** Codex echoes this header within a run, to reach the same machine of the same account. */
export const ROUTING_HEADER = "x-codex-turn-state";

/** A Fernet token, as OpenAI writes them. The shape counts only in an argument that a Responses provider issued. */
const CIPHERTEXT = /^gAAAAA[\w=-]{90,}$/;

export interface ReplayInput {
  readonly history: History;
  readonly headers: Headers;
  readonly clientProtocol: ClientProtocol;
  readonly ledger: Ledger;
  readonly recipient: Recipient;
  /** What this thread withholds from the recipient. */
  readonly withheld: ReadonlyMap<string, WithheldRow["reason"]>;
  /** Whether the request lacks the tools that the thread has had. */
  readonly unbound: boolean;
}

/**
 * The history as one recipient may have it: each opaque value kept, restored or stripped. It is a pure function of its
 * input, and an item that it changes is the same object on every turn.
 */
export class Replay {
  readonly items: Item[] = [];
  readonly headers: Headers;
  readonly decisions: Decisions;
  readonly issuedCallIds: ReadonlyMap<string, string>;
  /** The keys of compactions that the recipient cannot read, and that have no summary yet. */
  readonly unsummarized: string[] = [];
  /** True if the history names a file that is not the recipient's, so that it cannot give a right answer. */
  lacksFile = false;
  readonly #input: ReplayInput;

  constructor(input: ReplayInput) {
    this.#input = input;
    this.decisions = new Decisions(input.recipient, input.withheld);
    const step = new StepReplay(this.items, input.ledger, this.decisions, input.unbound, openingOf(input.history));
    const { items, keys } = input.history;
    items.forEach((item, position) => {
      const key = keys[position] ?? "";
      if (isFromModel(item)) {
        step.add(item, key, position);
      } else {
        step.end();
        this.items.push(this.#fromClient(item, key, position));
      }
    });
    step.end();
    this.issuedCallIds = step.issuedCallIds;
    this.headers = this.#headers();
  }

  #fromClient(item: Item, key: string, position: number): Item {
    if (item.type === "compaction") return this.#compaction(item, key, position);
    return item.type === "message" || item.type === "tool_result" ? this.#parts(item, position) : item;
  }

  #compaction(item: Compaction, key: string, position: number): Item {
    const { ledger } = this.#input;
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
    const issuer = this.#input.ledger.get(key)?.issuer;
    const value = { key, issuer, protocol: this.#input.clientProtocol, position };
    if (part.type !== "sealed") {
      if (!this.decisions.decide({ ...value, kind: "file" })) this.lacksFile = true;
      return part;
    }
    if (this.decisions.decide({ ...value, kind: "sealed_argument" }, this.#unsealed(issuer))) return part;
    if (issuer === undefined || (issuer.protocol === "responses" && CIPHERTEXT.test(String(part.seal))))
      return ARGUMENT_LOST;
    return { type: "text", text: part.seal };
  }

  /** Only a Responses provider seals an argument. Any other wrote plain text, which the client merely relabelled. */
  #unsealed(issuer: Issuer | undefined): DecisionReason | undefined {
    return issuer !== undefined && issuer.protocol !== "responses" ? "unverifiable" : undefined;
  }

  /** Unlike a value in the history, an unknown header is stripped: nothing is lost with it. */
  #headers(): Headers {
    const { headers, ledger, history } = this.#input;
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

/** The keys that a replay of this history looks up, apart from those that their entries list in turn. */
export function keysToLookUp({ items, keys }: History, headers: Headers): string[] {
  const wanted: string[] = [];
  items.forEach((item, position) => {
    const key = keys[position] ?? "";
    if (isFromModel(item)) wanted.push(key);
    else if (item.type === "compaction") wanted.push(key, summaryKey(key));
    else if (item.type === "message" || item.type === "tool_result") {
      for (const part of item.parts) if (holdsValue(part)) wanted.push(partKey(part));
    }
  });
  const routing = header(headers, ROUTING_HEADER);
  if (routing !== undefined) wanted.push(headerKey(routing));
  return wanted;
}
