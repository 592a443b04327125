import type { Move, MoveRecord, Pin, ThreadKey, Wait } from "../records/threads.ts";
import { read, type Sql, write } from "../sql.ts";

export const MOVE_COLUMNS = `thread, at, from_target AS "from", to_target AS "to", reason`;
const MOST_LISTED = 100;

/** It must come before the thread's target is changed: of two requests that made the same move, one is recorded. */
export async function insertMove(sql: Sql, key: ThreadKey & { epoch: string; at: number }, { from, to, reason }: Move) {
  await sql.run(
    `INSERT INTO moves (tenant, thread, revision, at, from_target, to_target, reason, launch)
     SELECT tenant, id, revision, ?, ?, ?, ?, launch FROM threads
     WHERE tenant = ? AND id = ? AND epoch = ? AND COALESCE(target, '') <> ? ON CONFLICT DO NOTHING`,
    [key.at, from, to, reason, key.tenant, key.thread, key.epoch, to],
  );
}

/** The latest ones, oldest first. */
export const listMoves = read(async (sql, { tenant, thread }: ThreadKey) => {
  const moves = await sql.all<MoveRecord>(
    `SELECT ${MOVE_COLUMNS} FROM moves WHERE tenant = ? AND thread = ? ORDER BY revision DESC LIMIT ${MOST_LISTED}`,
    [tenant, thread],
  );
  return moves.reverse();
});

/** The moves of a thread and of its sub-agents that no call has taken before, oldest first. */
export const takeUntoldMoves = write(async (sql, { tenant, thread }: ThreadKey) => {
  // A sub-agent's id is its parent's, a slash and more. "0" is the character after the slash.
  const inByteOrder = sql.dialect === "postgres" ? 'thread COLLATE "C"' : "thread";
  const moves = await sql.all<MoveRecord>(
    `UPDATE moves SET told = 1
     WHERE tenant = ? AND told = 0 AND (thread = ? OR (${inByteOrder} > ? AND ${inByteOrder} < ?))
     RETURNING ${MOVE_COLUMNS}`,
    [tenant, thread, `${thread}/`, `${thread}0`],
  );
  return moves.sort((a, b) => a.at - b.at);
});

export const pinThread = write(async (sql, { tenant, thread, pin }: ThreadKey & { pin: Pin | null }) => {
  const values = [pin && JSON.stringify(pin), tenant, thread];
  await sql.run("UPDATE threads SET pin = ? WHERE tenant = ? AND id = ?", values);
});

/** The next answer ends the wait, and so does the end of the run. */
export const startWaiting = write(async (sql, input: ThreadKey & { epoch: string; at: number; wait: Wait }) => {
  const { tenant, thread, epoch, at, wait } = input;
  const values = [JSON.stringify(wait), at, tenant, thread, epoch];
  await sql.run("UPDATE threads SET waiting = ?, updated_at = ? WHERE tenant = ? AND id = ? AND epoch = ?", values);
});
