import type { RawJson, Text } from "./text.ts";
import type { Tool } from "./tools.ts";

export type ClientProtocol = "responses" | "messages" | "chat";
export type Protocol = ClientProtocol | "gemini";

/**
 * The bytes that an item was decoded from. An encoder of the same protocol sends these instead of rebuilding the item,
 * patched only where the item's `id` or `callId` no longer agrees with them. Any other change to an item drops `wire`.
 */
export interface Wire {
  readonly protocol: Protocol;
  /** The item's own value: a Responses item, a Messages block, a Chat call. */
  readonly json: RawJson;
  /** The message that held the item, if one holds several. It is sent as it came, as long as none of its items changes. */
  readonly entry?: WireEntry;
}

export interface WireEntry {
  readonly json: RawJson;
  readonly items: readonly Item[];
}

export type MediaSource =
  | { readonly type: "base64"; readonly mediaType: string; readonly data: Text }
  | { readonly type: "url"; readonly url: string }
  | { readonly type: "file_id"; readonly id: string };

export type Part =
  | { readonly type: "text"; readonly text: Text }
  | { readonly type: "refusal"; readonly text: Text }
  | { readonly type: "image"; readonly source: MediaSource; readonly detail?: string }
  | { readonly type: "file"; readonly source: MediaSource; readonly filename?: string }
  /** Makes a deferred tool callable from here on. */
  | { readonly type: "tool_reference"; readonly name: string }
  /** An argument of an earlier call that its provider may have encrypted, such as a sub-agent's task. */
  | { readonly type: "sealed"; readonly seal: Text }
  /** Something that only its own protocol can carry. `name` is its type there. */
  | { readonly type: "unknown"; readonly name: string };

/** Items are immutable, and work on them is memoized by their identity. */
interface ItemBase {
  /** The item's id in its protocol. Encoders send one only if it is still here. */
  readonly id?: string;
  readonly wire?: Wire;
  /** Added by the gateway: the client has never seen it. */
  readonly spliced?: boolean;
}

export type Role = "system" | "developer" | "user" | "assistant";

export interface Message extends ItemBase {
  readonly type: "message";
  readonly role: Role;
  readonly parts: readonly Part[];
  readonly phase?: string;
  /** Its `wire` holds citations, which only its issuer can check. */
  readonly cited?: boolean;
  /** Gemini's `thoughtSignature`. */
  readonly signature?: string;
}

/** Reasoning is only ever sent from its `wire`: the ledger removes any that the target may not have. */
export interface Reasoning extends ItemBase {
  readonly type: "reasoning";
  /** What a person may read: the summary's parts, or the reasoning itself. */
  readonly text: readonly Text[];
  /** What only the issuer can read (`encrypted_content`, `signature`, redacted `data`), or a handle of ours. */
  readonly seal?: Text;
}

export interface ToolCall extends ItemBase {
  readonly type: "tool_call";
  readonly kind: "function" | "custom" | "tool_search";
  readonly callId: string;
  readonly name: string;
  readonly namespace?: string;
  /** Free text for a custom tool. Otherwise JSON text, which a model may have got wrong. */
  readonly input: Text;
  /** Gemini's `thoughtSignature`. */
  readonly signature?: string;
}

export interface ToolResult extends ItemBase {
  readonly type: "tool_result";
  /** The kind of call that it answers; `function` if absent. */
  readonly kind?: ToolCall["kind"];
  readonly callId: string;
  readonly parts: readonly Part[];
  readonly isError?: boolean;
  /** The definitions that a tool search found. */
  readonly tools?: readonly Tool[];
}

/** Tools that are declared inside the history. */
export interface ToolList extends ItemBase {
  readonly type: "tools";
  readonly tools: readonly Tool[];
}

export interface Compaction extends ItemBase {
  readonly type: "compaction";
  readonly seal: Text;
  /** Set where the protocol carries a readable summary beside the seal. */
  readonly summary?: Text;
}

/** A web search that the provider ran itself. */
export interface Search extends ItemBase {
  readonly type: "search";
  readonly query?: string;
  readonly sources: readonly { readonly url: string; readonly title?: string }[];
}

/** An item that only its own protocol can carry. `name` is its type there. */
export interface Unknown extends ItemBase {
  readonly type: "unknown";
  readonly name: string;
  /** True if a model wrote it, false if the client did. */
  readonly fromModel: boolean;
}

export type OutputItem = Message | Reasoning | ToolCall | Compaction | Search | Unknown;
export type Item = OutputItem | ToolResult | ToolList;

export function isFromModel(item: Item): boolean {
  switch (item.type) {
    case "message":
      return item.role === "assistant";
    case "unknown":
      return item.fromModel;
    case "reasoning":
    case "tool_call":
    case "search":
      return true;
    case "compaction":
    case "tool_result":
    case "tools":
      return false;
  }
}

export function isInstruction(item: Item): item is Message & { readonly role: "system" | "developer" } {
  return item.type === "message" && (item.role === "system" || item.role === "developer");
}

export function textMessage(role: Role, text: Text): Message {
  return { type: "message", role, parts: [{ type: "text", text }] };
}

export function textOf(parts: readonly Part[]): string {
  return parts.flatMap((part) => (part.type === "text" || part.type === "refusal" ? String(part.text) : [])).join("\n");
}
