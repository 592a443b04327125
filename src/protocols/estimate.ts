import type { Item, Part } from "../conversation/items.ts";
import type { ModelRequest } from "../conversation/request.ts";
import type { Text } from "../conversation/text.ts";
import { isCallable, type Tool } from "../conversation/tools.ts";
import { anywhere, NO_KEY, sectionPass } from "../memo/sections.ts";

const BYTES_PER_TOKEN = 4;
const TOKENS_PER_ITEM = 4;
const TOKENS_PER_MEDIUM = 1_500;

const bytesOf = (text: Text | undefined) => (typeof text === "string" ? Buffer.byteLength(text) : (text?.length ?? 0));
const sum = <Value>(values: readonly Value[], size: (value: Value) => number) =>
  values.reduce((total, value) => total + size(value), 0);

function partBytes(part: Part): number {
  if (part.type === "text" || part.type === "refusal") return bytesOf(part.text);
  return part.type === "image" || part.type === "file" ? TOKENS_PER_MEDIUM * BYTES_PER_TOKEN : 0;
}

function toolBytes(tool: Tool): number {
  if (!isCallable(tool) || tool.deferred) return 0;
  const definition = tool.kind === "custom" ? bytesOf(tool.grammar?.definition) : (tool.schema?.size ?? 0);
  return tool.name.length + bytesOf(tool.description) + definition;
}

function itemBytes(item: Item): number {
  switch (item.type) {
    case "message":
    case "tool_result":
      return sum(item.parts, partBytes);
    case "reasoning":
      return sum(item.text, bytesOf);
    case "tool_call":
      return item.name.length + bytesOf(item.input);
    case "tools":
      return sum(item.tools, toolBytes);
    default:
      return 0;
  }
}

const sectionBytes = sectionPass(anywhere, (section: readonly Item[]) => sum(section, itemBytes));

/** A token for every four bytes of text, and fixed amounts for an item, an image and a file. */
export function estimateTokens({ system, items, tools }: ModelRequest): number {
  const history = sectionBytes(items, NO_KEY);
  const bytes = sum(system, bytesOf) + sum(history, Number) + sum(tools, toolBytes);
  return Math.ceil(bytes / BYTES_PER_TOKEN) + items.length * TOKENS_PER_ITEM;
}
