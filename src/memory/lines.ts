import type { RememberedThread } from "../store/operations/memory-threads.ts";
import { type MemoryScope, recallLine } from "../store/records/memory.ts";
import type { Note } from "../store/records/notes.ts";
import { isTyped } from "./speakers.ts";

/** One stored thing as a model reads it. Forgetting finds the line by its id. */
export interface Line {
  readonly id: string;
  readonly line: string;
}

/** Past material for a thread to open with. */
export interface Passage {
  /** Empty if there is nothing to say. */
  readonly text: string;
  /** The memories and notes that it shows. */
  readonly ids: readonly string[];
}

/** A thread, as far as memory needs to know it. */
export interface Place {
  readonly tenant: string;
  readonly project: string | null;
  readonly thread: string;
}

/** Threads whose project is unknown have nothing to do with each other. */
export const projectScope = ({ tenant, project, thread }: Place): MemoryScope =>
  project === null ? { tenant, thread } : { tenant, project };

export function lineOf(id: string, fields: Record<string, unknown>): Line {
  // JSON may spell a slash either way, and so no stored text can close the tag around it.
  return { id, line: recallLine(id, fields).replaceAll("</", "<\\/") };
}

export const dateOf = (at: number): string => new Date(at).toISOString().slice(0, 10);

/** The start of a text, within `bytes` as JSON spells it. */
export function clip(text: string, bytes: number): string {
  const size = (part: string) => Buffer.byteLength(JSON.stringify(part)) - 2;
  let kept = text.slice(0, bytes);
  while (size(kept) > bytes) kept = kept.slice(0, Math.floor((kept.length * bytes) / size(kept)));
  return kept.length === text.length ? text : `${kept.replace(/[\ud800-\udbff]$/, "")}…`;
}

export function noteLine({ id, at, topic, speaker, sources, text, supersededBy }: Note, bytes: number): Line {
  const cited = sources.length > 0 ? sources : undefined;
  return lineOf(id, {
    at: dateOf(at),
    topic: topic ?? undefined,
    by: speaker,
    text: clip(text, bytes),
    sources: cited,
    superseded_by: supersededBy ?? undefined,
  });
}

export function threadLine({ thread, at, task }: RememberedThread, bytes: number): Line[] {
  if (task === null) return [];
  const began = isTyped(task.text) ? clip(task.text, bytes) : undefined;
  return [lineOf(task.id, { thread, last: dateOf(at), began })];
}

export const sizeOf = (lines: readonly Line[]): number =>
  lines.reduce((size, { line }) => size + Buffer.byteLength(line) + 1, 0);

/** Those of the lines that fit, the earlier ones first. */
export function fitting<Kind extends Line>(lines: readonly Kind[], bytes: number): Kind[] {
  let room = bytes;
  return lines.filter((line) => {
    const fits = sizeOf([line]) <= room;
    if (fits) room -= sizeOf([line]);
    return fits;
  });
}

/** Puts sections under their headings, between a tag's two halves. */
export function passageOf(tag: string, label: string, sections: readonly [string, readonly Line[]][]): Passage {
  const filled = sections.filter(([, lines]) => lines.length > 0);
  if (filled.length === 0) return { text: "", ids: [] };
  const body = filled.map(([heading, lines]) => [heading, ...lines.map(({ line }) => line)].join("\n"));
  const text = [`<${tag}>\n${label}`, ...body].join("\n\n");
  return { text: `${text}\n</${tag}>`, ids: filled.flatMap(([, lines]) => lines.map(({ id }) => id)) };
}
