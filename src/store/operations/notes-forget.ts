import { type MemoryScope, memoryId } from "../records/memory.ts";
import { noteId } from "../records/notes.ts";
import type { ThreadKey } from "../records/threads.ts";
import { type Sql, scan, write } from "../sql.ts";
import { likeEscaped } from "./lists.ts";
import { batchesOf, inScope, placeholders, storable } from "./memory-rows.ts";

const BATCH = 500;

/** The ids of the notes in a scope, or of those among them that contain a text, whatever its ASCII case. */
export const listNoteIds = scan(async (sql, input: { scope: MemoryScope; containing?: string | undefined }) => {
  const { condition, values } = inScope(input.scope, "notes");
  const rows = await sql.all<{ id: number }>(
    `SELECT id FROM notes WHERE ${condition} AND lower(text) LIKE lower(?) ESCAPE '!' ORDER BY id`,
    [...values, `%${likeEscaped(storable(input.containing ?? ""))}%`],
  );
  return rows.map((row) => noteId(row.id));
});

/** Resolves to the ids of the notes that went. What one of them had superseded holds again. */
export async function deleteNotes(sql: Sql, tenant: string, rows: readonly number[]): Promise<string[]> {
  const deleted: string[] = [];
  for (const batch of batchesOf(rows, BATCH)) {
    const marks = placeholders(batch);
    const values = [tenant, ...batch];
    await sql.run(`UPDATE notes SET superseded_by = NULL WHERE tenant = ? AND superseded_by IN (${marks})`, values);
    const gone = await sql.all<{ id: number }>(
      `DELETE FROM notes WHERE tenant = ? AND id IN (${marks}) RETURNING id`,
      values,
    );
    deleted.push(...gone.map((row) => noteId(row.id)));
  }
  return deleted;
}

/**
 * Deletes what was made from memories that are about to go. A model may have used a message without citing it, so all
 * the notes of its stretch go, and what is left of the stretch is distilled again.
 */
export async function deleteNotesFrom(sql: Sql, tenant: string, memories: readonly number[]): Promise<string[]> {
  const messages = await sql.all<{ id: number; thread: string }>(
    `SELECT id, thread FROM memories WHERE id IN (${placeholders(memories)}) AND role IN ('user', 'assistant')`,
    memories,
  );
  const doomed = new Set<number>();
  for (const { id, thread } of messages) {
    // The stretch comes first: a node that is storing its notes then either has finished, or finds it gone.
    const [stretch] = await sql.all<{ first_memory: number }>(
      `DELETE FROM stretches WHERE tenant = ? AND thread = ? AND ? BETWEEN first_memory AND last_memory
       RETURNING first_memory`,
      [tenant, thread, id],
    );
    if (stretch)
      await sql.run("UPDATE threads SET revision = revision + 1 WHERE tenant = ? AND id = ?", [tenant, thread]);
    const notes = await sql.all<{ id: number }>(
      "SELECT id FROM notes WHERE tenant = ? AND thread = ? AND (stretch = ? OR sources LIKE ?)",
      [tenant, thread, stretch?.first_memory ?? null, `%"${memoryId(id)}"%`],
    );
    for (const note of notes) doomed.add(note.id);
  }
  return deleteNotes(sql, tenant, [...doomed]);
}

export async function deleteThreadNotes(sql: Sql, { tenant, thread }: ThreadKey): Promise<string[]> {
  const key = [tenant, storable(thread)];
  await sql.run("DELETE FROM stretches WHERE tenant = ? AND thread = ?", key);
  const notes = await sql.all<{ id: number }>("SELECT id FROM notes WHERE tenant = ? AND thread = ?", key);
  return deleteNotes(
    sql,
    tenant,
    notes.map((note) => note.id),
  );
}

/** The ids among these whose notes are gone. */
export async function missingNotes(sql: Sql, rows: readonly number[]): Promise<string[]> {
  if (rows.length === 0) return [];
  const kept = await sql.all<{ id: number }>(`SELECT id FROM notes WHERE id IN (${placeholders(rows)})`, rows);
  return rows.filter((row) => !kept.some(({ id }) => id === row)).map(noteId);
}

/** Removes a batch of the notes from before `before`, pinned ones aside, and the stretches that nothing is left of. */
export const pruneNotes = write(async (sql, { before }: { before: number }) => {
  const pruned = await sql.run(
    `DELETE FROM notes WHERE id IN (SELECT id FROM notes WHERE kind <> 'pinned' AND at < ? LIMIT ${BATCH})`,
    [before],
  );
  if (pruned > 0) return pruned;
  return sql.run(
    `DELETE FROM stretches WHERE NOT EXISTS (
       SELECT 1 FROM memories WHERE memories.tenant = stretches.tenant AND memories.thread = stretches.thread)`,
  );
});
