import type { ThreadKey } from "../records/threads.ts";
import { read, type Sql, scan, write } from "../sql.ts";
import { lockThread } from "./inbox.ts";
import { list } from "./lists.ts";
import { selectThread } from "./threads.ts";

const PRUNE_BATCH = 100;

interface ResponseKey {
  readonly tenant: string;
  readonly id: string;
}

/** Responses created before `since` have expired. */
type Unexpired = { readonly since: number };

interface ResponseRow extends ThreadKey, ResponseKey {
  readonly history: string | null;
}

export interface NewResponse extends ResponseRow {
  readonly epoch: string;
  readonly at: number;
  readonly body: string;
  readonly output: readonly { readonly id: string | null; readonly item: string }[];
  /** The input that follows the segment `parent`, as a JSON array. */
  readonly segment: { readonly parent: string | null; readonly items: string } | undefined;
}

/** Those of the keys that end a stored segment. */
export const knownSegments = read(async (sql, { tenant, thread, keys }: ThreadKey & { keys: readonly string[] }) => {
  const rows = await sql.all<{ key: string }>(
    `SELECT key FROM response_segments WHERE tenant = ? AND thread = ? AND key IN ${list(sql)}`,
    [tenant, thread, JSON.stringify(keys)],
  );
  return rows.map(({ key }) => key);
});

/** `stale` if the segment that it builds on has gone meanwhile. Nothing is kept for a thread that has been deleted. */
export const saveResponse = write(async (sql, response: NewResponse): Promise<"done" | "stale"> => {
  const { tenant, thread, id, history, segment } = response;
  await lockThread(sql, response);
  if ((await selectThread(sql, response))?.epoch !== response.epoch) return "done";
  // Two turns that ran at once may have been given the same id.
  const replaced = await selectResponse(sql, { tenant, id, since: 0 });
  const base = segment === undefined ? history : segment.parent;
  if (base !== null && (await parentOf(sql, response, base)) === undefined) return "stale";
  if (replaced !== undefined) await removeRows(sql, replaced);
  if (segment !== undefined) {
    await sql.run(
      "INSERT INTO response_segments (tenant, thread, key, parent, items) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
      [tenant, thread, history, segment.parent, segment.items],
    );
  }
  await sql.run("INSERT INTO responses (tenant, id, thread, history, created_at, body) VALUES (?, ?, ?, ?, ?, ?)", [
    ...[tenant, id, thread, history, response.at, response.body],
  ]);
  for (const [position, output] of response.output.entries()) {
    await sql.run(
      "INSERT INTO response_items (tenant, response, position, thread, id, item) VALUES (?, ?, ?, ?, ?, ?)",
      [...[tenant, id, position, thread, output.id, output.item]],
    );
  }
  if (replaced !== undefined) await releaseSegments(sql, replaced);
  return "done";
});

export const getResponse = read(async (sql, key: ResponseKey & Unexpired) => {
  // Read first, so that a deletion between the two reads shows as no response rather than as an empty one.
  const output = await selectOutput(sql, key);
  const response = await selectResponse(sql, key);
  return response && { body: response.body, output };
});

/** All that a request which continues the response stands on: its input, as JSON arrays in order, and its output. */
export const readResponseHistory = scan(async (sql, key: ResponseKey & Unexpired) => {
  const output = await selectOutput(sql, key);
  const response = await selectResponse(sql, key);
  if (response === undefined) return undefined;
  const { tenant, thread, history } = response;
  const segments = await sql.all<{ parent: string | null; items: string }>(
    `WITH RECURSIVE chain (parent, items, depth) AS (
       SELECT parent, items, 0 FROM response_segments WHERE tenant = ? AND thread = ? AND key = ?
       UNION ALL
       SELECT earlier.parent, earlier.items, depth + 1 FROM chain JOIN response_segments AS earlier
         ON earlier.tenant = ? AND earlier.thread = ? AND earlier.key = chain.parent
     ) SELECT parent, items FROM chain ORDER BY depth DESC`,
    [tenant, thread, history, tenant, thread],
  );
  if (history !== null && segments[0]?.parent !== null) return undefined;
  return { thread, input: segments.map(({ items }) => items), output };
});

