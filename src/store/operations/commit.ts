import type { NewLesson } from "../records/lessons.ts";
import type { NewMemory } from "../records/memory.ts";
import type { Proposal } from "../records/notes.ts";
import type { LedgerRow, Move, SpliceRow, ThreadKey, WithheldRow } from "../records/threads.ts";
import { type Sql, write } from "../sql.ts";
import { holdsInbox } from "./inbox.ts";
import { insertLessons } from "./lessons.ts";
import { list } from "./lists.ts";
import { type Capture, insertMemories, isNoStore } from "./memory-capture.ts";
import { cutForgottenMemories } from "./memory-forget.ts";
import { isIndexedLater } from "./memory-terms.ts";
import { insertMove } from "./moves.ts";
import { insertProposals } from "./notes.ts";

/** Splices are ordered by the revision that added them, and then by their order in its commit. */
export const POSITIONS_PER_REVISION = 1_000;

export interface NewSplice extends SpliceRow {
  /** The inbox entry that it adopts. */
  readonly entry?: string;
  /** Set if it may adopt the entry only while this request holds the inbox. */
  readonly holder?: string;
  /** The memories that it shows. */
  readonly memoryIds?: readonly string[];
  /** The notes that its tool calls asked for. */
  readonly proposals?: readonly Proposal[];
}

/** All that a turn has changed since its last commit. */
export interface Changes {
  entries: LedgerRow[];
  /** Keys in use whose expiry is due to be put off. */
  used: string[];
  withheld: WithheldRow[];
  splices: NewSplice[];
  /** Splices that this request has built on. */
  confirmed: string[];
  /** Splices of an earlier reply whose place this one has taken. */
  superseded: string[];
  memories: NewMemory[];
  compacted: { key: string; earlier: string | null; transcript: string }[];
  lessons?: NewLesson[];
  answeredBy?: { target: string; affinity: Readonly<Record<string, string>>; move?: Move };
  /** Set when the client is given something that only the gateway can turn back into a provider's state. */
  gatewayBound?: boolean;
  /** The run that ends with this commit. */
  endsRun?: string;
}

export type Commit = ThreadKey & { readonly epoch: string; readonly at: number; readonly changes: Changes };

export type CommitResult =
  | { readonly outcome: "committed"; readonly revision: number }
  /** `conflict`: an inbox entry was cancelled meanwhile, or has gone to another request. Nothing was written. */
  | { readonly outcome: "conflict" | "deleted" };

export const commitTurn = write(async (sql, commit: Commit): Promise<CommitResult> => {
  const { tenant, thread, at, changes } = commit;
  const { answeredBy } = changes;
  if (answeredBy?.move) await insertMove(sql, commit, answeredBy.move);
  const [row] = await sql.all<{ revision: number; project: string | null; no_store: number }>(
    `UPDATE threads SET revision = revision + 1, updated_at = ?, target = COALESCE(?, target),
       affinity = COALESCE(?, affinity), gateway_bound = gateway_bound | ?,
       running = CASE WHEN run = ? THEN 0 ELSE running END${answeredBy ? ", waiting = NULL" : ""}
     WHERE tenant = ? AND id = ? AND epoch = ? RETURNING revision, project, no_store`,
    [
      ...[at, answeredBy?.target ?? null, answeredBy ? JSON.stringify(answeredBy.affinity) : null],
      ...[changes.gatewayBound ? 1 : 0, changes.endsRun ?? null, tenant, thread, commit.epoch],
    ],
  );
  if (row === undefined) return { outcome: "deleted" };
  for (const splice of changes.splices) if (!(await mayAdopt(sql, commit, splice))) return { outcome: "conflict" };

  for (const id of changes.superseded) {
    await sql.run("DELETE FROM splices WHERE tenant = ? AND thread = ? AND id = ?", [tenant, thread, id]);
    await sql.run("DELETE FROM splice_memories WHERE tenant = ? AND thread = ? AND splice = ?", [tenant, thread, id]);
  }
  for (const [index, splice] of changes.splices.entries()) {
    await insertSplice(sql, commit, splice, row.revision * POSITIONS_PER_REVISION + index);
    if (splice.entry !== undefined) await writeReceipt(sql, commit, splice.entry, splice.id);
  }
  await cutForgottenMemories(sql, { tenant, ids: changes.splices.flatMap((splice) => splice.memoryIds ?? []) });
  if (changes.confirmed.length > 0) {
    await sql.run(`UPDATE splices SET state = 'confirmed' WHERE tenant = ? AND thread = ? AND id IN ${list(sql)}`, [
      tenant,
      thread,
      JSON.stringify(changes.confirmed),
    ]);
  }
  await writeLedger(sql, commit, at, changes);
  if (changes.lessons !== undefined) await insertLessons(sql, tenant, at, changes.lessons);
  if (row.no_store === 0) await keepContent(sql, { tenant, thread, at, project: row.project }, changes);
  const proposals = changes.splices.flatMap((splice) => splice.proposals ?? []);
  await insertProposals(sql, { tenant, thread, at, project: row.project }, proposals);
  return { outcome: "committed", revision: row.revision };
});

