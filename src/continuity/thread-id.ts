import { type Item, isFromModel, isInstruction, textOf } from "../conversation/items.ts";
import type { ThreadHints } from "../conversation/request.ts";
import { memoize } from "../memo/memoize.ts";
import { digest } from "../wire/digest.ts";
import { type Headers, header } from "../wire/headers.ts";
import type { History } from "./keys.ts";

export const THREAD_HEADER = "x-throughline-thread";
export const PROJECT_HEADER = "x-throughline-project";
export const NO_STORE_HEADER = "x-throughline-no-store";

/** Ids go back in a response header and into both databases, so one that could not is replaced by its digest. */
const safeId = (id: string) => (/^[\x21-\x7e](?:[\x20-\x7e]{0,198}[\x21-\x7e])?$/.test(id) ? id : `id-${digest(id)}`);

/** The id that a request gives its thread, if it gives one, and for a sub-agent that of its parent. */
export function declaredThread(headers: Headers, hints: ThreadHints): { id: string; parent?: string } | undefined {
  const named = header(headers, THREAD_HEADER) ?? hints.thread;
  if (!named) return hints.agent ? { id: safeId(hints.agent) } : undefined;
  const base = safeId(named);
  return hints.agent ? { id: `${base}/${safeId(hints.agent)}`, parent: base } : { id: base };
}

export function namedProject(headers: Headers): string | null {
  const named = header(headers, PROJECT_HEADER);
  return named === undefined ? null : storable(decodeHeader(named));
}

/** A header holds only Latin-1, so other text arrives percent-encoded, or as its UTF-8 bytes. */
function decodeHeader(value: string): string {
  const utf8 = Buffer.from(value, "latin1").toString("utf8");
  try {
    return decodeURIComponent(utf8.includes("\uFFFD") ? value : utf8);
  } catch {
    return value;
  }
}

export function storable(text: string | undefined): string | null {
  return text ? text.slice(0, 1_000).replaceAll("\0", "").toWellFormed() : null;
}

/** Claude Code puts this note between the results of an interrupted run and the next prompt. */
const followsInterruption = memoize(
  (item: Item) => item.type === "message" && textOf(item.parts).includes("[Request interrupted by user"),
);

/** The position of the prompt that began the current run. Other user text beside a tool's result is the client's own. */
function promptOf({ items }: History): number {
  let prompt = -1;
  for (let at = items.length - 1; at >= 0; at--) {
    const item = items[at] as Item;
    if (item.type === "tool_result") prompt = -1;
    else if (isFromModel(item) && prompt >= 0) break;
    else if (item.type === "message" && item.role === "user") {
      if (prompt < 0) prompt = at;
      if (followsInterruption(item)) break;
    }
  }
  return prompt;
}

export function runOf(history: History, hints: ThreadHints): string {
  return hints.run ? safeId(hints.run) : `run-${digest(history.keys[promptOf(history)] ?? "").slice(0, 12)}`;
}

/** The texts that the user sent before the first reply, the latest first. Clients put their own notes ahead of a prompt. */
export function openingTexts({ items }: History): string[] {
  const reply = items.findIndex(isFromModel);
  return items
    .slice(0, reply < 0 ? undefined : reply)
    .flatMap((item) =>
      item.type === "message" && !isInstruction(item) ? item.parts.map((part) => textOf([part])) : [],
    )
    .reverse();
}
