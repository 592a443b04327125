import { stripVTControlCharacters } from "node:util";
import { cutRecallLines, type MemoryScope, memoryId, memoryRow } from "../records/memory.ts";
import { noteRow } from "../records/notes.ts";
import { type Sql, scan, write } from "../sql.ts";
import { deleteCaptures, endCapture } from "./captures.ts";
import { batchesOf, inScope, placeholders, storable } from "./memory-rows.ts";
import { deleteNotes, deleteNotesFrom, deleteThreadNotes, missingNotes } from "./notes-forget.ts";

const BATCH = 500;

interface Doomed {
  readonly id: number;
  readonly digest: string;
}

/** The ids of the memories in a scope, or of those among them that contain a text, whatever its ASCII case. */
export const listMemoryIds = scan(async (sql, input: { scope: MemoryScope; containing?: string | undefined }) => {
  const { condition, values } = inScope(input.scope);
  const pattern = input.containing && `%${storable(input.containing).replace(/[!%_]/g, "!$&")}%`;
  const rows = await sql.all<{ id: number }>(
    `SELECT id FROM memories WHERE ${condition} ${pattern ? "AND lower(text) LIKE lower(?) ESCAPE '!'" : ""} ORDER BY id`,
    pattern ? [...values, pattern] : values,
  );
  return rows.map((row) => memoryId(row.id));
});

/**
 * Forgets memories and notes for good, and resolves to how many went. With `everywhere`, it is their text that is forgotten: its
 * copies in the tenant's other threads go too, and no thread stores it again.
 */
export const forgetMemories = write(
  async (sql, { tenant, ids, everywhere }: { tenant: string; ids: readonly string[]; everywhere: boolean }) => {
    const notes = await deleteNotes(
      sql,
      tenant,
      ids.flatMap((id) => noteRow(id) ?? []),
    );
    await cutFromRecallResults(sql, tenant, notes);
    const rows = ids.flatMap((id) => memoryRow(id) ?? []);
    if (rows.length === 0) return notes.length;
    const found = await sql.all<Doomed & { tenant: string }>(
      `SELECT id, digest, tenant FROM memories WHERE id IN (${placeholders(rows)})`,
      rows,
    );
    const named = found.filter((row) => row.tenant === tenant);
    if (named.length === 0 || !everywhere) return notes.length + (await erase(sql, tenant, named, "own thread"));

    const digests = named.map((row) => row.digest);
    const copies = await sql.all<Doomed>(
      `SELECT id, digest FROM memories WHERE tenant = ? AND digest IN (${placeholders(digests)})`,
      [tenant, ...digests],
    );
    return notes.length + (await erase(sql, tenant, copies, "every thread"));
  },
);

export async function deleteThreadMemories(sql: Sql, input: { tenant: string; thread: string }): Promise<number> {
  const { condition, values } = inScope({ tenant: input.tenant, thread: input.thread });
  const rows = await sql.all<Doomed>(`SELECT id, digest FROM memories WHERE ${condition}`, values);
  await cutFromRecallResults(sql, input.tenant, await deleteThreadNotes(sql, input));
  return erase(sql, input.tenant, rows, "own thread");
}

async function erase(sql: Sql, tenant: string, rows: readonly Doomed[], barredFrom: "own thread" | "every thread") {
  let erased = 0;
  for (const batch of batchesOf(rows, BATCH)) {
    const ids = batch.map((row) => row.id);
    await eraseTitles(sql, tenant, ids);
    const sources = `SELECT DISTINCT thread FROM memories WHERE id IN (${placeholders(ids)})`;
    for (const { thread } of await sql.all<{ thread: string }>(sources, ids)) await endCapture(sql, { tenant, thread });
    await sql.run(
      `INSERT INTO memory_tombstones (tenant, digest, thread)
       SELECT tenant, digest, ${barredFrom === "own thread" ? "thread" : "''"} FROM memories
       WHERE id IN (${placeholders(ids)}) ON CONFLICT DO NOTHING`,
      ids,
    );
    await cutFromRecallResults(sql, tenant, await deleteNotesFrom(sql, tenant, ids));
    erased += await sql.run(`DELETE FROM memories WHERE id IN (${placeholders(ids)})`, ids);
    await cutFromRecallResults(sql, tenant, ids.map(memoryId));
  }
  return erased;
}