/** A twin request may have adopted the entry already, which is no conflict if it chose the same place. */
async function mayAdopt(sql: Sql, { tenant, thread }: ThreadKey, splice: NewSplice): Promise<boolean> {
  if (splice.entry === undefined) return true;
  if (splice.holder !== undefined && !(await holdsInbox(sql, { tenant, thread }, splice.holder))) return false;
  const rows = await sql.all(
    "SELECT 1 FROM inbox WHERE tenant = ? AND thread = ? AND id = ? AND (state = 'pending' OR splice = ?)",
    [tenant, thread, splice.entry, splice.id],
  );
  return rows.length > 0;
}

export async function insertSplice(sql: Sql, { tenant, thread }: ThreadKey, splice: NewSplice, position: number) {
  await sql.run(
    `INSERT INTO splices (tenant, thread, id, position, kind, state, origin, items)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
    [tenant, thread, splice.id, position, splice.kind, splice.state, splice.origin, splice.items],
  );
  for (const memory of new Set(splice.memoryIds)) {
    await sql.run(
      "INSERT INTO splice_memories (tenant, thread, splice, memory) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
      [tenant, thread, splice.id, memory],
    );
  }
}

async function writeReceipt(sql: Sql, { tenant, thread, at }: Commit, entry: string, splice: string): Promise<void> {
  await sql.run(
    `UPDATE inbox SET state = 'adopted', splice = ?, settled_at = ?
     WHERE tenant = ? AND thread = ? AND id = ? AND state = 'pending'`,
    [splice, at, tenant, thread, entry],
  );
}

export async function writeLedger(
  sql: Sql,
  { tenant, thread }: ThreadKey,
  at: number,
  changes: Pick<Changes, "entries" | "used" | "withheld">,
): Promise<void> {
  for (const { key, issuer, state } of changes.entries) {
    await sql.run(
      `INSERT INTO ledger (tenant, key, thread, issuer, used_at, state) VALUES (?, ?, ?, ?, ?, ?)
       ON CONFLICT (tenant, key, thread)
       DO UPDATE SET issuer = excluded.issuer, used_at = excluded.used_at, state = excluded.state`,
      [tenant, key, thread, issuer, at, state],
    );
  }
  if (changes.used.length > 0) {
    const keys = JSON.stringify(changes.used);
    await sql.run(`UPDATE ledger SET used_at = ? WHERE tenant = ? AND key IN ${list(sql)}`, [at, tenant, keys]);
  }
  for (const { scope, key, reason } of changes.withheld) {
    await sql.run(
      "INSERT INTO withheld (tenant, thread, scope, key, reason) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
      [tenant, thread, scope, key, reason],
    );
  }
}

export async function keepContent(
  sql: Sql,
  { tenant, thread, at, project }: Omit<Capture, "memories">,
  changes: Pick<Changes, "memories" | "compacted">,
): Promise<void> {
  const indexLater = isIndexedLater(changes.memories);
  await insertMemories(sql, { tenant, project, thread, at, memories: changes.memories, indexLater });
  if (changes.compacted.length === 0 || (await isNoStore(sql, { tenant, thread }))) return;
  for (const { key, earlier, transcript } of changes.compacted) {
    await sql.run(
      `INSERT INTO compacted (tenant, key, thread, earlier, created_at, transcript)
       VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
      [tenant, key, thread, earlier, at, JSON.stringify(transcript)],
    );
  }
}

export const markSplicesDelivered = write(
  async (sql, { tenant, thread, ids }: ThreadKey & { ids: readonly string[] }) => {
    await sql.run("UPDATE threads SET revision = revision + 1 WHERE tenant = ? AND id = ?", [tenant, thread]);
    await sql.run(
      `UPDATE splices SET state = 'delivered' WHERE tenant = ? AND thread = ? AND state = 'committed' AND id IN ${list(sql)}`,
      [tenant, thread, JSON.stringify(ids)],
    );
  },
);
