import { type MemoryScope, memoryId } from "../records/memory.ts";
import { type NewNote, type Note, noteRow } from "../records/notes.ts";
import type { ThreadKey } from "../records/threads.ts";
import { phrasesOf } from "../search/phrases.ts";
import { read, type Sql, scan, write } from "../sql.ts";
import { isNoStore } from "./memory-capture.ts";
import { inScope } from "./memory-rows.ts";
import { isOpenThread } from "./memory-threads.ts";
import { insertNote } from "./notes.ts";

/*
 * A stretch is a run of a thread's messages that one model call distils. Its row is `open` from its first lease on, and
 * then `done` or `failed` for good. A message that no such row covers is still to do.
 */

export interface Message {
  readonly id: string;
  readonly role: "user" | "assistant";
  readonly at: number;
  readonly text: string;
}

export interface StretchKey extends ThreadKey {
  /** The rows of its first and last memory. */
  readonly first: number;
  readonly last: number;
}

export interface Stretch extends StretchKey {
  readonly project: string | null;
  readonly messages: readonly Message[];
  /** How many calls it has had. */
  readonly attempts: number;
}

/** A stretch as one node holds it, with the tokens that are set aside for its call. */
export interface Lease extends StretchKey {
  readonly holder: string;
  readonly messages: number;
  readonly day: string;
  readonly tokens: number;
}

/** Of each message, this many characters are read. */
const MESSAGE_LENGTH = 3_000;
const MOST_MESSAGES = 200;

const IS_MESSAGE = "role IN ('user', 'assistant') AND relayed = 0";
const IS_UNDISTILLED = `${IS_MESSAGE} AND NOT EXISTS (
  SELECT 1 FROM stretches s WHERE s.tenant = memories.tenant AND s.thread = memories.thread AND s.state <> 'open'
    AND memories.id BETWEEN s.first_memory AND s.last_memory)`;
const HELD = "tenant = ? AND thread = ? AND first_memory = ? AND holder = ? AND state = 'open'";
const heldBy = ({ tenant, thread, first, holder }: Lease) => [tenant, thread, first, holder];

export interface Backlog {
  readonly thread: string;
  readonly project: string | null;
  readonly messages: number;
  readonly bytes: number;
}

/** The threads of a scope that have messages to distil, oldest first, so that later decisions meet the earlier ones. */
export const notesBacklog = scan((sql, scope: MemoryScope) => {
  const { condition, values } = inScope(scope);
  return sql.all<Backlog>(
    `SELECT thread, project, messages, bytes FROM (
       SELECT tenant, thread, MIN(project) AS project, COUNT(*) AS messages, MIN(at) AS at, MIN(id) AS id,
         CAST(SUM(CASE WHEN bytes < ${MESSAGE_LENGTH} THEN bytes ELSE ${MESSAGE_LENGTH} END) AS BIGINT) AS bytes
       FROM memories WHERE ${condition} AND ${IS_UNDISTILLED} GROUP BY tenant, thread
     ) AS due WHERE ${isOpenThread("due")} ORDER BY at, id`,
    values,
  );
});

/** The gateway's own threads whose last turn lies between two times, oldest first. */
export const threadsIdle = scan((sql, { since, until }: { since: number; until: number }) =>
  sql.all<ThreadKey & { project: string | null; revision: number }>(
    `SELECT tenant, id AS thread, project, revision FROM threads
     WHERE updated_at BETWEEN ? AND ? AND no_store = 0 AND id NOT LIKE '%/%' ORDER BY updated_at`,
    [since, until],
  ),
);