export const readResponseItems = scan(
  (sql, { tenant, ids, since }: Unexpired & { tenant: string; ids: readonly string[] }) =>
    sql.all<{ id: string; thread: string; item: string }>(
      `SELECT items.id, items.thread, items.item FROM response_items AS items
       JOIN responses ON responses.tenant = items.tenant AND responses.id = items.response
       WHERE items.tenant = ? AND items.id IN ${list(sql)} AND responses.created_at >= ? ORDER BY responses.created_at`,
      [tenant, JSON.stringify(ids), since],
    ),
);

/** False if there was no such response. Responses that continued it keep their history. */
export const deleteResponse = write(async (sql, key: ResponseKey & Unexpired) => {
  const response = await selectResponse(sql, key);
  if (response !== undefined) await removeResponse(sql, response);
  return response !== undefined;
});

/** Removes one batch of responses created before `before`. Call it until it resolves to 0. */
export const pruneResponses = write(async (sql, { before }: { before: number }) => {
  const expired = await sql.all<ResponseRow>(
    `SELECT tenant, id, thread, history FROM responses WHERE created_at < ? ORDER BY created_at LIMIT ${PRUNE_BATCH}`,
    [before],
  );
  for (const response of expired) await removeResponse(sql, response);
  return expired.length;
});

async function selectResponse(sql: Sql, { tenant, id, since }: ResponseKey & Unexpired) {
  const [row] = await sql.all<ResponseRow & { body: string }>(
    "SELECT tenant, id, thread, history, body FROM responses WHERE tenant = ? AND id = ? AND created_at >= ?",
    [tenant, id, since],
  );
  return row;
}

async function selectOutput(sql: Sql, { tenant, id }: ResponseKey): Promise<string[]> {
  const rows = await sql.all<{ item: string }>(
    "SELECT item FROM response_items WHERE tenant = ? AND response = ? ORDER BY position",
    [tenant, id],
  );
  return rows.map(({ item }) => item);
}

/** Undefined if there is no such segment, and null if it is the first. */
async function parentOf(sql: Sql, { tenant, thread }: ThreadKey, key: string): Promise<string | null | undefined> {
  const [row] = await sql.all<{ parent: string | null }>(
    "SELECT parent FROM response_segments WHERE tenant = ? AND thread = ? AND key = ?",
    [tenant, thread, key],
  );
  return row?.parent;
}

async function removeResponse(sql: Sql, response: ResponseRow): Promise<void> {
  await lockThread(sql, response);
  await removeRows(sql, response);
  await releaseSegments(sql, response);
}

async function removeRows(sql: Sql, { tenant, id }: ResponseKey): Promise<void> {
  await sql.run("DELETE FROM response_items WHERE tenant = ? AND response = ?", [tenant, id]);
  await sql.run("DELETE FROM responses WHERE tenant = ? AND id = ?", [tenant, id]);
}

/** Removes the segments of a removed response's input, from the last back to the first that is still needed. */
async function releaseSegments(sql: Sql, { tenant, thread, history }: ResponseRow): Promise<void> {
  for (let key = history; key !== null; ) {
    const parent = await parentOf(sql, { tenant, thread }, key);
    const values = [tenant, thread, key];
    const removed = await sql.run(
      `DELETE FROM response_segments WHERE tenant = ? AND thread = ? AND key = ?
       AND NOT EXISTS (SELECT 1 FROM responses WHERE tenant = ? AND thread = ? AND history = ?)
       AND NOT EXISTS (SELECT 1 FROM response_segments WHERE tenant = ? AND thread = ? AND parent = ?)`,
      [...values, ...values, ...values],
    );
    key = removed === 0 ? null : (parent ?? null);
  }
}
