import { type Item, isFromModel, isInstruction, type Message, type WireEntry } from "../../conversation/items.ts";
import { RawJson } from "../../conversation/text.ts";
import { joinedMap } from "../../memo/lists.ts";
import { memoize } from "../../memo/memoize.ts";
import { Json } from "../../wire/json.ts";
import { patchJson, type Writable, writeJson } from "../../wire/json-write.ts";
import { sectionEncoder } from "../encode-sections.ts";
import { asUserMessage } from "../instruction-text.ts";
import { type Block, type EncodedItem, encodeItem } from "./encode-blocks.ts";
import type { MessagesQuirks } from "./quirks.ts";

/** The items that go out as one entry of `messages`. */
export interface Entry {
  readonly role: "user" | "assistant" | "system";
  readonly items: readonly Item[];
  /** The client's own message that some of them came from. */
  readonly origin?: WireEntry;
  readonly json: Writable;
}

interface Draft {
  readonly role: Entry["role"];
  readonly items: Item[];
  readonly encoded: EncodedItem[];
  origin?: WireEntry;
}

/** Claude Code's last breakpoint is often on a system message, and without it the whole history would be read uncached. */
const demote = memoize((instruction: Message): Message => {
  const message = asUserMessage(instruction);
  const own = instruction.wire?.protocol === "messages" ? Json.parse(instruction.wire.json) : undefined;
  const mark = own?.kind === "object" ? own.get("cache_control") : undefined;
  const [block] = mark === undefined ? [] : encodeItem(message).blocks;
  if (block === undefined) return message;
  return { ...message, wire: { protocol: "messages", json: writeJson(marked(block, mark)) } };
});

export const groupItems = sectionEncoder((items, quirks: MessagesQuirks, losses): Entry[] => {
  const entries: Draft[] = [];
  for (const given of items) {
    // Unsigned thinking is another provider's readable summary, which Anthropic would refuse.
    if (given.type === "reasoning" && given.seal === undefined && quirks.anthropic) continue;
    // Another protocol's instructions stand where Anthropic allows no system message, so they never become one.
    const demoted = isInstruction(given) && !(quirks.systemMessages && given.wire?.protocol === "messages");
    const item = demoted ? demote(given) : given;
    const encoded = encodeItem(item);
    for (const loss of encoded.losses) losses.add(loss);
    if (encoded.blocks.length > 0 || encoded.verbatim) place(item, encoded, entries);
  }
  return entries.map(finish);
});

function place(item: Item, encoded: EncodedItem, entries: Draft[]): void {
  const role = roleOf(item);
  const origin = item.wire?.protocol === "messages" ? item.wire.entry : undefined;
  let at = entries.length - 1;
  // No user message may follow a system message, so one that the gateway adds goes ahead of it.
  if (item.spliced && role === "user") while (entries[at]?.role === "system" && at > 0) at--;
  const entry = entries[at];
  if (entry?.role !== role || (origin !== undefined && entry.origin !== undefined && origin !== entry.origin)) {
    entries.splice(at + 1, 0, { role, items: [item], encoded: [encoded], origin });
  } else {
    entry.items.push(item);
    entry.encoded.push(encoded);
    entry.origin ??= origin;
  }
}

function roleOf(item: Item): Entry["role"] {
  if (isInstruction(item) || item.type === "tools") return "system";
  return isFromModel(item) || item.type === "compaction" ? "assistant" : "user";
}

function finish(draft: Draft): Entry {
  const { role, items, origin } = draft;
  // A list that has grown has room to spare, and this one is kept.
  return { role, items: items.slice(), origin, json: jsonOf(draft) };
}

function jsonOf({ role, items, encoded, origin }: Draft): Writable {
  const isWhole =
    items.length === origin?.items.length &&
    items.every((item, at) => item === origin.items[at] && encoded[at]?.verbatim);
  if (isWhole) return origin.json;
  const content = joinedMap(encoded, ({ blocks }) => blocks);
  return origin === undefined
    ? { role, content }
    : { ...Object.fromEntries(Json.parse(origin.json).members()), content };
}

export const BREAKPOINT = { type: "ephemeral" };

/** Marks the entry's last block as the end of a prefix to cache. */
export function writeCachedEntry(entry: Entry): Writable {
  const content = joinedMap(entry.items, (item) => encodeItem(item).blocks);
  content.push(marked(content.pop() ?? {}));
  return { role: entry.role, content };
}

function marked(block: Block, mark: Writable = BREAKPOINT): Block {
  return block instanceof RawJson ? patchJson(block, { cache_control: mark }) : { ...block, cache_control: mark };
}

/** Errors name a block as `messages.1.content.0`. */
export function itemAt(entries: readonly Entry[], message: string): Item | undefined {
  const [, entry, block] = /messages\.(\d+)\.content\.(\d+)/.exec(message) ?? [];
  let remaining = Number(block);
  const item = entries[Number(entry)]?.items.find((candidate) => {
    remaining -= encodeItem(candidate).blocks.length;
    return remaining < 0;
  });
  return item?.type === "message" || item?.type === "tool_result" ? undefined : item;
}

/** With a thinking budget, a tool loop must have opened with a thinking block. One begun by another model has none. */
export function loopOpensWithThinking(entries: readonly Entry[]): boolean {
  const prompt = entries.findLastIndex(
    (entry, at) => entry.role === "user" && entries[at - 1]?.role !== "user" && entry.items[0]?.type !== "tool_result",
  );
  const opening = entries.find((entry, at) => at > prompt && entry.role === "assistant");
  return opening === undefined || opening.items[0]?.type === "reasoning";
}