/** What to distil next in a thread: about `bytes` of text, and half as much after each call that failed. */
export const nextStretch = scan(async (sql, input: ThreadKey & { bytes: number }): Promise<Stretch | undefined> => {
  const { tenant, thread } = input;
  const rows = await sql.all<Omit<Message, "id"> & { id: number; project: string | null }>(
    `SELECT id, project, role, at, substr(text, 1, ${MESSAGE_LENGTH}) AS text FROM memories
     WHERE tenant = ? AND thread = ? AND ${IS_UNDISTILLED} AND ${isOpenThread("memories")}
     ORDER BY id LIMIT ${MOST_MESSAGES}`,
    [tenant, thread],
  );
  const [head] = rows;
  if (head === undefined) return undefined;
  const [same, later] = [await stretchFrom(sql, input, "=", head.id), await stretchFrom(sql, input, ">", head.id)];
  const attempts = same?.attempts ?? 0;
  let room = input.bytes / 2 ** attempts;
  const end = rows.findIndex((row) => {
    room -= Buffer.byteLength(row.text);
    // Forgetting reopens a stretch in the middle of a thread, which must end where the next begins.
    return row !== head && (room < 0 || row.project !== head.project || row.id >= (later?.first ?? Infinity));
  });
  const chosen = end === -1 ? rows : rows.slice(0, end);
  const messages = chosen.map(({ id, role, at, text }) => ({ id: memoryId(id), role, at, text }));
  return {
    tenant,
    thread,
    project: head.project,
    first: head.id,
    last: (chosen.at(-1) ?? head).id,
    messages,
    attempts,
  };
});

async function stretchFrom(sql: Sql, { tenant, thread }: ThreadKey, comparison: "=" | ">", memory: number) {
  const [row] = await sql.all<{ first: number; attempts: number }>(
    `SELECT first_memory AS first, attempts FROM stretches
     WHERE tenant = ? AND thread = ? AND first_memory ${comparison} ? ORDER BY first_memory LIMIT 1`,
    [tenant, thread, memory],
  );
  return row;
}

/** `taken`: another node has the thread, or the stretch has changed. `spent`: its tokens would pass the day's limit. */
export const leaseStretch = write(
  async (sql, lease: Lease & { attempts: number; now: number; until: number; dailyTokens: number }) => {
    const { tenant, thread, first, last, now } = lease;
    // On PostgreSQL this row's lock also makes the nodes take their leases one at a time.
    const spent = await spend(sql, lease.day, 0);
    const rivals = await sql.all(
      `SELECT 1 FROM stretches WHERE tenant = ? AND thread = ? AND CASE WHEN state = 'open'
         THEN due_at > ? OR (first_memory = ? AND attempts <> ?) ELSE first_memory <= ? AND last_memory >= ? END`,
      [tenant, thread, now, first, lease.attempts, last, first],
    );
    if (rivals.length > 0 || !(await isIntact(sql, lease))) return "taken";
    if (spent + lease.tokens > lease.dailyTokens) return "spent";
    await sql.run("DELETE FROM stretches WHERE tenant = ? AND thread = ? AND state = 'open' AND first_memory <> ?", [
      tenant,
      thread,
      first,
    ]);
    const leased = await sql.run(
      `INSERT INTO stretches (tenant, thread, first_memory, last_memory, state, attempts, holder, due_at)
       VALUES (?, ?, ?, ?, 'open', ?, ?, ?) ON CONFLICT (tenant, thread, first_memory) DO UPDATE
       SET last_memory = excluded.last_memory, attempts = excluded.attempts, holder = excluded.holder,
         due_at = excluded.due_at WHERE stretches.state = 'open'`,
      [tenant, thread, first, last, lease.attempts + 1, lease.holder, lease.until],
    );
    if (leased === 0) return "taken";
    await spend(sql, lease.day, lease.tokens);
    return "leased";
  },
);

/** Resolves to whether the lease still held. */
export const renewLease = write(
  async (sql, lease: Lease & { until: number }) =>
    (await sql.run(`UPDATE stretches SET due_at = ? WHERE ${HELD}`, [lease.until, ...heldBy(lease)])) > 0,
);

/** A note, and the ids of those that it contradicts. */
export type Observation = NewNote & { readonly replaces: readonly string[] };

export type Settlement =
  | { readonly outcome: "done"; readonly notes: readonly Observation[] }
  /** `retry` counts against the stretch. `postponed` does not, since no model answered. */
  | { readonly outcome: "failed" | "retry" | "postponed" };

/**
 * Ends a lease, and counts the tokens that were `used` in place of those set aside. Resolves to false, and stores no
 * note, if the lease has passed to another node or a message has been forgotten meanwhile.
 */
