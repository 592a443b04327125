import { FailureError } from "../../conversation/failure.ts";
import type { Item, MediaSource, Part, ToolCall, ToolResult } from "../../conversation/items.ts";
import type { Text } from "../../conversation/text.ts";
import { isCallable } from "../../conversation/tools.ts";
import { joinedMap } from "../../memo/lists.ts";
import { memoize } from "../../memo/memoize.ts";
import type { Json } from "../../wire/json.ts";
import { decodeFileData, decodeMediaUrl } from "../data-url.ts";
import { decodeTools, namespaceOf } from "./decode-tools.ts";

const ROLES = ["user", "assistant", "system", "developer"] as const;

/** A message may leave out its type, and so may a reference, which has nothing but an id. */
export function itemType(json: Json): string {
  const type = json.get("type")?.string();
  if (type !== undefined) return type;
  return json.get("id") !== undefined && json.members().size === 1 ? "item_reference" : "message";
}

export const decodeItem = memoize((json: Json): Item => {
  const base = { id: json.get("id")?.string(), wire: { protocol: "responses", json } } as const;
  return Object.assign(decodeFields(json, itemType(json)), base);
});

function decodeFields(json: Json, type: string): Item {
  switch (type) {
    case "message": {
      const role = json.need("role").oneOf(ROLES);
      return { type: "message", role, parts: decodeContent(json.need("content")), phase: json.get("phase")?.string() };
    }
    case "agent_message":
      return { type: "message", role: "user", parts: decodeContent(json.need("content")) };
    case "reasoning": {
      const summary = textsIn(json.get("summary"));
      const text = summary.length > 0 ? summary : textsIn(json.get("content"));
      return { type: "reasoning", text, seal: json.get("encrypted_content")?.text() || undefined };
    }
    case "function_call":
      return decodeCall(json, "function", json.need("arguments").text());
    case "custom_tool_call":
      return decodeCall(json, "custom", json.need("input").text());
    case "function_call_output":
      return decodeResult(json, "function");
    case "custom_tool_call_output":
      return decodeResult(json, "custom");
    case "tool_search_call":
    case "tool_search_output":
      return json.get("execution")?.string() === "server" ? unknown(type, true) : decodeToolSearch(json, type);
    case "additional_tools":
      return { type: "tools", tools: decodeTools(json.need("tools")) };
    case "compaction":
    case "compaction_summary":
      return { type: "compaction", seal: json.need("encrypted_content").text() };
    case "web_search_call":
      return decodeSearch(json.get("action"));
    case "item_reference":
      throw itemNotFound(json.need("id").string());
    default:
      return unknown(type, /_call$|^mcp_(list_tools|approval_request)$/.test(type));
  }
}

export function itemNotFound(id: string): FailureError {
  return new FailureError({ kind: "not_found", message: `Item with id '${id}' not found.`, param: "input" });
}

function unknown(name: string, fromModel: boolean): Item {
  return { type: "unknown", name, fromModel };
}

export function textsIn(parts: Json | undefined): Text[] {
  return joinedMap(parts?.list() ?? [], (part) => {
    const text = part.get("text");
    return text === undefined ? [] : [text.text()];
  });
}

function decodeCall(json: Json, kind: ToolCall["kind"], input: Text): ToolCall {
  const callId = json.need("call_id").string();
  const name = json.need("name").string();
  return { type: "tool_call", kind, callId, name, namespace: namespaceOf(json.get("namespace")), input };
}

function decodeResult(json: Json, kind: ToolCall["kind"]): ToolResult {
  return {
    type: "tool_result",
    kind,
    callId: json.need("call_id").string(),
    parts: decodeContent(json.need("output")),
  };
}

function decodeToolSearch(json: Json, type: string): ToolCall | ToolResult {
  const kind = "tool_search";
  const callId = json.need("call_id").string();
  if (type === "tool_search_call") {
    return { type: "tool_call", kind, callId, name: kind, input: json.get("arguments")?.toString() ?? "{}" };
  }
  // A found tool is loaded at this point of the history. Adding it to the tools up front would change the prefix.
  const tools = decodeTools(json.need("tools")).map((tool) => (isCallable(tool) ? { ...tool, deferred: true } : tool));
  return { type: "tool_result", kind, callId, parts: [], tools };
}

function decodeSearch(action: Json | undefined): Item {
  const query = action?.get("query") ?? action?.get("queries")?.list()[0];
  const places = action === undefined ? [] : [action, ...(action.get("sources")?.list() ?? [])];
  const sources = places.flatMap((place) => {
    const url = place.get("url")?.string();
    return url === undefined ? [] : { url, title: place.get("title")?.string() };
  });
  return { type: "search", query: query?.string(), sources };
}

function decodeContent(content: Json): Part[] {
  if (content.kind === "string") return [{ type: "text", text: content.text() }];
  if (content.kind !== "array") throw content.invalid("must be a string or an array");
  return content.list().map(decodePart);
}

function decodePart(part: Json): Part {
  const type = part.need("type").string();
  switch (type) {
    case "input_text":
    case "output_text":
    case "text":
      return { type: "text", text: part.need("text").text() };
    case "refusal":
      return { type: "refusal", text: part.need("refusal").text() };
    case "input_image":
      return { type: "image", source: sourceOf(part, "image_url"), detail: part.get("detail")?.string() };
    case "input_file": {
      const source = sourceOf(part, part.get("file_url") ? "file_url" : "file_data");
      return { type: "file", source, filename: part.get("filename")?.string() };
    }
    case "encrypted_content":
      return { type: "sealed", seal: part.need("encrypted_content").text() };
    default:
      return { type: "unknown", name: type };
  }
}

function sourceOf(part: Json, key: string): MediaSource {
  const id = part.get("file_id");
  if (id !== undefined) return { type: "file_id", id: id.string() };
  return key === "file_data" ? decodeFileData(part.need(key)) : decodeMediaUrl(part.need(key));
}
