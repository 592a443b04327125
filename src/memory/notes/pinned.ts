import { invalidRequest } from "../../conversation/failure.ts";
import type { Item } from "../../conversation/items.ts";
import type { Note, Proposal } from "../../store/records/notes.ts";
import type { Store } from "../../store/store.ts";
import { memoriesOf } from "../capture.ts";
import { redactSecrets } from "../redact.ts";

export const NOTE_LENGTH = 2_000;

/** Why a text cannot be a note, if it cannot. */
export function faultOf(text: string): string | undefined {
  if (!/\S/.test(text)) return "A note must not be empty.";
  const { length } = text.trim();
  if (length > NOTE_LENGTH) return `A note holds at most ${NOTE_LENGTH} characters, and this one has ${length}.`;
  return undefined;
}

export function pin(store: Store, note: { tenant: string; project: string; text: string; at: number }): Promise<Note> {
  const fault = faultOf(note.text);
  if (fault !== undefined) throw invalidRequest(fault, "text");
  return store.pinNote({ ...note, text: redactSecrets(note.text.trim()) });
}

/** A note with the memories that it was made from, as far as they are still stored. */
export async function noteWithSources(store: Store, tenant: string, id: string) {
  const [note] = await store.fetchNotes({ scope: { tenant }, ids: [id] });
  return note && { ...note, memories: await store.fetchMemories({ scope: { tenant }, ids: note.sources }) };
}

const SENTENCE_END = /[.!?](?=\s)|[。！？]|\n\s*\n/g;
const spaced = (text: string) => text.replace(/\s+/g, " ").trim();

/**
 * What a model asks to have remembered. If the user typed those words, the note is the user's whole sentence, so that a
 * quote cannot turn "never push to main" into "push to main".
 */
export function proposalOf(words: string, history: readonly Item[]): Proposal {
  const text = redactSecrets(words.trim());
  const quote = spaced(text.replace(/^["“'](.*)["”']$/s, "$1"));
  const pattern = new RegExp(quote.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll(" ", "\\s+"), "i");
  for (const item of history.toReversed()) {
    if (item.type !== "message" && !(item.type === "tool_result" && item.isError)) continue;
    for (const memory of memoriesOf(item)) {
      const match = memory.role === "user" && !memory.relayed && quote !== "" ? pattern.exec(memory.text) : null;
      const sentences = match && sentencesAround(memory.text, match.index, match.index + match[0].length);
      if (sentences && faultOf(sentences) === undefined) return { text: sentences, quoted: memory.text };
    }
  }
  return { text };
}

function sentencesAround(text: string, start: number, end: number): string {
  const ends = [...text.matchAll(SENTENCE_END)].map((match) => match.index + match[0].length);
  return text.slice(ends.findLast((at) => at <= start) ?? 0, ends.find((at) => at >= end) ?? text.length).trim();
}
