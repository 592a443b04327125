import type { OutputItem } from "../../conversation/items.ts";
import type { Text } from "../../conversation/text.ts";
import type { Json } from "../../wire/json.ts";
import type { WritableObject } from "../../wire/json-write.ts";
import { asList, asString, type Fields } from "../../wire/unknown.ts";
import { malformed } from "../reply-failures.ts";
import { decodeItem, itemType } from "./decode-items.ts";
import { namespaceOf } from "./decode-tools.ts";

/** The list of an item that a delta adds to. */
export type Channel = "content" | "summary";

const MAX_PARTS = 1024;

/** An index must be near those seen so far: clients allocate arrays by it. */
export function checkIndex(value: unknown, limit: number): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= 0 && value < limit) return value;
  throw malformed("an index is out of range");
}

/** An item between its announcement and its end, with the deltas that the finished item must agree with. */
export class OpenItem {
  readonly index: number;
  readonly type: string;
  readonly item: OutputItem;
  /** False for an item that is known only from its deltas. */
  announced = true;
  /** How many parts of each list the client has been told of. */
  readonly parts: Record<Channel, number>;
  readonly #streamed: Record<Channel, string[]> = { content: [], summary: [] };
  /** Reasoning may stream both a summary and its own text. The first to appear is the one that is translated. */
  #shown: Channel | undefined;

  constructor(index: number, announced: Json) {
    this.index = index;
    this.type = itemType(announced);
    this.item = announce(announced, this.type);
    const count = (channel: Channel) => asList(announced.get(channel)?.value()).length;
    this.parts = { content: count("content"), summary: count("summary") };
  }

  /** Returns the part that grew, unless the delta is not part of the item's readable text. */
  append(channel: Channel, event: Fields): number | undefined {
    const part = checkIndex(event[channel === "content" ? "content_index" : "summary_index"] ?? 0, MAX_PARTS);
    const delta = asString(event.delta);
    if (delta === undefined) throw malformed("a delta is not a string");
    const parts = this.#streamed[channel];
    parts[part] = (parts[part] ?? "") + delta;
    this.#shown ??= channel;
    return this.#shown === channel ? part : undefined;
  }

  /** `looseSummary` is for a client that asked for summaries which the provider may cut off. */
  finish(json: Json, looseSummary: boolean): OutputItem {
    if (itemType(json) !== this.type) throw malformed("an item changed its type");
    const renumbered = this.#compare(json, "content");
    if (!looseSummary) this.#compare(json, "summary");
    const item = decodeItem(json);
    if (
      item.type === "tool_result" ||
      item.type === "tools" ||
      (item.type === "message" && item.role !== "assistant")
    ) {
      return { type: "unknown", name: this.type, fromModel: true, id: item.id, wire: item.wire };
    }
    if (item.type === "reasoning" && this.#shown === "content")
      return { ...item, text: renumbered ?? textsOf(json, "content") };
    if (item.type === "message" && renumbered)
      return { ...item, parts: renumbered.map((text) => ({ type: "text", text })) };
    return item.type === "unknown" ? { ...item, fromModel: true } : item;
  }

  /** The parts of the finished item that no delta has carried. */
  unstreamed(item: OutputItem): [part: number, text: string][] {
    const streamed = this.#shown === undefined ? [] : this.#streamed[this.#shown];
    let texts: readonly Text[] = [];
    if (item.type === "reasoning") texts = item.text;
    if (item.type === "message") texts = item.parts.map((part) => ("text" in part ? part.text : ""));
    return texts.flatMap((text, part) => (streamed[part] || text.length === 0 ? [] : [[part, String(text)]]));
  }

  /** What has arrived of an item that the reply's end found open. Nothing is kept of a call. */
  salvage(status: "completed" | "incomplete"): WritableObject | undefined {
    const parts = (channel: Channel, type: string) =>
      Array.from(this.#streamed[channel], (text = "") => ({ type, text }));
    const { type, item } = this;
    if (type === "reasoning") {
      return {
        id: item.id,
        type,
        summary: parts("summary", "summary_text"),
        content: parts("content", "reasoning_text"),
      };
    }
    if (type !== "message") return undefined;
    return { id: item.id, type, role: "assistant", status, content: parts("content", "output_text") };
  }

  /** Returns the parts as the deltas numbered them, where they differ from the finished ones in nothing but that. */
  #compare(json: Json, channel: Channel): string[] | undefined {
    const streamed = this.#streamed[channel];
    if (streamed.length === 0) return undefined;
    const finished = textsOf(json, channel);
    if (streamed.every((text, part) => text === "" || text === finished[part])) return undefined;
    if (channel === "content" && streamed.join("") === finished.join(""))
      return Array.from(streamed, (text = "") => text);
    throw malformed(`the ${channel} of a finished item differs from its deltas`);
  }
}

function textsOf(json: Json, channel: Channel): string[] {
  return (json.get(channel)?.list() ?? []).map((part) => (part.get("text") ?? part.get("refusal"))?.string() ?? "");
}

/** The blob of an announced item may be partial, so none is taken from it. */
function announce(json: Json, type: string): OutputItem {
  const id = json.get("id")?.string();
  const call = (kind: "function" | "custom" | "tool_search"): OutputItem => ({
    type: "tool_call",
    kind,
    id,
    callId: json.get("call_id")?.string() ?? "",
    name: json.get("name")?.string() ?? kind,
    namespace: namespaceOf(json.get("namespace")),
    input: "",
  });
  if (type === "message") return { type, id, role: "assistant", parts: [], phase: json.get("phase")?.string() };
  if (type === "function_call") return call("function");
  if (type === "custom_tool_call") return call("custom");
  if (type === "tool_search_call" && json.get("execution")?.string() !== "server") return call("tool_search");
  if (type === "web_search_call") return { type: "search", id, sources: [] };
  if (!/^(reasoning|compaction|compaction_summary)$/.test(type))
    return { type: "unknown", id, name: type, fromModel: true };
  // Checked though not kept: a blob of the wrong type would reach the client in the relayed frame.
  json.get("encrypted_content")?.text();
  return type === "reasoning" ? { type, id, text: [] } : { type: "compaction", id, seal: "" };
}
