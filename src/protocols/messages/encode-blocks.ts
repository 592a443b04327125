import type { Item, MediaSource, Part, Search, Wire } from "../../conversation/items.ts";
import { isBlank, type RawJson, type Text } from "../../conversation/text.ts";
import { joinedMap } from "../../memo/lists.ts";
import { Json } from "../../wire/json.ts";
import { OPEN_ARRAY, QUOTE } from "../../wire/json-scan.ts";
import { patchJson, type WritableObject } from "../../wire/json-write.ts";
import { inputObject } from "../json-objects.ts";

export type Block = RawJson | WritableObject;

export interface EncodedItem {
  readonly blocks: readonly Block[];
  readonly losses: readonly string[];
  /** Whether the blocks are the item's own bytes, unchanged. */
  readonly verbatim: boolean;
}

const NO_LOSSES: readonly string[] = [];
const IMAGE_TYPES = new Set(["image/jpeg", "image/png", "image/gif", "image/webp"]);
const TEXT_TYPE = /^text\/|^application\/(?:json|xml|x-yaml|yaml|javascript)$/;

export function encodeItem(item: Item): EncodedItem {
  if (item.wire?.protocol === "messages") return fromWire(item, item.wire);
  const losses: string[] = [];
  return { blocks: build(item, losses), losses, verbatim: false };
}

function fromWire(item: Item, { json }: Wire): EncodedItem {
  const same = (blocks: Block[]) => ({ blocks, losses: NO_LOSSES, verbatim: true });
  if (item.type === "message" && item.parts.length === 0) return same([]);
  if (json.bytes[json.start] === QUOTE) return same([{ type: "text", text: json }]);
  if (json.bytes[json.start] === OPEN_ARRAY) return same(Json.parse(json).list());
  if (item.type === "tool_call" || item.type === "tool_result") {
    const key = item.type === "tool_call" ? "id" : "tool_use_id";
    if (!holds(json, key, item.callId)) return { ...same([patchJson(json, { [key]: item.callId })]), verbatim: false };
  }
  return same([json]);
}

/** Parses the block only if a glance at its bytes leaves the answer open. */
function holds(block: RawJson, key: string, value: string): boolean {
  const member = `"${key}":${JSON.stringify(value)}`;
  const head = block.bytes.toString("utf8", block.start, Math.min(block.end, block.start + member.length + 24));
  return head.includes(member) || Json.parse(block).get(key)?.string() === value;
}

function build(item: Item, losses: string[]): Block[] {
  switch (item.type) {
    case "message":
      return joinedMap(item.parts, (part) => encodePart(part, item.role !== "assistant", losses));
    case "tool_call":
      return [{ type: "tool_use", id: item.callId, name: item.name, input: inputObject(item.input) }];
    case "tool_result": {
      const parts = joinedMap(item.parts, (part) =>
        part.type === "tool_reference"
          ? [{ type: "tool_reference", tool_name: part.name }]
          : encodePart(part, true, losses),
      );
      const content = parts.length > 0 ? parts : item.isError ? "The tool failed." : undefined;
      return [{ type: "tool_result", tool_use_id: item.callId, content, is_error: item.isError || undefined }];
    }
    case "search":
      return textBlock(searchText(item));
    case "reasoning":
      return [];
    case "compaction":
    case "tools":
    case "unknown":
      losses.push(`item:${item.type === "unknown" ? item.name : item.type}`);
      return [];
  }
}

function searchText({ query, sources }: Search): string {
  const lines = sources.map(({ url, title }) => (title ? `- ${title}: ${url}` : `- ${url}`));
  return [...(query ? [`Searched the web for: ${query}`] : []), ...lines].join("\n");
}

/** Anthropic refuses a text block that is only white space. */
function textBlock(text: Text): WritableObject[] {
  return isBlank(text) ? [] : [{ type: "text", text }];
}

function encodePart(part: Part, takesMedia: boolean, losses: string[]): WritableObject[] {
  switch (part.type) {
    case "text":
    case "refusal":
      return textBlock(part.text);
    case "image":
    case "file": {
      const block = takesMedia ? mediaBlock(part) : undefined;
      if (block !== undefined) return [block];
      losses.push(`part:${part.type}`);
      return textBlock(`[${part.type === "image" ? "An image" : "A file"} was left out: this model cannot read it.]`);
    }
    case "tool_reference":
      return textBlock(`The tool ${part.name} is now available.`);
    case "sealed":
    case "unknown":
      losses.push(`part:${part.type === "unknown" ? part.name : part.type}`);
      return [];
  }
}

function mediaBlock(part: Extract<Part, { source: MediaSource }>): WritableObject | undefined {
  const { source } = part;
  const title = part.type === "file" ? part.filename || undefined : undefined;
  const type = part.type === "image" ? "image" : "document";
  if (source.type === "url") return { type, source: { type: "url", url: source.url }, title };
  if (source.type === "file_id") return { type, source: { type: "file", file_id: source.id }, title };
  const mediaType = source.mediaType.toLowerCase().replace(/;.*/, "").replace("image/jpg", "image/jpeg");
  const encoded = { type: "base64", media_type: mediaType, data: source.data };
  if (IMAGE_TYPES.has(mediaType)) return { type: "image", source: encoded };
  if (mediaType === "application/pdf") return { type: "document", source: encoded, title };
  if (!TEXT_TYPE.test(mediaType)) return undefined;
  const data = Buffer.from(String(source.data), "base64").toString();
  return { type: "document", source: { type: "text", media_type: "text/plain", data }, title };
}
