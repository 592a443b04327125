import type { ThreadKey } from "../records/threads.ts";
import { type Sql, write } from "../sql.ts";
import { lockThread } from "./inbox.ts";
import { list } from "./lists.ts";
import { type Known, snapshotOf } from "./threads.ts";

type Takeover = ThreadKey & Known & { readonly holder: string; readonly undelivered: readonly string[] };

/**
 * Makes a request the holder of the pending entries, and resolves to the thread as it then stands. An earlier request,
 * which its client may have given up on, has either adopted an entry by now, and the snapshot shows it, or never will in
 * a follow-up. If this were lost, so would the request be.
 */
export const takeInbox = { ...write(take), mayDeferFlush: () => true };

async function take(sql: Sql, input: Takeover) {
  const { tenant, thread, holder } = input;
  await lockThread(sql, input);
  if (input.undelivered.length > 0) await withdraw(sql, input);
  await sql.run("UPDATE inbox SET holder = ? WHERE tenant = ? AND thread = ? AND state = 'pending'", [
    holder,
    tenant,
    thread,
  ]);
  return snapshotOf(sql, input);
}

/** Splices whose reply never reached the client go, and the entries that they adopted are pending again. */
async function withdraw(sql: Sql, { tenant, thread, undelivered }: Takeover): Promise<void> {
  await sql.run("UPDATE threads SET revision = revision + 1 WHERE tenant = ? AND id = ?", [tenant, thread]);
  const withdrawn = await sql.all<{ id: string }>(
    `DELETE FROM splices WHERE tenant = ? AND thread = ? AND state <> 'confirmed' AND id IN ${list(sql)} RETURNING id`,
    [tenant, thread, JSON.stringify(undelivered)],
  );
  const where = `WHERE tenant = ? AND thread = ? AND splice IN ${list(sql)}`;
  const values = [tenant, thread, JSON.stringify(withdrawn.map(({ id }) => id))];
  await sql.run(`DELETE FROM splice_memories ${where}`, values);
  await sql.run(`UPDATE inbox SET state = 'pending', splice = NULL, settled_at = NULL ${where}`, values);
}
