import type { Item, Message, Part } from "../conversation/items.ts";
import type { Text } from "../conversation/text.ts";
import { tokenIn } from "../conversation/tokens.ts";
import { betweenSteps } from "../memo/between-steps.ts";
import { LayeredMap } from "../memo/layered-map.ts";
import { joined } from "../memo/lists.ts";
import { memoize } from "../memo/memoize.ts";
import { cumulativePass, NO_KEY, type Place } from "../memo/sections.ts";
import { digest } from "../wire/digest.ts";

/** A history, and for each item the key under which the ledger knows it and a splice is anchored to it. */
export interface History {
  readonly items: readonly Item[];
  /** Empty for an item that nothing can refer to. A key depends on nothing but its item and those before it. */
  readonly keys: readonly string[];
}

/** Shorter call ids may be a server's counter (`call_0`), which identifies nothing without its surroundings. */
const UNIQUE_ID_LENGTH = 20;
/** In encoded bytes. Even with every character escaped, no handle of ours is longer. */
const LONGEST_HANDLE = 64 * 6;

const digestOf = (text: Text) => digest(String(text));

export function valueKey(value: Text): string {
  return (value.length > LONGEST_HANDLE ? undefined : tokenIn(String(value))) ?? digestOf(value);
}

/**
 * A digest of a message's text. Clients trim text and regroup its parts, so white space does not count. Stores hold these
 * digests, which is why they must go on being taken over UTF-16.
 */
export const markOf = memoize(({ parts }: Message) => {
  const text = parts.map((part) => (part.type === "text" || part.type === "refusal" ? part.text : "")).join("");
  return digest(unitsWithoutSpace(text));
});

/** For each UTF-16 unit: 0 if `\s` matches it, else 1. */
const COUNTS = new Uint8Array(0x10000).fill(1).fill(0, 0x2000, 0x200b);
for (const space of "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff") COUNTS[space.charCodeAt(0)] = 0;

const SCRATCH = new Uint16Array(16 * 1024);

/** Valid until the next call. It halves the cost of a mark against `replace`: about 6% of a history never seen before. */
function unitsWithoutSpace(text: string): Uint16Array {
  const units = text.length <= SCRATCH.length ? SCRATCH : new Uint16Array(text.length);
  let kept = 0;
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    // What follows a space overwrites it.
    units[kept] = unit;
    kept += COUNTS[unit] as number;
  }
  return units.subarray(0, kept);
}

export const headerKey = (value: string): string => `h:${digest(value)}`;
export const argumentKey = (value: Text): string => `a:${digestOf(value)}`;
export const summaryKey = (compaction: string): string => `s:${compaction}`;

export const partKey = memoize((part: Part): string => {
  if (part.type === "sealed") return argumentKey(part.seal);
  const isUpload = (part.type === "image" || part.type === "file") && part.source.type === "file_id";
  return isUpload ? `f:${digest(part.source.id)}` : "";
});

export function holdsValue(part: Part): boolean {
  return part.type !== "text" && partKey(part) !== "";
}

/** The key of an item that carries something unique. Empty for one that is known only by its place. */
export function ownKey(item: Item): string {
  switch (item.type) {
    case "reasoning":
      return valueKey(item.seal?.length ? item.seal : (item.id ?? item.text.join("\n")));
    case "compaction":
      return valueKey(item.seal);
    case "tool_call":
      return item.callId.length < UNIQUE_ID_LENGTH ? "" : valueKey(item.callId);
    case "search":
    case "unknown":
      return item.id === undefined ? "" : valueKey(item.id);
    case "message":
    case "tool_result":
    case "tools":
      return "";
  }
}

/**
 * Gives the items of a history their keys, in order. Text is known by its digest, the nearest earlier call and a count of
 * its occurrences there, and never by the whole prefix: clients rewrite old history.
 */
export class Keying {
  readonly #calls: LayeredMap<string>;
  readonly #occurrences: LayeredMap<number>;
  #call: string;
  #prompt: string;

  /** Continues after the items that `earlier` has seen, without changing `earlier`. */
  constructor(earlier?: Keying) {
    this.#calls = new LayeredMap(earlier ? earlier.#calls : undefined);
    this.#occurrences = new LayeredMap(earlier ? earlier.#occurrences : undefined);
    this.#call = earlier ? earlier.#call : "";
    this.#prompt = earlier?.prompt ?? "";
  }

  /** The mark of the user's last message. */
  get prompt(): string {
    return this.#prompt;
  }

  hasCall(callId: string): boolean {
    return this.#calls.get(callId) !== undefined;
  }

  /** `moved` is for a call that the client will put after all the text of its reply. */
  next(item: Item, moved = false): string {
    switch (item.type) {
      case "tool_call": {
        const key = ownKey(item) || this.#counted(`c:${this.#prompt}:${digest(item.callId)}`);
        this.#calls.set(item.callId, key);
        if (!moved) this.#call = key;
        return key;
      }
      case "tool_result": {
        const call = this.#calls.get(item.callId);
        return call === undefined ? "" : `r:${call}`;
      }
      case "message":
        return this.#messageKey(item);
      case "search":
      case "unknown":
        return ownKey(item) || this.#counted(`x:${this.#call || this.#prompt}:${item.type}`);
      default:
        return ownKey(item);
    }
  }

  #messageKey(message: Message): string {
    if (message.role === "assistant") return this.#counted(`t:${this.#call || this.#prompt}:${markOf(message)}`);
    if (message.role !== "user") return "";
    this.#prompt = markOf(message);
    return this.#counted(`u:${this.#call}:${this.#prompt}`);
  }

  #counted(key: string): string {
    const earlier = this.#occurrences.get(key) ?? 0;
    this.#occurrences.set(key, earlier + 1);
    return earlier === 0 ? key : `${key}:${earlier}`;
  }
}

/** The key of a history's first user message. It changes when the history is compacted. */
export const openingOf = ({ keys }: History): string | undefined => keys.find((key) => key.startsWith("u:"));

interface KeyedSection {
  readonly keys: string[];
  readonly keying: Keying;
}

const keySections = cumulativePass(betweenSteps, (section, _, { previous }: Place<KeyedSection>): KeyedSection => {
  const keying = new Keying(previous?.keying);
  return { keys: section.map((item) => keying.next(item)), keying };
});

/** `keying` goes on to give keys to whatever follows the history. */
export function keyed(items: readonly Item[]): { history: History; keying: Keying } {
  const sections = keySections(items, NO_KEY);
  const keys = joined(sections.map((section) => section.keys));
  return { history: { items, keys }, keying: new Keying(sections.at(-1)?.keying) };
}
