import { hash } from "node:crypto";
import type { InboxEntry, ThreadKey } from "../records/threads.ts";
import { read, type Sql, write } from "../sql.ts";

export const MAX_PENDING_ENTRIES = 100;
const MAX_ENTRIES = 10_000;

export type Admission =
  | { readonly outcome: "admitted" | "repeated"; readonly entry: InboxEntry }
  | { readonly outcome: "unknown_thread" | "conflict" | "full" };

export type NewInboxEntry = Pick<InboxEntry, "id" | "text" | "delivery" | "runId" | "createdAt">;

/** Stands for an entry's text where the text itself may have been redacted, as in an export. */
export const textDigest = (text: string): string => hash("sha256", JSON.stringify(text), "base64url");

export async function selectEntries(sql: Sql, { tenant, thread }: ThreadKey, condition = "", values: string[] = []) {
  const rows = await sql.all<InboxEntry>(
    `SELECT id, text, delivery, run AS "runId", state, created_at AS "createdAt", settled_at AS "settledAt"
     FROM inbox WHERE tenant = ? AND thread = ? ${condition} ORDER BY position`,
    [tenant, thread, ...values],
  );
  return rows.map((row): InboxEntry => ({ ...row, text: JSON.parse(row.text) }));
}

export const selectPending = (sql: Sql, key: ThreadKey) => selectEntries(sql, key, "AND state = 'pending'");

/** Those that a follow-up of this request may adopt: none, once a later request has taken the inbox. */
export const pendingEntries = read(async (sql, input: ThreadKey & { holder: string }) => {
  const pending = await selectPending(sql, input);
  return pending.length > 0 && (await holdsInbox(sql, input, input.holder)) ? pending : [];
});

export async function holdsInbox(sql: Sql, { tenant, thread }: ThreadKey, holder: string): Promise<boolean> {
  const others = await sql.all(
    "SELECT 1 FROM inbox WHERE tenant = ? AND thread = ? AND state = 'pending' AND holder <> ? LIMIT 1",
    [tenant, thread, holder],
  );
  return others.length === 0;
}

export const listEntries = read((sql, key: ThreadKey) => selectEntries(sql, key));

/** Takes the thread's row lock, which orders everything that happens to one thread. False if there is no such thread. */
export async function lockThread(sql: Sql, { tenant, thread }: ThreadKey): Promise<boolean> {
  return (await sql.run("UPDATE threads SET revision = revision WHERE tenant = ? AND id = ?", [tenant, thread])) > 0;
}

/** A repeat is a write too: its answer then waits for the commit that makes the first entry durable. */
export const admitEntry = write(async (sql, input: ThreadKey & { entry: NewInboxEntry }): Promise<Admission> => {
  const { tenant, thread, entry } = input;
  if (!(await lockThread(sql, input))) return { outcome: "unknown_thread" };
  const digest = textDigest(entry.text);
  const [first] = await selectEntries(sql, input, "AND id = ? AND digest = ?", [entry.id, digest]);
  if (first !== undefined) return { outcome: "repeated", entry: first };
  if ((await selectEntries(sql, input, "AND id = ?", [entry.id])).length > 0) return { outcome: "conflict" };

  const [{ total, pending } = { total: 0, pending: 0 }] = await sql.all<{ total: number; pending: number }>(
    `SELECT COUNT(*) AS total, COUNT(CASE WHEN state = 'pending' THEN 1 END) AS pending
     FROM inbox WHERE tenant = ? AND thread = ?`,
    [tenant, thread],
  );
  if (pending >= MAX_PENDING_ENTRIES || total >= MAX_ENTRIES) return { outcome: "full" };
  await sql.run(
    `INSERT INTO inbox (tenant, thread, id, position, delivery, run, state, created_at, digest, text)
     VALUES (?, ?, ?, ?, ?, ?, 'pending', ?, ?, ?)`,
    [tenant, thread, entry.id, total, entry.delivery, entry.runId, entry.createdAt, digest, JSON.stringify(entry.text)],
  );
  return { outcome: "admitted", entry: { ...entry, state: "pending", settledAt: null } };
});

/** Resolves to the entry as it now stands: one that was already adopted stays so. */
export const cancelEntry = write(async (sql, input: ThreadKey & { id: string; at: number }) => {
  await lockThread(sql, input);
  await sql.run(
    `UPDATE inbox SET state = 'cancelled', settled_at = ?
     WHERE tenant = ? AND thread = ? AND id = ? AND state = 'pending'`,
    [input.at, input.tenant, input.thread, input.id],
  );
  return (await selectEntries(sql, input, "AND id = ?", [input.id])).at(0);
});
