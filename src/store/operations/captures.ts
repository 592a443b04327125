import type { MemoryScope } from "../records/memory.ts";
import type { ThreadKey } from "../records/threads.ts";
import { read, type Sql, scan, write } from "../sql.ts";
import { lockThread } from "./inbox.ts";
import { list, whereAll } from "./lists.ts";
import { isNoStore } from "./memory-capture.ts";
import { batchesOf, placeholders, storable } from "./memory-rows.ts";

const INSERT_BATCH = 50;
const PRUNE_BATCH = 200;
/** About what a row takes besides its text. */
const ROW_BYTES = 120;
const IN_THREAD = "WHERE tenant = ? AND thread = ?";

/** Either a text, or a list of other parts. A list is stored only together with all its members. */
export interface CapturePart {
  readonly key: string;
  readonly text: string;
  readonly members?: readonly string[];
}

export interface NewCapture extends ThreadKey {
  readonly turn: string;
  readonly epoch: string;
  readonly at: number;
  /** False for a side request, which the next turn is not compared with. */
  readonly isMain: boolean;
  readonly manifest: string;
  /** The parts that the manifest names. */
  readonly keys: readonly string[];
  /** The parts that the thread did not hold. */
  readonly fresh: readonly CapturePart[];
}

/** Those of the keys that the thread holds. */
export const knownCaptureParts = read(selectKnown);

async function selectKnown(sql: Sql, { tenant, thread, keys }: ThreadKey & { keys: readonly string[] }) {
  const rows = await sql.all<{ key: string }>(`SELECT key FROM capture_parts ${IN_THREAD} AND key IN ${list(sql)}`, [
    ...[tenant, thread, JSON.stringify(keys)],
  ]);
  return rows.map(({ key }) => key);
}

/** Resolves to the bytes that it added, or to `stale` if a part that it counts on has been pruned meanwhile. */
export const saveCapture = { ...write(save), mayDeferFlush: () => true };

async function save(sql: Sql, capture: NewCapture): Promise<number | "stale"> {
  const { tenant, thread, fresh, manifest } = capture;
  await lockThread(sql, capture);
  const willing = "SELECT 1 FROM threads WHERE tenant = ? AND id = ? AND epoch = ? AND uncaptured = 0";
  if ((await sql.all(willing, [tenant, thread, capture.epoch])).length === 0 || (await isNoStore(sql, capture)))
    return 0;

  const counted = new Set([...capture.keys, ...fresh.flatMap(({ members = [] }) => members)]);
  for (const { key } of fresh) counted.delete(key);
  if ((await selectKnown(sql, { tenant, thread, keys: [...counted] })).length < counted.size) return "stale";

  const keys = capture.keys.join(" ");
  const bytes = ROW_BYTES + keys.length + Buffer.byteLength(manifest);
  const added = bytes + (await insertParts(sql, capture, fresh));
  await sql.run(
    `INSERT INTO captures (turn, tenant, thread, position, is_main, at, bytes, added, parts, manifest)
     VALUES (?, ?, ?, (SELECT COALESCE(MAX(position), 0) + 1 FROM captures ${IN_THREAD}), ?, ?, ?, ?, ?, ?)`,
    [capture.turn, tenant, thread, tenant, thread, Number(capture.isMain), capture.at, bytes, added, keys, manifest],
  );
  return added;
}

async function insertParts(sql: Sql, { tenant, thread }: ThreadKey, parts: readonly CapturePart[]): Promise<number> {
  let added = 0;
  for (const batch of batchesOf(parts, INSERT_BATCH)) {
    const rows = batch.map(({ key, text, members }) => {
      const listed = members?.join(" ") ?? null;
      const bytes = ROW_BYTES + Buffer.byteLength(listed ?? text);
      added += bytes;
      return [tenant, thread, key, bytes, listed, storable(text)];
    });
    await sql.run(
      `INSERT INTO capture_parts (tenant, thread, key, bytes, members, text)
       VALUES ${rows.map((row) => `(${placeholders(row)})`).join(", ")} ON CONFLICT DO NOTHING`,
      rows.flat(),
    );
  }
  return added;
}

interface CaptureRow {
  readonly turn: string;
  readonly position: number;
  readonly isMain: number;
  readonly parts: string;
  readonly manifest: string;
}

export interface StoredCapture {
  readonly manifest: string;
  /** The capture of the thread's turn before. */
  readonly previous?: { readonly turn: string; readonly manifest: string };
  /** Of both. */
  readonly parts: readonly CapturePart[];
}

/** Captures from before `since` have expired. */
export const readCapture = scan(
  async (
    sql,
    { tenant, thread, turn, since }: ThreadKey & { turn: string; since: number },
  ): Promise<StoredCapture | undefined> => {
    const select = `SELECT turn, position, is_main AS "isMain", parts, manifest FROM captures ${IN_THREAD} AND at >= ?`;
    const [own] = await sql.all<CaptureRow>(`${select} AND turn = ?`, [tenant, thread, since, turn]);
    if (own === undefined) return undefined;
    const earlier = `${select} AND is_main = 1 AND position < ? ORDER BY position DESC LIMIT 1`;
    const [previous] = own.isMain ? await sql.all<CaptureRow>(earlier, [tenant, thread, since, own.position]) : [];
    const named = await selectParts(sql, { tenant, thread }, `${own.parts} ${previous?.parts ?? ""}`.split(" "));
    const listed = await selectParts(
      sql,
      { tenant, thread },
      named.flatMap(({ members = [] }) => members),
    );
    return { manifest: own.manifest, previous, parts: [...named, ...listed] };
  },
);