export const settleStretch = write(async (sql, input: Settlement & { lease: Lease; used: number }) => {
  const { lease } = input;
  await spend(sql, lease.day, input.used - lease.tokens);
  const outcome = (await isIntact(sql, lease)) ? input.outcome : "postponed";
  const held = await sql.run(
    `UPDATE stretches SET state = ?, attempts = attempts - ?, holder = NULL, due_at = 0 WHERE ${HELD}`,
    [outcome === "done" || outcome === "failed" ? outcome : "open", outcome === "postponed" ? 1 : 0, ...heldBy(lease)],
  );
  if (held === 0 || outcome !== input.outcome) return false;
  for (const observation of input.outcome === "done" ? input.notes : []) {
    const note = await insertNote(sql, lease.tenant, observation, lease.first);
    for (const id of observation.replaces) await supersede(sql, lease.tenant, note, id);
  }
  return true;
});

/** Of two notes that contradict each other, the one that was said later holds, whichever was distilled first. */
async function supersede(sql: Sql, tenant: string, note: Note, otherId: string): Promise<void> {
  const [other] = await sql.all<{ id: number; at: number }>(
    "SELECT id, at FROM notes WHERE tenant = ? AND id = ? AND kind = 'distilled'",
    [tenant, noteRow(otherId) ?? 0],
  );
  if (other === undefined) return;
  const own = noteRow(note.id) ?? 0;
  await sql.run(
    "UPDATE notes SET superseded_by = ? WHERE id = ?",
    other.at <= note.at ? [own, other.id] : [other.id, own],
  );
}

async function isIntact(sql: Sql, lease: Lease): Promise<boolean> {
  const [row] = await sql.all<{ messages: number }>(
    `SELECT COUNT(*) AS messages FROM memories WHERE tenant = ? AND thread = ? AND id BETWEEN ? AND ? AND ${IS_MESSAGE}`,
    [lease.tenant, lease.thread, lease.first, lease.last],
  );
  return row?.messages === lease.messages && !(await isNoStore(sql, lease));
}

/** Resolves to the day's tokens, these included. */
async function spend(sql: Sql, day: string, tokens: number): Promise<number> {
  const [row] = await sql.all<{ tokens: number }>(
    `INSERT INTO note_spend (day, tokens) VALUES (?, ?)
     ON CONFLICT (day) DO UPDATE SET tokens = note_spend.tokens + excluded.tokens RETURNING tokens`,
    [day, tokens],
  );
  return row?.tokens ?? 0;
}

export const noteTokensOn = read(async (sql, day: string) => {
  const [row] = await sql.all<{ tokens: number }>("SELECT tokens FROM note_spend WHERE day = ?", [day]);
  return row?.tokens ?? 0;
});

/** Puts the stretches that were given up back among those to do, and resolves to their number. */
export const reopenFailedStretches = write((sql, scope: MemoryScope) => {
  const { condition, values } = inScope(scope);
  return sql.run(
    `DELETE FROM stretches WHERE tenant = ? AND state = 'failed'
       AND thread IN (SELECT thread FROM memories WHERE ${condition})`,
    [scope.tenant, ...values],
  );
});

const RESULTS_A_PAGE = 500;

/** Which of these phrases stand in a tool's result of the thread, up to the stretch's end. */
export const phrasesFromTools = scan(async (sql, input: StretchKey & { phrases: readonly string[] }) => {
  const wanted = new Set(input.phrases);
  const found = new Set<string>();
  for (let after = 0; wanted.size > 0; ) {
    const rows = await sql.all<{ position: number; text: string }>(
      `SELECT position, text FROM memories WHERE tenant = ? AND thread = ? AND position > ? AND id <= ?
         AND (role = 'tool_result' OR relayed = 1) ORDER BY position LIMIT ${RESULTS_A_PAGE}`,
      [input.tenant, input.thread, after, input.last],
    );
    for (const { text } of rows) for (const phrase of phrasesOf(text)) if (wanted.delete(phrase)) found.add(phrase);
    if (rows.length < RESULTS_A_PAGE) break;
    after = rows.at(-1)?.position ?? after;
  }
  return [...found];
});
