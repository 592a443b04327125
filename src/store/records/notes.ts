export const NOTE_KINDS = ["pinned", "proposed", "distilled"] as const;
export const TOPICS = ["decision", "wish", "failure", "todo", "fact"] as const;
/** From the most important down. */
export const PRIORITIES = ["high", "medium", "low"] as const;

export interface Note {
  readonly id: string;
  readonly project: string | null;
  /** Null for a note that the user wrote outside any thread. */
  readonly thread: string | null;
  /** A proposed note is a model's, and enters no brief until the user confirms it. */
  readonly kind: (typeof NOTE_KINDS)[number];
  /** Null unless it was distilled. */
  readonly topic: (typeof TOPICS)[number] | null;
  readonly priority: (typeof PRIORITIES)[number];
  /** `tool` if its words came from a tool's result. Such a note enters no brief. */
  readonly speaker: "user" | "assistant" | "tool";
  readonly at: number;
  readonly text: string;
  /** The ids of the memories that it was made from. */
  readonly sources: readonly string[];
  readonly supersededBy: string | null;
}

export type NewNote = Omit<Note, "id" | "supersededBy">;

/** A note that a model asked for in a turn. `quoted` is the text of the user's memory that it is a part of. */
export interface Proposal {
  readonly text: string;
  readonly quoted?: string;
}

export const noteId = (row: number): string => `n${row}`;

/** The row that an id names, or nothing for an id that we could not have issued. */
export function noteRow(id: string): number | undefined {
  return /^n[1-9]\d{0,14}$/.test(id) ? Number(id.slice(1)) : undefined;
}
