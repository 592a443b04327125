import type { Item, Part } from "../../conversation/items.ts";
import type { ThreadHints } from "../../conversation/request.ts";
import { asFields, asList, asString, type Fields } from "../../wire/unknown.ts";

/** What one line of a transcript says. Neither client documents its format, so whatever is unknown is passed over. */
export interface Entry {
  /** What the client would tell the gateway about the conversation. The first in a file holds for all of it. */
  readonly origin?: Omit<ThreadHints, "purpose"> | undefined;
  readonly items: readonly Item[];
}

export interface TranscriptFormat {
  /** The folders under which the client keeps its transcripts. */
  folders(env: NodeJS.ProcessEnv): string[];
  /** For the lines of one file, in their order. */
  reader(): (line: Fields) => Entry;
}

/** Both clients write content as a string, or as a list of blocks of which some have a `text`. */
export function textParts(content: unknown): Part[] {
  const texts =
    typeof content === "string" ? [content] : asList(content).map((block) => asString(asFields(block)?.text));
  return texts.flatMap((text) => (text === undefined ? [] : { type: "text", text }));
}
