import type { ThreadArchive } from "../records/archive.ts";
import type { NewMemory } from "../records/memory.ts";
import type { LedgerRow, SpliceRow, ThreadKey, WithheldRow } from "../records/threads.ts";
import { type Sql, write } from "../sql.ts";
import { insertSplice, keepContent, POSITIONS_PER_REVISION, writeLedger } from "./commit.ts";
import { lockThread, selectEntries } from "./inbox.ts";
import { selectThread } from "./threads.ts";

/** A write, although it changes nothing: the thread's lock keeps each receipt together with its splice. */
export const exportThread = write(async (sql, key: ThreadKey): Promise<ThreadArchive | undefined> => {
  const record = (await lockThread(sql, key)) ? await selectThread(sql, key) : undefined;
  if (record === undefined) return undefined;
  const rows = <Row>(columns: string, table: string, order: string) =>
    sql.all<Row>(`SELECT ${columns} FROM ${table} WHERE tenant = ? AND thread = ? ORDER BY ${order}`, [
      key.tenant,
      key.thread,
    ]);

  const { tenant, epoch, revision, running, affinity, keyId, waiting, pin, ...thread } = record;
  const receipts = await rows<{ digest: string; splice: string | null }>("digest, splice", "inbox", "position");
  const shown = await rows<{ splice: string; memory: string }>("splice, memory", "splice_memories", "memory");
  const splices = await rows<SpliceRow>("id, kind, state, origin, items", "splices", "position");
  const memories = await rows<Omit<NewMemory, "relayed"> & { relayed: number }>(
    "role, relayed, text, at",
    "memories",
    "position",
  );
  const compacted = await rows<ThreadArchive["compacted"][number]>(
    "key, earlier, transcript",
    "compacted",
    "created_at",
  );
  return {
    thread,
    inbox: (await selectEntries(sql, key)).map((entry, at) => ({
      ...entry,
      digest: "",
      splice: null,
      ...receipts[at],
    })),
    splice: splices.map((row) => ({
      ...row,
      memoryIds: shown.flatMap(({ splice, memory }) => (splice === row.id ? memory : [])),
    })),
    ledger: await rows<LedgerRow>("key, issuer, state", "ledger", "key"),
    withheld: await rows<WithheldRow>("scope, key, reason", "withheld", "scope, key"),
    compacted: compacted.map((row) => ({ ...row, transcript: JSON.parse(row.transcript) })),
    memory: memories.map(({ relayed, ...memory }) => (relayed ? { ...memory, relayed: true } : memory)),
  };
});

interface Import {
  readonly tenant: string;
  readonly archives: readonly ThreadArchive[];
  readonly epoch: string;
  readonly at: number;
}

/** One transaction. It adds what the store lacks and replaces nothing, but a receipt wins over a pending entry. */
export const importThreads = write(async (sql, { tenant, archives, epoch, at }: Import) => {
  for (const [place, archive] of archives.entries()) {
    const { id: thread, project } = archive.thread;
    const key = { tenant, thread };
    // Usage tells threads apart by their epochs.
    const revision = await enterArchived(sql, tenant, archive, `${epoch}${place}`, at);
    const held = await sql.all<{ key: string }>("SELECT key FROM ledger WHERE tenant = ? AND thread = ?", [
      tenant,
      thread,
    ]);
    const known = new Set(held.map((row) => row.key));
    const entries = archive.ledger.filter((row) => !known.has(row.key));
    const settled = await mergeInbox(sql, key, archive);
    const splices = archive.splice.filter((splice) => !settled.has(splice.id));
    for (const [index, splice] of splices.entries())
      await insertSplice(sql, key, splice, (revision - splices.length + index) * POSITIONS_PER_REVISION);
    await writeLedger(sql, key, at, { entries, used: [], withheld: archive.withheld });
    // Deleting a thread bars its text from memory. To import it is to ask for it back.
    await sql.run("DELETE FROM memory_tombstones WHERE tenant = ? AND thread = ?", [tenant, thread]);
    await keepContent(sql, { ...key, project, at }, { memories: archive.memory, compacted: archive.compacted });
  }
});

/** Resolves to the thread's revision, which has risen far enough to give each splice a position. */
async function enterArchived(
  sql: Sql,
  tenant: string,
  { thread, splice, ledger }: ThreadArchive,
  epoch: string,
  at: number,
) {
  const { id, parent, protocol, project, directory, prompt, runId, target, createdAt } = thread;
  const flags = [thread.recall, thread.noStore, ledger.some((row) => row.state !== null)].map(Number);
  const [row] = await sql.all<{ revision: number }>(
    `INSERT INTO threads (tenant, id, epoch, revision, parent, protocol, project, directory, prompt, run, target,
       tools, recall, no_store, gateway_bound, created_at, updated_at)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
     ON CONFLICT (tenant, id) DO UPDATE SET revision = threads.revision + excluded.revision RETURNING revision`,
    [
      tenant,
      id,
      epoch,
      splice.length + 1,
      parent,
      protocol,
      project,
      directory,
      prompt,
      runId,
      target,
      thread.tools ?? null,
      ...flags,
      createdAt,
      at,
    ],
  );
  return row?.revision ?? 0;
}

/** Resolves to the archive's splices for entries that the store has settled already, perhaps at another place. */
async function mergeInbox(sql: Sql, { tenant, thread }: ThreadKey, { inbox }: ThreadArchive) {
  const settled = new Set<string>();
  for (const { id, delivery, runId, state, splice, createdAt, settledAt, digest, text } of inbox) {
    const [row] = await sql.all<{ splice: string | null }>(
      `INSERT INTO inbox (tenant, thread, id, position, delivery, run, state, splice, created_at, settled_at, digest, text)
       VALUES (?, ?, ?, (SELECT COUNT(*) FROM inbox WHERE tenant = ? AND thread = ?), ?, ?, ?, ?, ?, ?, ?, ?)
       ON CONFLICT (tenant, thread, id) DO UPDATE SET state = excluded.state, splice = excluded.splice, settled_at = excluded.settled_at
         WHERE inbox.state = 'pending' AND inbox.digest = excluded.digest
       RETURNING splice`,
      [
        tenant,
        thread,
        id,
        tenant,
        thread,
        delivery,
        runId,
        state,
        splice,
        createdAt,
        settledAt,
        digest,
        JSON.stringify(text),
      ],
    );
    if (row === undefined && splice !== null) settled.add(splice);
  }
  return settled;
}