/** A thread is listed under the start of its first prompt, which may hold colour codes that its memory does not. */
async function eraseTitles(sql: Sql, tenant: string, ids: readonly number[]): Promise<void> {
  const rows = await sql.all<{ id: string; prompt: string; start: string }>(
    `SELECT t.id, t.prompt, substr(m.text, 1, length(t.prompt)) AS start FROM memories m
     JOIN threads t ON t.tenant = m.tenant AND t.id = m.thread WHERE m.id IN (${placeholders(ids)}) AND t.prompt <> ''`,
    ids,
  );
  // The title's end may have cut a code in two.
  const plain = (text: string) => (stripVTControlCharacters(text).split("\x1b")[0] ?? "").trim();
  for (const { id } of rows.filter(({ prompt, start }) => plain(start).startsWith(plain(prompt)))) {
    // Emptied, not NULL, so that its next turn leaves it so.
    await sql.run("UPDATE threads SET prompt = '' WHERE tenant = ? AND id = ?", [tenant, id]);
  }
}

/**
 * For the commit of a recall round, after its splices are written: cuts out of them what has been forgotten since the
 * search ran. `ids` are the memories that the round showed.
 */
export async function cutForgottenMemories(sql: Sql, { tenant, ids }: { tenant: string; ids: readonly string[] }) {
  await cutFromRecallResults(
    sql,
    tenant,
    await missingNotes(
      sql,
      ids.flatMap((id) => noteRow(id) ?? []),
    ),
  );
  const rows = ids.flatMap((id) => memoryRow(id) ?? []);
  if (rows.length === 0) return;
  const kept = await sql.all<{ id: number }>(`SELECT id FROM memories WHERE id IN (${placeholders(rows)})`, rows);
  const gone = rows.filter((row) => !kept.some(({ id }) => id === row));
  await cutFromRecallResults(sql, tenant, gone.map(memoryId));
}

async function cutFromRecallResults(sql: Sql, tenant: string, ids: readonly string[]): Promise<void> {
  if (ids.length === 0) return;
  const shown = `FROM splice_memories WHERE tenant = ? AND memory IN (${placeholders(ids)})`;
  const splices = await sql.all<{ thread: string; splice: string }>(
    `SELECT DISTINCT thread, splice ${shown} ORDER BY thread, splice`,
    [tenant, ...ids],
  );
  const forgotten = new Set(ids);
  const cut = (key: string, value: unknown) =>
    key === "text" && typeof value === "string" ? cutRecallLines(value, forgotten) : value;

  for (const { thread, splice } of splices) {
    // The thread comes first: its row lock keeps two nodes from rewriting one splice at once.
    await sql.run("UPDATE threads SET revision = revision + 1 WHERE tenant = ? AND id = ?", [tenant, thread]);
    await deleteCaptures(sql, { tenant, thread });
    const where = "WHERE tenant = ? AND thread = ? AND id = ?";
    const key = [tenant, thread, splice];
    for (const { items } of await sql.all<{ items: string }>(`SELECT items FROM splices ${where}`, key)) {
      await sql.run(`UPDATE splices SET items = ? ${where}`, [JSON.stringify(JSON.parse(items, cut)), ...key]);
    }
  }
  await sql.run(`DELETE ${shown}`, [tenant, ...ids]);
}

/**
 * Removes the oldest memories while they are from before `before`, or while all text together is over `maxBytes`. One
 * call removes one batch, so that turns commit in between: call it until it resolves to 0.
 */
export const pruneMemories = write(async (sql, { before, maxBytes }: { before: number; maxBytes: number }) => {
  const [total] = await sql.all<{ bytes: number | null }>("SELECT CAST(SUM(bytes) AS BIGINT) AS bytes FROM memories");
  const oldest = await sql.all<{ id: number; at: number; bytes: number }>(
    `SELECT id, at, bytes FROM memories ORDER BY at, id LIMIT ${BATCH}`,
  );
  let excess = (total?.bytes ?? 0) - maxBytes;
  const ids: number[] = [];
  for (const { id, at, bytes } of oldest) {
    if (at >= before && excess <= 0) break;
    ids.push(id);
    excess -= bytes;
  }
  if (ids.length === 0) return 0;
  await setSecureDelete(sql, false);
  const pruned = await sql.run(`DELETE FROM memories WHERE id IN (${placeholders(ids)})`, ids);
  await setSecureDelete(sql, true);
  return pruned;
});

/** Secure deletion costs a seek for every term. The terms of what has merely aged out can wait for FTS5's next merge. */
async function setSecureDelete(sql: Sql, secure: boolean): Promise<void> {
  if (sql.dialect !== "sqlite") return;
  await sql.run(`INSERT INTO memory_index (memory_index, rank) VALUES ('secure-delete', ${Number(secure)})`);
}