async function selectParts(sql: Sql, { tenant, thread }: ThreadKey, keys: readonly string[]): Promise<CapturePart[]> {
  const rows = await sql.all<{ key: string; members: string | null; text: string }>(
    `SELECT key, members, text FROM capture_parts ${IN_THREAD} AND key IN ${list(sql)}`,
    [tenant, thread, JSON.stringify(keys)],
  );
  return rows.map(({ key, members, text }) => ({ key, text, members: members?.split(" ") }));
}

/** Why a thread's turns are not captured, if they are not. */
export const captureBar = read(async (sql, key: ThreadKey) => {
  if (await isNoStore(sql, key)) return "no_store";
  const barred = "SELECT 1 FROM threads WHERE tenant = ? AND id = ? AND uncaptured = 1";
  return (await sql.all(barred, [key.tenant, key.thread])).length > 0 ? "forgotten" : undefined;
});

export const captureStats = scan<void, CaptureStats>(selectStats);

export interface CaptureStats {
  readonly turns: number;
  readonly bytes: number;
}

async function selectStats(sql: Sql): Promise<CaptureStats> {
  const bytes = (table: string) => `(SELECT COALESCE(SUM(bytes), 0) FROM ${table})`;
  const [stats] = await sql.all<CaptureStats>(
    `SELECT (SELECT COUNT(*) FROM captures) AS turns, ${bytes("captures")} + ${bytes("capture_parts")} AS bytes`,
  );
  return { turns: stats?.turns ?? 0, bytes: stats?.bytes ?? 0 };
}

/** Removes one batch of the oldest captures, if they are from before `before` or all are over `maxBytes`. Call it until it resolves to 0. */
export const pruneCaptures = write(async (sql, { before, maxBytes }: { before: number; maxBytes: number }) => {
  let excess = (await selectStats(sql)).bytes - maxBytes;
  const oldest = await sql.all<ThreadKey & { turn: string; at: number; added: number }>(
    `SELECT turn, tenant, thread, at, added FROM captures ORDER BY at, position LIMIT ${PRUNE_BATCH}`,
  );
  const threads = new Map<string, ThreadKey>();
  let pruned = 0;
  for (const { turn, tenant, thread, at, added } of oldest) {
    if (at >= before && excess <= 0) break;
    await lockThread(sql, { tenant, thread });
    pruned += await sql.run("DELETE FROM captures WHERE turn = ?", [turn]);
    threads.set(JSON.stringify([tenant, thread]), { tenant, thread });
    // Later turns may still use what it brought. The next batch sees how much really went.
    excess -= added;
  }
  for (const key of threads.values()) await sweep(sql, key);
  return pruned;
});

/** Removes the thread's parts that none of its captures uses any more. */
async function sweep(sql: Sql, { tenant, thread }: ThreadKey): Promise<void> {
  const captures = await sql.all<{ parts: string }>(`SELECT parts FROM captures ${IN_THREAD}`, [tenant, thread]);
  const parts = await sql.all<{ key: string; members: string | null }>(
    `SELECT key, members FROM capture_parts ${IN_THREAD}`,
    [tenant, thread],
  );
  const used = new Set(captures.flatMap((capture) => capture.parts.split(" ")));
  for (const member of parts.flatMap(({ key, members }) => (used.has(key) && members?.split(" ")) || []))
    used.add(member);
  const unused = JSON.stringify(parts.flatMap(({ key }) => (used.has(key) ? [] : key)));
  await sql.run(`DELETE FROM capture_parts ${IN_THREAD} AND key IN ${list(sql)}`, [tenant, thread, unused]);
}

/** For a thread of which something is forgotten. Each request holds its whole history, so none may stay, or come later. */
export async function endCapture(sql: Sql, { tenant, thread }: ThreadKey): Promise<void> {
  await sql.run("UPDATE threads SET uncaptured = 1 WHERE tenant = ? AND id = ?", [tenant, thread]);
  await deleteCaptures(sql, { tenant, thread });
}

export async function deleteCaptures(sql: Sql, { tenant, thread }: ThreadKey): Promise<void> {
  for (const table of ["captures", "capture_parts"])
    await sql.run(`DELETE FROM ${table} ${IN_THREAD}`, [tenant, thread]);
}

export const forgetCaptures = write(endCapture);

/** The threads of a scope that have captures. */
export const capturedThreads = scan(async (sql, { tenant, project, thread }: MemoryScope) => {
  const { where, values } = whereAll([
    ["tenant = ? AND EXISTS (SELECT 1 FROM captures WHERE tenant = threads.tenant AND thread = threads.id)", tenant],
    ["id = ?", thread && storable(thread)],
    ["COALESCE(project, '') = ?", project === null ? "" : project && storable(project)],
  ]);
  return (await sql.all<{ id: string }>(`SELECT id FROM threads ${where}`, values)).map(({ id }) => id);
});
