export type MemoryRole = "user" | "assistant" | "tool_call" | "tool_result";

/** One piece of a conversation, already redacted, on its way into the store. */
export interface NewMemory {
  readonly role: MemoryRole;
  readonly text: string;
  /** The user's words by the look of them, but they came inside a tool's result, which anyone may have written. */
  readonly relayed?: boolean;
  /** When it was said, if that was not the time of the commit. */
  readonly at?: number;
}

export interface Memory {
  readonly id: string;
  readonly project: string | null;
  readonly thread: string;
  readonly role: MemoryRole;
  readonly at: number;
  readonly text: string;
  /** The ids of the memories on either side of it in its thread. */
  readonly previous: string | null;
  readonly next: string | null;
}

/** A tenant's memories, narrowed by each field that is present. */
export interface MemoryScope {
  readonly tenant: string;
  /** Null for the memories that have none. */
  readonly project?: string | null | undefined;
  readonly thread?: string | undefined;
  /** The only projects that may be shown; any, if absent. */
  readonly projects?: readonly (string | null)[] | undefined;
}

export interface ProjectMemoryStats {
  readonly project: string | null;
  readonly threads: number;
  readonly items: number;
  readonly bytes: number;
  readonly oldest: number;
  readonly newest: number;
}

export const memoryId = (row: number): string => `m${row}`;

/** The row that an id names, or nothing for an id that we could not have issued. */
export function memoryRow(id: string): number | undefined {
  return /^m[1-9]\d{0,14}$/.test(id) ? Number(id.slice(1)) : undefined;
}

/**
 * A memory as a recall result shows it: one line of JSON that opens with the id. No stored text can break out of its
 * line, so it can neither pose as another item nor survive {@link cutRecallLines}.
 */
export function recallLine(id: string, fields: Readonly<Record<string, unknown>>): string {
  return JSON.stringify({ id, ...fields });
}

export function cutRecallLines(result: string, ids: ReadonlySet<string>): string {
  const cut = (line: string) => {
    const id = /^\{"id":"([mn]\d+)"/.exec(line)?.[1];
    return id !== undefined && ids.has(id) ? recallLine(id, { forgotten: true }) : line;
  };
  return result.split("\n").map(cut).join("\n");
}
