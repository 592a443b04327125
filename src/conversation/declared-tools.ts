import type { Item, ToolList, ToolResult } from "./items.ts";
import { itemSectionMemo, joined } from "./sections.ts";

const sections = itemSectionMemo<(ToolList | ToolResult)[]>();

const bringsTools = (item: Item): item is ToolList | ToolResult =>
  item.type === "tools" ||
  (item.type === "tool_result" &&
    (item.tools !== undefined || item.parts.some(({ type }) => type === "tool_reference")));

/** The few items of a history that declare tools, or make deferred ones callable. */
export function itemsWithTools(items: readonly Item[]): (ToolList | ToolResult)[] {
  return joined(sections(items, [], (section) => section.filter(bringsTools)));
}
