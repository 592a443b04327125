import { type Item, type Message, type Part, textMessage } from "../conversation/items.ts";
import type { Text } from "../conversation/text.ts";
import { memoize } from "../memo/memoize.ts";

/*
 * What a model reads in place of a value that it cannot have. These texts are part of the prefix: changing one voids the
 * cache and the thinking of every thread that holds it.
 */

export const HISTORY_LOST = textMessage(
  "user",
  "The earlier part of this conversation was compacted by another model into a form that you cannot read, and is lost. " +
    "Ask the user, or look at the workspace, for anything that you need from it.",
);

/** After a cut reply: follows its last text, or stands for what lay between two of its model calls and was never stored. */
export const CONTINUE = textMessage("user", "Continue.");

export const ARGUMENT_LOST: Part = {
  type: "text",
  text: "[This message was encrypted by another model's provider and cannot be shown. Ask its sender to repeat it.]",
};

export const summaryMessage = memoize(
  ({ summary }: { readonly summary?: Text }): Message =>
    textMessage("user", `A summary of the earlier part of this conversation:\n\n${summary}`),
);

/** A search that another provider ran, as reference text. Null for a hosted item that holds nothing to read. */
export const referenceText = memoize((item: Item): Message | null => {
  if (item.type !== "search" || (item.query === undefined && item.sources.length === 0)) return null;
  const sources = item.sources.map(({ url, title }) => `\n- ${title ? `${title}: ` : ""}${url}`);
  return textMessage(
    "assistant",
    `Web search${item.query ? ` for ${JSON.stringify(item.query)}` : ""}.${sources.join("")}`,
  );
});
