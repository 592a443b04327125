import { type Item, type Message, textMessage, textOf } from "../conversation/items.ts";
import { memoize, memoizeWith } from "../memo/memoize.ts";
import type { Entry, Ledger } from "./entry.ts";
import { markOf } from "./keys.ts";

/*
 * A Chat reply has one text, however many the models wrote. The ledger keeps where the joins are, so that each piece
 * gets its own state back, and a splice can sit between two of them.
 */

const mayBeJoined = memoize((message: Message) => textOf(message.parts).includes("\n\n"));
const joinedKey = (prompt: string, message: Message) => `j:${prompt}:${markOf(message)}`;

/** For each item, the key that it has if it was joined. Empty for one that cannot have been. */
export function joinedKeys(items: readonly Item[]): string[] {
  let prompt = "";
  return items.map((item) => {
    if (item.type !== "message") return "";
    if (item.role === "user") prompt = markOf(item);
    return item.role === "assistant" && mayBeJoined(item) ? joinedKey(prompt, item) : "";
  });
}

/** `prompt` is the mark of the user's last message. */
export function joinTexts(prompt: string, texts: readonly Message[]): { key: string; pieces: number[] } {
  const strings = texts.map((text) => textOf(text.parts));
  const key = joinedKey(prompt, textMessage("assistant", strings.join("")));
  return { key, pieces: strings.map((text) => text.replace(/\s+/g, "").length) };
}

const split = memoizeWith((message: Message, { pieces = [] }: Entry): Message[] => {
  const text = textOf(message.parts);
  let start = 0;
  return pieces.map((length, index) => {
    let end = start;
    for (let seen = 0; seen < length && end < text.length; end++) if (/\S/.test(text.charAt(end))) seen++;
    const join =
      index === pieces.length - 1 ? text.length : end + (/^\s*(?=\n\n)/.exec(text.slice(end))?.[0].length ?? 0);
    const piece = text.slice(start, join);
    start = text.startsWith("\n\n", join) ? join + 2 : join;
    return textMessage("assistant", piece);
  });
});

export function splitJoined(items: readonly Item[], keys: readonly string[], ledger: Ledger): Item[] {
  return items.flatMap((item, at) => {
    const entry = keys[at] ? ledger.get(keys[at]) : undefined;
    return item.type === "message" && entry?.pieces !== undefined ? split(item, entry) : item;
  });
}
