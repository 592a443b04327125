import type { NewMemory } from "../records/memory.ts";
import { indexedTerms } from "../search/terms.ts";
import { write } from "../sql.ts";

/** Indexing this much text takes some tens of milliseconds, for which every other commit waits. */
const INDEXED_AT_ONCE = 256 * 1024;
const BATCH = 16;

/** Whether these are stored without their terms, for `indexMemories` to add. Only search has to wait for that. */
export function isIndexedLater(memories: readonly NewMemory[]): boolean {
  return memories.reduce((length, { text }) => length + text.length, 0) > INDEXED_AT_ONCE;
}

/** Indexes one batch of the memories that are waiting. Call it until it resolves to 0. */
export const indexMemories = {
  ...write<void, number>(async (sql) => {
    const rows = await sql.all<{ id: number; tenant: string; project: string | null; thread: string; text: string }>(
      `SELECT id, tenant, project, thread, text FROM memories WHERE terms = '' ORDER BY id LIMIT ${BATCH}
       ${sql.dialect === "postgres" ? "FOR UPDATE SKIP LOCKED" : ""}`,
    );
    for (const { id, tenant, project, thread, text } of rows) {
      const terms = indexedTerms(text, { tenant, project: project ?? undefined, thread });
      await sql.run("UPDATE memories SET terms = ? WHERE id = ?", [terms, id]);
    }
    return rows.length;
  }),
  mayDeferFlush: () => true,
};
