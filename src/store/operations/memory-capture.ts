import { hash } from "node:crypto";
import type { NewMemory } from "../records/memory.ts";
import type { ThreadKey } from "../records/threads.ts";
import { indexedTerms } from "../search/terms.ts";
import { type Sql, write } from "../sql.ts";
import { batchesOf, placeholders, storable, storableScope } from "./memory-rows.ts";

export interface Capture {
  readonly tenant: string;
  readonly project: string | null;
  readonly thread: string;
  readonly at: number;
  /** In the order of the conversation, which ranking relies on. */
  readonly memories: readonly NewMemory[];
  /** Leaves the search terms for `indexMemories` to add. */
  readonly indexLater?: boolean;
}

const BATCH = 100;

/** Stores what the thread neither holds nor has forgotten, and resolves to how many that was. */
export async function insertMemories(sql: Sql, capture: Capture): Promise<number> {
  if (capture.memories.length === 0 || (await isNoStore(sql, capture))) return 0;
  let stored = 0;
  for (const memories of batchesOf(capture.memories, BATCH)) stored += await insertBatch(sql, { ...capture, memories });
  return stored;
}

/** Stores memories outside any turn. */
export const importMemories = write(insertMemories);

/** Marks a thread, with its sub-agents, as one from which nothing more is remembered, or lifts the mark. */
export async function markNoStore(sql: Sql, mark: ThreadKey & { noStore: boolean }): Promise<void> {
  const { tenant, noStore } = mark;
  const thread = storable(mark.thread);
  await sql.run(
    noStore
      ? "INSERT INTO no_store_threads (tenant, thread) VALUES (?, ?) ON CONFLICT DO NOTHING"
      : "DELETE FROM no_store_threads WHERE tenant = ? AND thread = ?",
    [tenant, thread],
  );
  const prefix = `${thread}/`;
  await sql.run(
    `UPDATE threads SET no_store = ?, revision = revision + 1
     WHERE tenant = ? AND (id = ? OR substr(id, 1, ${[...prefix].length}) = ?)`,
    [noStore ? 1 : 0, tenant, thread, prefix],
  );
}

/** Resolves to whether the thread is known yet. The mark holds either way. */
export const setNoStore = write(async (sql, mark: ThreadKey & { noStore: boolean }) => {
  await markNoStore(sql, mark);
  const key = [mark.tenant, storable(mark.thread)];
  return (await sql.all("SELECT 1 FROM threads WHERE tenant = ? AND id = ?", key)).length > 0;
});

/** Whether the thread, or the one that it is a sub-agent of, was marked by a command or by a request's header. */
export async function isNoStore(sql: Sql, { tenant, thread }: ThreadKey): Promise<boolean> {
  const key = [tenant, storable(thread), storable(thread.replace(/\/[^/]*$/, ""))];
  const marks = await sql.all(
    `SELECT 1 FROM no_store_threads WHERE tenant = ? AND thread IN (?, ?)
     UNION ALL SELECT 1 FROM threads WHERE tenant = ? AND id IN (?, ?) AND no_store = 1`,
    [...key, ...key],
  );
  return marks.length > 0;
}

async function insertBatch(sql: Sql, capture: Capture): Promise<number> {
  const { tenant } = capture;
  const thread = storable(capture.thread);
  const fresh = await unseen(sql, { ...capture, thread });
  if (fresh.size === 0) return 0;

  const [last] = await sql.all<{ position: number | null }>(
    "SELECT MAX(position) AS position FROM memories WHERE tenant = ? AND thread = ?",
    [tenant, thread],
  );
  const scope = storableScope({ tenant, thread, project: capture.project ?? undefined });
  const rows = [...fresh].map(([digest, { role, text, relayed, at = capture.at }], index) => {
    const position = (last?.position ?? 0) + 1 + index;
    const terms = capture.indexLater ? "" : indexedTerms(text, scope);
    const place = [tenant, scope.project ?? null, thread, position];
    return [...place, role, relayed ? 1 : 0, at, digest, Buffer.byteLength(text), terms, text];
  });
  return sql.run(
    `INSERT INTO memories (tenant, project, thread, position, role, relayed, at, digest, bytes, terms, text)
     VALUES ${rows.map((row) => `(${placeholders(row)})`).join(", ")} ON CONFLICT DO NOTHING`,
    rows.flat(),
  );
}

async function unseen(sql: Sql, { tenant, thread, memories }: Capture): Promise<Map<string, NewMemory>> {
  const byDigest = new Map<string, NewMemory>();
  for (const memory of memories) {
    const text = storable(memory.text);
    const digest = hash("sha256", text, "base64url").slice(0, 22);
    if (!byDigest.has(digest)) byDigest.set(digest, { ...memory, text });
  }
  const digests = [...byDigest.keys()];
  const matches = `tenant = ? AND digest IN (${placeholders(digests)})`;
  const seen = await sql.all<{ digest: string }>(
    `SELECT digest FROM memories WHERE ${matches} AND thread = ?
     UNION ALL SELECT digest FROM memory_tombstones WHERE ${matches} AND thread IN (?, '')`,
    [tenant, ...digests, thread, tenant, ...digests, thread],
  );
  for (const { digest } of seen) byDigest.delete(digest);
  return byDigest;
}
