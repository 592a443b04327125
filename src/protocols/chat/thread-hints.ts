import { type Item, isInstruction, type Message, textOf } from "../../conversation/items.ts";
import type { ThreadHints } from "../../conversation/request.ts";
import { isCallable, type Tool } from "../../conversation/tools.ts";
import { memoize } from "../../memo/memoize.ts";
import { type Headers, header } from "../../wire/headers.ts";

/** `prompt_cache_key` is not among these: unrelated conversations share one on purpose. */
const SESSION_HEADERS = ["x-opencode-session-id", "x-session-id", "session_id", "session-id", "x-session-affinity"];

/** opencode and pi mark their side requests with nothing but the way that the system prompt opens. */
const OPENINGS = [
  ["You are a title generator", "side"],
  ["You are a context summarization ", "compaction"],
] as const;

const WORKING_DIRECTORY = /^[ \t]*(?:Current working|Working) directory: (.+)$/gm;

export function threadHints(headers: Headers, items: readonly Item[], tools: readonly Tool[]): ThreadHints {
  const own = SESSION_HEADERS.map((name) => header(headers, name)).find(Boolean);
  const parent = header(headers, "x-parent-session-id");
  const prompt = items[0] !== undefined && isInstruction(items[0]) ? readPrompt(items[0]) : undefined;
  return {
    thread: parent ?? own,
    agent: parent === undefined ? undefined : own,
    purpose: (!tools.some(isCallable) && prompt?.purpose) || "turn",
    workingDirectory: prompt?.workingDirectory,
  };
}

const readPrompt = memoize((prompt: Message) => {
  const text = textOf(prompt.parts);
  const directory = [...text.matchAll(WORKING_DIRECTORY)].at(-1)?.[1]?.trim();
  return {
    purpose: OPENINGS.find(([opening]) => text.startsWith(opening))?.[1],
    // A copy, since a substring would keep the whole decoded prompt alive.
    workingDirectory: directory && Buffer.from(directory).toString(),
  };
});
