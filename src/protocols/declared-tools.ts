import type { Item, ToolList, ToolResult } from "../conversation/items.ts";
import { joined } from "../memo/lists.ts";
import { anywhere, NO_KEY, sectionPass } from "../memo/sections.ts";

const bringsTools = (item: Item): item is ToolList | ToolResult =>
  item.type === "tools" ||
  (item.type === "tool_result" &&
    (item.tools !== undefined || item.parts.some(({ type }) => type === "tool_reference")));

const filterSections = sectionPass(anywhere, (section: readonly Item[]) => section.filter(bringsTools));

/** The few items of a history that declare tools, or make deferred ones callable. */
export function itemsWithTools(items: readonly Item[]): (ToolList | ToolResult)[] {
  return joined(filterSections(items, NO_KEY));
}
