import type { Item, MediaSource, OutputItem, Part, Wire, WireEntry } from "../../conversation/items.ts";
import { EFFORTS, type Effort } from "../../conversation/request.ts";
import { tokenIn } from "../../conversation/tokens.ts";
import { joinedMap } from "../../memo/lists.ts";
import { memoize } from "../../memo/memoize.ts";
import type { Json } from "../../wire/json.ts";
import { decodeTool } from "./decode-tools.ts";

export interface DecodedEntry extends WireEntry {
  /** A system message may change the effort from there on. */
  readonly effort?: Effort;
}

/** Each block is one item, so that a splice or the ledger can work between any two of them. */
export const decodeEntry = memoize((json: Json): DecodedEntry => {
  const role = json.need("role").oneOf(["user", "assistant", "system"]);
  const content = role === "system" ? json.get("content") : json.need("content");
  const blocks = blocksOf(content);
  // Of its final length, since a list that grows gets room to spare, and this one is kept.
  const items = new Array<Item>(Math.max(1, blocks.length));
  const effort = json.get("output_config")?.get("effort")?.string();
  const entry = { json, items, effort: EFFORTS.find((known) => known === effort) };
  for (const [at, block] of blocks.entries()) {
    const wire: Wire = { protocol: "messages", json: block.raw(), entry };
    items[at] = role === "assistant" ? decodeOutput(block, wire) : decodeInput(block, role, wire);
  }
  if (blocks.length === 0) {
    items[0] = { type: "message", role, parts: [], wire: { protocol: "messages", json: content ?? json, entry } };
  }
  return entry;
});

/** A string stands for one text block. */
export function blocksOf(content: Json | undefined): Json[] {
  if (content === undefined) return [];
  if (content.kind === "string") return [content];
  if (content.kind !== "array") throw content.invalid("must be a string or an array of content blocks");
  return content.list().map((block) => block.object());
}

function typeOf(block: Json): string {
  return block.kind === "string" ? "text" : block.need("type").string();
}

function decodeInput(block: Json, role: "user" | "system", wire: Wire): Item {
  const type = typeOf(block);
  const definition = type === "tool_addition" ? block.need("tool").get("definition") : undefined;
  if (definition !== undefined) return { type: "tools", tools: [decodeTool(definition)], wire };
  if (type !== "tool_result") return { type: "message", role, parts: decodeParts(block), wire };
  return {
    type: "tool_result",
    callId: block.need("tool_use_id").string(),
    parts: joinedMap(blocksOf(block.get("content")), decodeParts),
    isError: block.get("is_error")?.boolean(),
    wire,
  };
}

/** A block that a model wrote, whether it comes in a history or in a reply. */
export function decodeOutput(block: Json, wire: Wire): OutputItem {
  const type = typeOf(block);
  switch (type) {
    case "text":
      return { type: "message", role: "assistant", parts: decodeParts(block), wire };
    case "thinking": {
      const text = block.get("thinking")?.text() ?? "";
      const signature = block.get("signature")?.text();
      return { type: "reasoning", text: text === "" ? [] : [text], seal: signature || undefined, wire };
    }
    case "redacted_thinking":
      return { type: "reasoning", text: [], seal: block.need("data").text(), wire };
    case "tool_use": {
      const [callId, name] = [block.need("id").string(), block.need("name").string()];
      return {
        type: "tool_call",
        kind: "function",
        callId,
        name,
        input: block.need("input").object().toString(),
        wire,
      };
    }
    case "server_tool_use": {
      if (block.need("name").string() !== "web_search") break;
      const query = block.get("input")?.get("query")?.string();
      return { type: "search", query, sources: [], wire: unlessOurs(block.need("id"), wire) };
    }
    case "web_search_tool_result":
      return { type: "search", sources: decodeSources(block), wire: unlessOurs(block.need("tool_use_id"), wire) };
    case "compaction": {
      const seal = (block.get("encrypted_content") ?? block.get("signature"))?.text();
      const summary = block.get("content")?.text();
      if (seal) return { type: "compaction", seal, summary, wire };
      return { type: "message", role: "assistant", parts: [{ type: "text", text: summary ?? "" }], wire };
    }
  }
  return { type: "unknown", name: type, fromModel: true, wire };
}

/** Another provider's search, which we wrote as these blocks, lacks the sealed content that Anthropic would check. */
function unlessOurs(id: Json, wire: Wire): Wire | undefined {
  return tokenIn(id.string()) === undefined ? wire : undefined;
}

function decodeSources(block: Json): { url: string; title?: string }[] {
  const content = block.get("content");
  // A search that failed holds an error object instead of a list.
  if (content?.kind !== "array") return [];
  return content.list().map((result) => ({ url: result.need("url").string(), title: result.get("title")?.string() }));
}

function decodeParts(block: Json): Part[] {
  const type = typeOf(block);
  switch (type) {
    case "text":
      return [{ type: "text", text: (block.kind === "string" ? block : block.need("text")).text() }];
    case "image": {
      const source = decodeSource(block.need("source"));
      return [source === undefined ? { type: "unknown", name: type } : { type: "image", source }];
    }
    case "document":
      return decodeDocument(block);
    case "search_result": {
      const heading = `${block.get("title")?.string() ?? ""} (${block.need("source").string()})`;
      return [{ type: "text", text: heading }, ...blocksOf(block.get("content")).flatMap(decodeParts)];
    }
    case "tool_reference":
      return [{ type: "tool_reference", name: (block.get("name") ?? block.need("tool_name")).string() }];
    case "tool_addition": {
      const tool = block.need("tool");
      return typeOf(tool) === "tool_reference" ? decodeParts(tool) : [{ type: "unknown", name: type }];
    }
    default:
      return [{ type: "unknown", name: type }];
  }
}

function decodeDocument(block: Json): Part[] {
  const json = block.need("source");
  const type = json.need("type").string();
  if (type === "text") return [{ type: "text", text: json.need("data").text() }];
  if (type === "content") return blocksOf(json.need("content")).flatMap(decodeParts);
  const source = decodeSource(json);
  if (source === undefined) return [{ type: "unknown", name: "document" }];
  return [{ type: "file", source, filename: block.get("title")?.string() }];
}

function decodeSource(source: Json): MediaSource | undefined {
  switch (source.need("type").string()) {
    case "base64":
      return { type: "base64", mediaType: source.need("media_type").string(), data: source.need("data").text() };
    case "url":
      return { type: "url", url: source.need("url").string() };
    case "file":
      return { type: "file_id", id: source.need("file_id").string() };
    default:
      return undefined;
  }
}
