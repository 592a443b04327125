import { type Item, type Message, textMessage, textOf } from "../conversation/items.ts";
import { memoizeWith } from "../conversation/memoize.ts";
import type { Entry, Ledger } from "./entry.ts";
import { markOf } from "./keys.ts";

/*
 * A Chat reply has one text, however many the models wrote. The ledger keeps where the joins are, so that each piece
 * gets its own state back, and a splice can sit between two of them.
 */

const isReply = (item: Item): item is Message => item.type === "message" && item.role === "assistant";

export const joinedKey = (message: Message): string => `j:${markOf(message)}`;

export const joinedKeys = (items: readonly Item[]): string[] => items.filter(isReply).map(joinedKey);

export function joinTexts(texts: readonly Message[]): { key: string; pieces: number[] } {
  const strings = texts.map((text) => textOf(text.parts));
  const key = joinedKey(textMessage("assistant", strings.join("")));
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

export function splitJoined(items: readonly Item[], ledger: Ledger): Item[] {
  return items.flatMap((item) => {
    const entry = isReply(item) ? ledger.get(joinedKey(item)) : undefined;
    return isReply(item) && entry?.pieces !== undefined ? split(item, entry) : item;
  });
}
