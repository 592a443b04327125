import type { InboxEntry, SpliceRow, ThreadKey, ThreadRecord, WithheldRow } from "../records/threads.ts";
import { type Cursor, wordsOf } from "../records/turn-filter.ts";
import { DAY_MS } from "../records/usage.ts";
import { read, type Sql, scan, write } from "../sql.ts";
import { lockThread, selectPending } from "./inbox.ts";
import { LESSONS_STAMP } from "./lessons.ts";
import { type Condition, likeEscaped, list, whereAll } from "./lists.ts";
import { deleteThreadMemories } from "./memory-forget.ts";
import { OWNED } from "./owned.ts";

const PRUNE_BATCH = 100;

const COLUMNS = `tenant, id, epoch, revision, parent, protocol, project, directory, prompt, run AS "runId", running, recall,
  tools, key_id AS "keyId", no_store AS "noStore", target, affinity, waiting, pin,
  created_at AS "createdAt", updated_at AS "updatedAt"`;

type Flag = "running" | "recall" | "noStore";
type Json = "affinity" | "waiting" | "pin";
type Row = Omit<ThreadRecord, Flag | Json> & Record<Flag, number> & Record<Json, string | null>;

function recordOf(row: Row): ThreadRecord {
  const { running, recall, noStore, affinity, waiting, pin } = row;
  const parsed = (json: string | null) => (json === null ? null : JSON.parse(json));
  return {
    ...row,
    ...{ running: running > 0, recall: recall > 0, noStore: noStore > 0 },
    ...{ affinity: parsed(affinity), waiting: parsed(waiting), pin: parsed(pin) },
  };
}

export interface ThreadSnapshot {
  readonly record: ThreadRecord;
  readonly pending: readonly InboxEntry[];
  /** Left out if the reader already has them at this revision. */
  readonly state?: { readonly splices: readonly SpliceRow[]; readonly withheld: readonly WithheldRow[] };
}

export type Known = { readonly known?: { readonly epoch: string; readonly revision: number } };

export const selectThread = (sql: Sql, key: ThreadKey) => selectColumns(sql, key, COLUMNS);

const SNAPSHOT_COLUMNS = `${COLUMNS}, ${LESSONS_STAMP} AS "lessonsStamp"`;

async function selectColumns(
  sql: Sql,
  { tenant, thread }: ThreadKey,
  columns: string,
): Promise<ThreadRecord | undefined> {
  const [row] = await sql.all<Row>(`SELECT ${columns} FROM threads WHERE tenant = ? AND id = ?`, [tenant, thread]);
  return row && recordOf(row);
}

/**
 * These reads are not one transaction, and their order makes up for it. An entry adopted meanwhile shows both as pending
 * and as a splice, never as neither; and state newer than the record is only read again.
 */
export async function snapshotOf(sql: Sql, key: ThreadKey & Known): Promise<ThreadSnapshot | undefined> {
  const pending = await selectPending(sql, key);
  const record = await selectColumns(sql, key, SNAPSHOT_COLUMNS);
  if (record === undefined) return undefined;
  if (key.known?.epoch === record.epoch && key.known.revision === record.revision) return { record, pending };
  const where = "WHERE tenant = ? AND thread = ?";
  const values = [key.tenant, key.thread];
  const splices = await sql.all<SpliceRow>(
    `SELECT id, kind, state, items, origin FROM splices ${where} ORDER BY position`,
    values,
  );
  const withheld = await sql.all<WithheldRow>(`SELECT scope, key, reason FROM withheld ${where}`, values);
  return { record, pending, state: { splices, withheld } };
}

export const readThread = read(snapshotOf);

export const getThread = read(selectThread);

export type ThreadEntrance = ThreadKey &
  Known &
  Pick<ThreadRecord, "epoch" | "parent" | "protocol" | "project" | "directory" | "prompt" | "runId"> &
  Pick<ThreadRecord, "recall" | "noStore" | "affinity"> &
  Partial<Pick<ThreadRecord, "tools" | "keyId">> & {
    readonly at: number;
    /** The launch whose agent begins the run. */
    readonly launch?: string;
    /** The parent's splices that a new thread takes over. */
    readonly inherited: readonly string[];
  };

