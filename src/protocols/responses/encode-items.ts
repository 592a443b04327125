import { type Item, isFromModel, type Reasoning } from "../../conversation/items.ts";
import type { ModelRequest } from "../../conversation/request.ts";
import { tokenIn } from "../../conversation/tokens.ts";
import { Json } from "../../wire/json.ts";
import type { Writable, WritableObject } from "../../wire/json-write.ts";
import { sectionEncoder } from "../encode-sections.ts";
import { buildItem } from "./build.ts";
import { itemType } from "./decode-items.ts";
import type { ResponsesQuirks } from "./quirks.ts";

/** All that an item's encoding depends on beside the item, as bits, so that memos can compare it. */
const CODEX_BACKEND = 1;
const PLAIN_REASONING = 2;
const STORED = 4;
const NO_SUCCESSOR = 8;
const VERBATIM = 16;

const ID_PREFIXES = new Map([
  ["message", "msg"],
  ["reasoning", "rs"],
  ["function_call", "fc"],
  ["custom_tool_call", "ctc"],
  ["custom_tool_call_output", "ctco"],
  ["web_search_call", "ws"],
  ["tool_search_call", "tsc"],
  ["compaction", "cmp"],
]);

interface Encoded {
  readonly value?: Writable;
  readonly losses: readonly string[];
}

/** `stored` says that the provider keeps items, so that it can look up reasoning by its id alone. */
export function encodeItems(request: ModelRequest, quirks: ResponsesQuirks, stored: boolean, losses: Set<string>) {
  const manner =
    (quirks.codexBackend ? CODEX_BACKEND : 0) | (quirks.plainReasoning ? PLAIN_REASONING : 0) | (stored ? STORED : 0);
  return encodeSections(request.items, request.verbatim ? manner | VERBATIM : manner, losses);
}

const encodeSections = sectionEncoder((items, manner: number, losses) => {
  const input: Writable[] = [];
  items.forEach((item, at) => {
    const next = items[at + 1];
    const alone = item.type === "reasoning" && (next === undefined || !isFromModel(next));
    const encoded = encodeItem(item, alone ? manner | NO_SUCCESSOR : manner);
    if (encoded.value !== undefined) input.push(encoded.value);
    for (const loss of encoded.losses) losses.add(loss);
  });
  return input;
});

function encodeItem(item: Item, manner: number): Encoded {
  const losses: string[] = [];
  const role = manner & CODEX_BACKEND && item.type === "message" && item.role === "system" ? "developer" : undefined;
  if (item.wire?.protocol !== "responses") {
    const built = buildItem(item, losses);
    return { value: built && role ? { ...built, role } : built, losses };
  }
  const json = Json.parse(item.wire.json);
  const changes: Record<string, Writable | undefined> = role ? { role } : {};
  const id = json.get("id")?.string();
  const legalId = item.id !== undefined && isLegalId(item.id, itemType(json), manner) ? item.id : undefined;
  if (legalId !== id) changes.id = legalId;
  if ("callId" in item && item.callId !== json.get("call_id")?.string()) changes.call_id = item.callId;
  if (item.type === "reasoning" && !fitReasoning(item, json, manner, changes)) return { losses: ["item:reasoning"] };
  return { value: Object.keys(changes).length === 0 ? item.wire.json : patched(json, changes), losses };
}

/** It points at the item's bytes, and holds neither a copy of them nor their parse. */
function patched(json: Json, changes: WritableObject): WritableObject {
  const members = Object.fromEntries(Array.from(json.members(), ([key, value]) => [key, value.raw()]));
  return Object.assign(members, changes);
}

/**
 * A reasoning id is refused "without its required following item", which is how a cut stream leaves it. The blob verifies
 * without an id.
 */
function isLegalId(id: string, type: string, manner: number): boolean {
  if (manner & NO_SUCCESSOR || tokenIn(id) !== undefined) return false;
  if (manner & VERBATIM) return true;
  return /^[\w-]{1,64}$/.test(id) && id.startsWith(ID_PREFIXES.get(type) ?? "");
}

/** Notes the changes that make a reasoning item acceptable. False if nothing of use would be left of it. */
function fitReasoning(item: Reasoning, json: Json, manner: number, changes: Record<string, Writable | undefined>) {
  const hasContent = (json.get("content")?.list().length ?? 0) > 0;
  if (json.get("status") !== undefined && !(manner & VERBATIM)) changes.status = undefined;
  if (json.get("summary") === undefined) changes.summary = [];
  if (hasContent && manner & CODEX_BACKEND) changes.content = undefined;
  if (item.seal !== undefined) return true;
  // With no blob, an id is a reference to a stored item, and a 404 where there is none.
  if (hasContent && manner & PLAIN_REASONING) {
    if (!(manner & VERBATIM && manner & STORED)) changes.id = undefined;
    return true;
  }
  return (manner & STORED) !== 0 && item.id !== undefined && !("id" in changes);
}
