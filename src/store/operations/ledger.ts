import type { FoundLedgerRow, ThreadKey } from "../records/threads.ts";
import { read, write } from "../sql.ts";
import { listTable } from "./lists.ts";

const PRUNE_BATCH = 2_000;
const TRANSCRIPT_BATCH = 20;
const MAX_COMPACTIONS = 8;

/** For each key, the thread's own row, else another thread's: a fork holds values that were issued to its parent. */
export const lookUpLedger = read(async (sql, { tenant, thread, keys }: ThreadKey & { keys: readonly string[] }) => {
  const rows = "FROM ledger AS other WHERE other.tenant = found.tenant AND other.key = wanted.value";
  const owner = "FROM ledger WHERE tenant = ? AND key = wanted.value";
  // The first condition only saves time: it settles an unknown key with one probe.
  return sql.all<FoundLedgerRow>(
    `SELECT found.key, found.issuer, found.state, found.used_at AS "usedAt",
       CASE WHEN found.thread = ? OR NOT EXISTS (SELECT 1 ${rows} AND other.thread > found.thread)
         THEN found.thread END AS thread
     FROM ${listTable(sql, "wanted")} CROSS JOIN ledger AS found
     WHERE EXISTS (SELECT 1 ${owner}) AND found.tenant = ? AND found.key = wanted.value
       AND found.thread = COALESCE((SELECT thread ${owner} AND thread = ?), (SELECT MIN(thread) ${owner}))`,
    [thread, JSON.stringify(keys), tenant, tenant, tenant, thread, tenant],
  );
});

/** What a compaction blob stands for, oldest part first. */
export const readCompacted = read(async (sql, { tenant, thread, key }: ThreadKey & { key: string }) => {
  const parts: string[] = [];
  for (let next: string | null = key; next !== null && parts.length < MAX_COMPACTIONS; ) {
    const rows: { thread: string; earlier: string | null; transcript: string }[] = await sql.all(
      "SELECT thread, earlier, transcript FROM compacted WHERE tenant = ? AND key = ? ORDER BY thread = ? DESC LIMIT 2",
      [tenant, next, thread],
    );
    const [row] = rows;
    if (row === undefined || (row.thread !== thread && rows.length > 1)) break;
    parts.unshift(JSON.parse(row.transcript));
    next = row.earlier;
  }
  return parts;
});

/** Removes one batch of entries that were last used before `before`. Call it until it resolves to 0. */
export const pruneLedger = write(async (sql, { before }: { before: number }) => {
  const entries = await sql.run(
    `DELETE FROM ledger WHERE (tenant, key, thread) IN
       (SELECT tenant, key, thread FROM ledger WHERE used_at < ? LIMIT ${PRUNE_BATCH})`,
    [before],
  );
  const transcripts = await sql.run(
    `DELETE FROM compacted WHERE (tenant, key, thread) IN
       (SELECT tenant, key, thread FROM compacted WHERE created_at < ? LIMIT ${TRANSCRIPT_BATCH})`,
    [before],
  );
  return entries + transcripts;
});
