import type { Item, Part, Reasoning, ToolCall, Wire } from "../../conversation/items.ts";
import { isBlank, type RawJson } from "../../conversation/text.ts";
import { memoize } from "../../memo/memoize.ts";
import type { Json } from "../../wire/json.ts";
import { writeJson } from "../../wire/json-write.ts";
import { decodeFileData, decodeMediaUrl } from "../data-url.ts";
import { REASONING_KEYS } from "./reasoning.ts";

const ROLES = ["system", "developer", "user", "assistant", "tool", "function"] as const;

/** The items in one entry of `messages`. */
export const decodeMessage = memoize((entry: Json): readonly Item[] => {
  const role = entry.need("role").oneOf(ROLES);
  const wire: Wire = { protocol: "chat", json: entry };
  switch (role) {
    case "assistant":
      return decodeAssistant(entry);
    case "tool": {
      const callId = entry.need("tool_call_id").string();
      return [{ type: "tool_result", callId, parts: decodeContent(entry.get("content")), wire }];
    }
    case "function":
      return [{ type: "unknown", name: "function", fromModel: false, wire }];
    default:
      return [{ type: "message", role, parts: decodeContent(entry.need("content")), wire }];
  }
});

function decodeAssistant(json: Json): Item[] {
  const items: Item[] = [];
  const entry = { json, items };
  const wireOf = (own: RawJson): Wire => ({ protocol: "chat", json: own, entry });
  const reasoning = decodeReasoning(json, wireOf);
  const calls = json.get("tool_calls")?.list() ?? [];
  const parts = decodeContent(json.get("content"));
  const refusal = json.get("refusal")?.text();
  if (refusal?.length) parts.push({ type: "refusal", text: refusal });

  if (reasoning !== undefined) items.push(reasoning);
  if (parts.length > 0 || (calls.length === 0 && reasoning === undefined)) {
    items.push({ type: "message", role: "assistant", parts, wire: wireOf(json) });
  }
  for (const call of calls) items.push({ ...decodeCall(call), wire: wireOf(call) });
  return items;
}

/** Clients send a blank where a server demands reasoning that they do not have. That is no item. */
function decodeReasoning(message: Json, wireOf: (json: RawJson) => Wire): Reasoning | undefined {
  const plain = (message.get("reasoning_content") ?? message.get("reasoning"))?.text() ?? "";
  const details = message.get("reasoning_details")?.list() ?? [];
  if (isBlank(plain) && details.length === 0) return undefined;
  const firstOf = (a: string, b: string) => details.flatMap((one) => (one.get(a) ?? one.get(b))?.text() || []);
  return {
    type: "reasoning",
    text: plain.length > 0 ? [plain] : firstOf("text", "summary"),
    seal: firstOf("signature", "data")[0],
    wire: wireOf(writeJson(Object.fromEntries(REASONING_KEYS.map((key) => [key, message.get(key)])))),
  };
}

function decodeCall(call: Json): ToolCall {
  const kind = call.get("type")?.oneOf(["function", "custom"]) ?? "function";
  const callee = call.need(kind);
  return {
    type: "tool_call",
    kind,
    callId: call.need("id").string(),
    name: callee.need("name").string(),
    input: kind === "custom" ? callee.need("input").text() : callee.get("arguments")?.text() || "{}",
    signature: call.get("extra_content")?.get("google")?.get("thought_signature")?.string(),
  };
}

function decodeContent(content: Json | undefined): Part[] {
  if (content === undefined) return [];
  if (content.kind === "array") return content.list().map(decodePart);
  if (content.kind !== "string") throw content.invalid("must be a string or an array of parts");
  const text = content.text();
  return text.length === 0 ? [] : [{ type: "text", text }];
}

function decodePart(part: Json): Part {
  const type = part.need("type").string();
  switch (type) {
    case "text":
    case "refusal":
      return { type, text: part.need(type).text() };
    case "image_url": {
      const image = part.need("image_url");
      if (image.kind === "string") return { type: "image", source: decodeMediaUrl(image) };
      return { type: "image", source: decodeMediaUrl(image.need("url")), detail: image.get("detail")?.string() };
    }
    case "file": {
      const file = part.need("file");
      const id = file.get("file_id")?.string();
      const source = id ? ({ type: "file_id", id } as const) : decodeFileData(file.need("file_data"));
      return { type: "file", source, filename: file.get("filename")?.string() };
    }
    default:
      return { type: "unknown", name: type };
  }
}
