import type { ThreadKey } from "../records/threads.ts";
import { type Sql, write } from "../sql.ts";
import { list } from "./lists.ts";
import { type Known, snapshotOf } from "./threads.ts";

type Takeover = ThreadKey & Required<Known> & { readonly holder: string; readonly undelivered: readonly string[] };

/**
 * Makes a request the holder of the pending entries, so that no earlier one, which its client may have given up on, can
 * adopt them in a follow-up. It does so only if the thread is as the request knows it, and either way gives the thread as
 * it then stands. If this were lost, so would the request be.
 */
export const takeInbox = { ...write(take), mayDeferFlush: () => true };

async function take(sql: Sql, input: Takeover) {
  const { tenant, thread, holder, known } = input;
  const changed = await sql.run(
    "UPDATE threads SET revision = revision + 1 WHERE tenant = ? AND id = ? AND epoch = ? AND revision = ?",
    [tenant, thread, known.epoch, known.revision],
  );
  if (changed === 0) return { taken: false, snapshot: await snapshotOf(sql, input) };
  const withdraws = input.undelivered.length > 0;
  if (withdraws) await withdraw(sql, input);
  await sql.run("UPDATE inbox SET holder = ? WHERE tenant = ? AND thread = ? AND state = 'pending'", [
    holder,
    tenant,
    thread,
  ]);
  const stillKnown = withdraws ? undefined : { ...known, revision: known.revision + 1 };
  return { taken: true, snapshot: await snapshotOf(sql, { tenant, thread, known: stillKnown }) };
}

/** Splices whose reply never reached the client go, and the entries that they adopted are pending again. */
async function withdraw(sql: Sql, { tenant, thread, undelivered }: Takeover): Promise<void> {
  const withdrawn = await sql.all<{ id: string }>(
    `DELETE FROM splices WHERE tenant = ? AND thread = ? AND state <> 'confirmed' AND id IN ${list(sql)} RETURNING id`,
    [tenant, thread, JSON.stringify(undelivered)],
  );
  const where = `WHERE tenant = ? AND thread = ? AND splice IN ${list(sql)}`;
  const values = [tenant, thread, JSON.stringify(withdrawn.map(({ id }) => id))];
  await sql.run(`DELETE FROM splice_memories ${where}`, values);
  await sql.run(`UPDATE inbox SET state = 'pending', splice = NULL, settled_at = NULL ${where}`, values);
}
