import type { ThreadKey } from "../records/threads.ts";
import { read, type Sql, scan, write } from "../sql.ts";
import { lockThread } from "./inbox.ts";
import { list } from "./lists.ts";
import { selectThread } from "./threads.ts";

const PRUNE_BATCH = 100;
const MAX_NAMESAKES = 200;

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

/** False if an earlier response went out under this id. The write that saves the response takes this one to the disk. */
export const claimResponseId = {
  ...write(async (sql, { tenant, id, at }: ResponseKey & { at: number }) => {
    const claim = "INSERT INTO response_ids (tenant, id, claimed_at) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
    return (await sql.run(claim, [tenant, id, at])) > 0;
  }),
  mayDeferFlush: () => true,
};

/** Removes one batch of claims made before `before`. Call it until it resolves to 0. */
export const pruneResponseIds = write((sql, { before }: { before: number }) =>
  sql.run(
    `DELETE FROM response_ids WHERE (tenant, id) IN
       (SELECT tenant, id FROM response_ids WHERE claimed_at < ? LIMIT ${20 * PRUNE_BATCH})`,
    [before],
  ),
);

/** `stale` if the segment that it builds on has gone meanwhile. Nothing is kept for a thread that has been deleted. */
export const saveResponse = write(async (sql, response: NewResponse): Promise<"done" | "stale"> => {
  const { tenant, thread, id, history, segment } = response;
  await lockThread(sql, response);
  if ((await selectThread(sql, response))?.epoch !== response.epoch) return "done";
  const base = segment === undefined ? history : segment.parent;
  if (base !== null && (await parentOf(sql, response, base)) === undefined) return "stale";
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
  return "done";
});

export const getResponse = read(async (sql, key: ResponseKey & Unexpired) => {
  // Read first, so that a deletion between the two reads shows as no response rather than as an empty one.
  const output = await selectOutput(sql, key);
  const response = await selectResponse(sql, key);
  return response && { body: response.body, output };
});

/** The bytes of a response's input, which a request that continues it is about to hold. */
export const measureResponseHistory = scan(async (sql, key: ResponseKey & Unexpired) => {
  const response = await selectResponse(sql, key);
  const sizes = response ? await selectChain<number>(sql, response, "octet_length(items)") : [];
  return sizes.reduce((sum, { value }) => sum + value, 0);
});

/** All that a request which continues the response stands on: its input, as JSON arrays in order, and its output. */
export const readResponseHistory = scan(async (sql, key: ResponseKey & Unexpired) => {
  const output = await selectOutput(sql, key);
  const response = await selectResponse(sql, key);
  if (response === undefined) return undefined;
  const segments = await selectChain<string>(sql, response, "items");
  if (response.history !== null && segments[0]?.parent !== null) return undefined;
  return { thread: response.thread, input: segments.map(({ value }) => value), output };
});

/**
 * One value for each segment of a response's input, from the first. Each step must be one look-up by key. Left to
 * choose, a database may read all of the thread's segments at every step instead.
 */
function selectChain<Value>(sql: Sql, { tenant, thread, history }: ResponseRow, value: string) {
  const own = "tenant = ? AND thread = ? AND key";
  const earlier =
    sql.dialect === "sqlite"
      ? `response_segments AS earlier WHERE ${own} = chain.parent`
      : `LATERAL (SELECT parent, items FROM response_segments WHERE ${own} = chain.parent LIMIT 1) AS earlier`;
  return sql.all<{ parent: string | null; value: Value }>(
    `WITH RECURSIVE chain (parent, value, depth) AS (
       SELECT parent, ${value}, 0 FROM response_segments WHERE ${own} = ?
       UNION ALL SELECT earlier.parent, ${value}, depth + 1 FROM chain CROSS JOIN ${earlier}
     ) SELECT parent, value FROM chain ORDER BY depth DESC`,
    [tenant, thread, history, tenant, thread],
  );
}

const ITEMS = `FROM response_items AS items CROSS JOIN responses
  WHERE responses.tenant = items.tenant AND responses.id = items.response AND responses.created_at >= ?
  AND items.tenant = ?`;

/** A row for each id that is known. `item` is null where a provider has given the id to several items. */
export const readResponseItems = scan(
  (sql, { tenant, ids, since }: Unexpired & { tenant: string; ids: readonly string[] }) =>
    sql.all<{ id: string; thread: string; item: string | null }>(
      `SELECT items.id, MIN(items.thread) AS thread, CASE WHEN COUNT(*) = 1 THEN MIN(items.item) END AS item
       ${ITEMS} AND items.id IN ${list(sql)} GROUP BY items.id`,
      [since, tenant, JSON.stringify(ids)],
    ),
);

export interface NamesakeQuery extends ResponseKey {
  readonly histories: readonly string[];
  readonly thread: string | undefined;
}

/** The items of this id that answered one of these histories, and then those in this thread. Newest first. */
export const readNamesakes = scan((sql, { tenant, id, histories, thread, since }: NamesakeQuery & Unexpired) => {
  const answered = `COALESCE(responses.history, '') IN ${list(sql)}`;
  const keys = JSON.stringify(histories);
  return sql.all<{ thread: string; history: string | null; item: string }>(
    `SELECT items.thread, responses.history, items.item ${ITEMS} AND items.id = ? AND (${answered} OR items.thread = ?)
     ORDER BY ${answered} DESC, responses.created_at DESC LIMIT ${MAX_NAMESAKES}`,
    [since, tenant, id, keys, thread ?? null, keys],
  );
});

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
  const { tenant, id } = response;
  await sql.run("DELETE FROM response_items WHERE tenant = ? AND response = ?", [tenant, id]);
  await sql.run("DELETE FROM responses WHERE tenant = ? AND id = ?", [tenant, id]);
  await releaseSegments(sql, response);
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
