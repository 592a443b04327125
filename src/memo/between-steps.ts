import { type Item, isFromModel, isInstruction } from "../conversation/items.ts";
import { isBlank } from "../conversation/text.ts";
import type { CutRule } from "./sections.ts";

/**
 * Cuts a history where the model's items follow the client's, since no protocol joins those into one entry. Both runs of
 * items must hold something that is sent: if one vanished on its way, the runs on either side of it would be joined.
 */
export const betweenSteps: CutRule<Item> = (items, at) =>
  isFromModel(items[at] as Item) &&
  !isFromModel(items[at - 1] as Item) &&
  runIsSent(items, at, 1) &&
  runIsSent(items, at - 1, -1);

/** Walks from `from` in one direction, for as long as the items are from the same side. */
function runIsSent(items: readonly Item[], from: number, direction: 1 | -1): boolean {
  const fromModel = isFromModel(items[from] as Item);
  for (let at = from; items[at] && isFromModel(items[at] as Item) === fromModel; at += direction) {
    if (isAlwaysSent(items[at] as Item)) return true;
  }
  return false;
}

function isAlwaysSent(item: Item): boolean {
  if (item.type !== "message") return item.type === "tool_call" || item.type === "tool_result";
  return !isInstruction(item) && item.parts.some((part) => part.type === "text" && !isBlank(part.text));
}
