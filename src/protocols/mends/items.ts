import { createHash } from "node:crypto";
import { type Item, isFromModel, type Part, type ToolCall } from "../../conversation/items.ts";
import { isBlank } from "../../conversation/text.ts";
import { amended } from "../../memo/amended.ts";
import { writeJson } from "../../wire/json-write.ts";
import { asFields, parseJson } from "../../wire/unknown.ts";
import { inputObject } from "../json-objects.ts";
import { withTrueMedia } from "./media.ts";
import type { Mend, MendOf } from "./mend.ts";

/** Works on a section of a history, and so may not look beyond one step. */
export type ItemsEdit = (items: readonly Item[]) => readonly Item[];

const EMPTY: Part = { type: "text", text: "(empty)" };

const each =
  (edit: (item: Item) => Item): ItemsEdit =>
  (items) =>
    items.map(edit);

/** Undefined for a mend that works on the encoded body instead. */
export function itemsEditOf(mend: Mend): ItemsEdit | undefined {
  switch (mend.type) {
    case "media":
      return each((item) => (item.type === "message" || item.type === "tool_result" ? withTrueMedia(item) : item));
    case "arguments":
      return each((item) => (item.type === "tool_call" ? withObjectInput(item) : item));
    case "ids":
      return each((item) => withLegalId(item, mend));
    case "empty":
      if (mend.rule === "content") return undefined;
      return each(mend.rule === "texts" ? withoutEmptyText : withoutEmptyResult);
    case "roles":
      return mend.rule === "calls_last" ? withCallsLast : undefined;
    default:
      return undefined;
  }
}

/** Servers parse past arguments for their chat template, so one cut call would fail every later turn. */
function withObjectInput(call: ToolCall): ToolCall {
  if (call.kind !== "function" || asFields(parseJson(String(call.input))) !== undefined) return call;
  return amended(call, { input: String(writeJson(inputObject(call.input))), wire: undefined });
}

function withLegalId(item: Item, { length, exact }: MendOf<"ids">): Item {
  if (item.type !== "tool_call" && item.type !== "tool_result") return item;
  const { callId } = item;
  const fits = exact ? callId.length === length && /^[a-z\d]+$/i.test(callId) : callId.length <= length;
  if (fits && /^[\w-]+$/.test(callId)) return item;
  const characters = createHash("sha512").update(callId).digest("base64").replace(/\W/g, "");
  return amended(item, { callId: characters.slice(0, exact ? length : Math.min(length, 24)) });
}

/** A blank between two cited passages is no message of its own, and Anthropic takes it. */
function withoutEmptyText(item: Item): Item {
  if (item.type !== "message") return item;
  const isAlone = (item.wire?.entry?.items.length ?? 1) === 1;
  const isEmpty = (part: Part) => part.type === "text" && (isAlone ? isBlank(part.text) : part.text.length === 0);
  if (item.parts.length > 0 && !item.parts.some(isEmpty)) return item;
  // What is translated and holds nothing is left out by its encoder, and a system message may only change a setting.
  if (item.wire === undefined || (item.parts.length === 0 && item.role === "system")) return item;
  const parts = item.parts.filter((part) => !isEmpty(part));
  return amended(item, { parts: parts.length > 0 ? parts : [EMPTY], wire: undefined });
}

function withoutEmptyResult(item: Item): Item {
  if (item.type !== "tool_result" || item.tools !== undefined) return item;
  const isEmpty = item.parts.every((part) => part.type === "text" && isBlank(part.text));
  return isEmpty ? amended(item, { parts: [EMPTY], wire: undefined }) : item;
}

/** DeepSeek's Responses endpoint looks for a call's result as soon as anything but another call follows it. */
function withCallsLast(items: readonly Item[]): readonly Item[] {
  const ordered: Item[] = [];
  const calls: Item[] = [];
  for (const item of items) {
    if (!isFromModel(item)) ordered.push(...calls.splice(0));
    (item.type === "tool_call" ? calls : ordered).push(item);
  }
  return [...ordered, ...calls];
}