/**
 * Creates the thread if it is new. With a `runId`, that run is now the current one. If this were lost, the next request
 * would do it again, though perhaps without a no-store mark.
 */
export const enterThread = { ...write(enter), mayDeferFlush: ({ noStore }: ThreadEntrance) => !noStore };

async function enter(sql: Sql, entrance: ThreadEntrance): Promise<ThreadSnapshot> {
  const { tenant, thread, at, runId, project, directory, prompt } = entrance;
  const created = await sql.run(
    `INSERT INTO threads (tenant, id, epoch, parent, protocol, recall, tools, key_id, affinity, created_at, updated_at)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
    [
      ...[tenant, thread, entrance.epoch, entrance.parent, entrance.protocol],
      ...[
        entrance.recall ? 1 : 0,
        entrance.tools ?? null,
        entrance.keyId ?? null,
        JSON.stringify(entrance.affinity),
        at,
        at,
      ],
    ],
  );
  if (created > 0 && entrance.parent !== null) await inherit(sql, entrance, entrance.parent);
  await sql.run(
    `UPDATE threads SET run = COALESCE(?, run), running = running | ?, no_store = no_store | ?, updated_at = ?,
       project = COALESCE(project, ?), directory = COALESCE(?, directory), prompt = COALESCE(prompt, ?)
       ${runId === null ? "" : ", waiting = NULL, launch = ?"}
     WHERE tenant = ? AND id = ?`,
    [
      ...[runId, runId === null ? 0 : 1, entrance.noStore ? 1 : 0, at, project, directory, prompt],
      ...(runId === null ? [] : [entrance.launch ?? null]),
      ...[tenant, thread],
    ],
  );
  const snapshot = await snapshotOf(sql, entrance);
  if (snapshot === undefined) throw new Error("A thread vanished inside the transaction that created it.");
  return snapshot;
}

/** Files a thread under another project or client key, whose limits its content has come under. */
export const refileThread = write(async (sql, change: ThreadKey & Known & Pick<ThreadRecord, "project" | "keyId">) => {
  const { tenant, thread, project, keyId } = change;
  await sql.run("UPDATE threads SET revision = revision + 1, project = ?, key_id = ? WHERE tenant = ? AND id = ?", [
    project,
    keyId,
    tenant,
    thread,
  ]);
  return snapshotOf(sql, change);
});

async function inherit(sql: Sql, { tenant, thread, inherited }: ThreadEntrance, parent: string): Promise<void> {
  const from = "WHERE tenant = ? AND thread = ?";
  const values = [thread, tenant, parent];
  const ids = JSON.stringify(inherited);
  await sql.run(
    `INSERT INTO withheld (tenant, thread, scope, key, reason) SELECT tenant, ?, scope, key, reason FROM withheld ${from}`,
    values,
  );
  // Negative positions, in the same order, put them ahead of any that the new thread adds.
  await sql.run(
    `INSERT INTO splices (tenant, thread, id, position, kind, state, items)
     SELECT tenant, ?, id, ROW_NUMBER() OVER (ORDER BY position) - COUNT(*) OVER () - 1, kind, 'delivered', items
     FROM splices ${from} AND id IN ${list(sql)}`,
    [...values, ids],
  );
  await sql.run(
    `INSERT INTO splice_memories (tenant, thread, splice, memory)
     SELECT tenant, ?, splice, memory FROM splice_memories ${from} AND splice IN ${list(sql)}`,
    [...values, ids],
  );
}

export interface ThreadQuery {
  /** Every tenant's, if absent. */
  readonly tenant?: string;
  /** Leaves out the threads that have had nothing but side requests. */
  readonly withRun?: boolean;
  /** Empty for the threads that have none. */
  readonly project?: string;
  /** Those that are, or are not, in a run whose agent was heard from, or was due, after `heardSince`. */
  readonly running?: { readonly is: boolean; readonly heardSince: number };
  readonly idPrefix?: string;
  /** Words that must each be part of its id, first prompt, project or target. */
  readonly search?: string;
  /** Its rank is the time of a thread's last turn. */
  readonly after?: Cursor;
  readonly limit: number;
  readonly offset: number;
}

const SEARCHED = "id || ' ' || COALESCE(prompt, '') || ' ' || COALESCE(project, '') || ' ' || COALESCE(target, '')";

export const listThreads = scan(async (sql, query: ThreadQuery) => {
  const { running, idPrefix, after, search = "" } = query;
  // SQLite folds the case of ASCII alone, so a word is also looked for as it was typed.
  const mentions = (word: string): Condition => [
    `lower(${SEARCHED}) LIKE lower(?) ESCAPE '!' OR lower(${SEARCHED}) LIKE ? ESCAPE '!'`,
    ...[word, word.toLowerCase()].map((spelling) => `%${likeEscaped(spelling)}%`),
  ];
  const retryAt = sql.dialect === "sqlite" ? "waiting ->> 'retryAt'" : "(waiting::json ->> 'retryAt')::bigint";
  const { where, values } = whereAll([
    ["tenant = ?", query.tenant],
    [query.withRun ? "run IS NOT NULL" : "TRUE"],
    ["COALESCE(project, '') = ?", query.project],
    [`${running?.is ? "" : "NOT"} (running = 1 AND COALESCE(${retryAt}, updated_at) > ?)`, running?.heardSince],
    ["id LIKE ? ESCAPE '!'", idPrefix && `${likeEscaped(idPrefix)}%`],
    ["updated_at < ? OR (updated_at = ? AND id > ?)", after?.rank, after?.rank, after?.id],
    ...wordsOf(search).map(mentions),
  ]);
  const rows = await sql.all<Row & { pending: number }>(
    `SELECT ${COLUMNS},
       (SELECT COUNT(*) FROM inbox WHERE tenant = page.tenant AND thread = page.id AND state = 'pending') AS pending
     FROM (SELECT * FROM threads ${where} ORDER BY updated_at DESC, id LIMIT ? OFFSET ?) AS page
     ORDER BY updated_at DESC, id`,
    [...values, query.limit, query.offset],
  );
  return rows.map((row) => ({ ...recordOf(row), pending: row.pending }));
});

/** The threads that would not resume without the gateway. */
export const gatewayBoundThreads = scan(async (sql, { tenant }: { tenant: string }) => {
  return sql.all<Pick<ThreadRecord, "id" | "prompt">>(
    `SELECT id, prompt FROM threads WHERE tenant = ? AND gateway_bound = 1 AND run IS NOT NULL
     ORDER BY updated_at DESC LIMIT 1000`,
    [tenant],
  );
});

async function removeThread(sql: Sql, { tenant, thread }: ThreadKey, tables: readonly string[]): Promise<number> {
  for (const table of tables) await sql.run(`DELETE FROM ${table} WHERE tenant = ? AND thread = ?`, [tenant, thread]);
  return sql.run("DELETE FROM threads WHERE tenant = ? AND id = ?", [tenant, thread]);
}

/** Removes all that is held for the thread. False if there was no such thread. */
export const deleteThread = write(async (sql, key: ThreadKey & { at: number }) => {
  const existed = await lockThread(sql, key);
  await deleteThreadMemories(sql, key);
  await removeThread(sql, key, [...OWNED, "ledger", "compacted"]);
  // A fork may have the thread's ledger entries in a cache, if it was in use lately.
  await sql.run(
    "UPDATE threads SET revision = revision + 1 WHERE tenant = ? AND parent IS NOT NULL AND updated_at > ?",
    [key.tenant, key.at - DAY_MS],
  );
  return existed;
});

/**
 * Removes one batch of threads that have been idle since `before`. Call it until it resolves to 0. Their ledger entries
 * and memories expire by themselves, since other threads may be using them.
 */
export const pruneThreads = write(async (sql, { before }: { before: number }) => {
  const idle = await sql.all<ThreadKey>(
    `SELECT tenant, id AS thread FROM threads WHERE updated_at < ? LIMIT ${PRUNE_BATCH}`,
    [before],
  );
  for (const key of idle) await removeThread(sql, key, OWNED);
  return idle.length;
});
