import { type Memory, type MemoryRole, type MemoryScope, memoryId } from "../records/memory.ts";
import type { ThreadKey } from "../records/threads.ts";
import { read, type Sql, scan, write } from "../sql.ts";
import { isNoStore } from "./memory-capture.ts";
import { inScope, loadMemories, storable } from "./memory-rows.ts";

/** A thread as memory knows it, whether it came through the gateway or from a transcript. */
export interface RememberedThread {
  readonly thread: string;
  readonly project: string | null;
  /** When its last memory was said. */
  readonly at: number;
  /** The start of the first thing that its user said. */
  readonly task: { readonly id: string; readonly text: string } | null;
}

const TASK_LENGTH = 300;

/** SQL for whether a row's thread is one that a person talks to, and is not marked no-store. */
export const isOpenThread = (table: string): string =>
  `${table}.thread NOT LIKE '%/%'
   AND NOT EXISTS (SELECT 1 FROM no_store_threads n WHERE n.tenant = ${table}.tenant AND n.thread = ${table}.thread)
   AND NOT EXISTS (SELECT 1 FROM threads t WHERE t.tenant = ${table}.tenant AND t.id = ${table}.thread AND t.no_store = 1)`;

/** Newest first, without sub-agents and no-store threads. */
export const recentThreads = scan(async (sql, query: { scope: MemoryScope; limit: number; offset?: number }) => {
  const { condition, values } = inScope(query.scope);
  const last = (column: string) =>
    `SELECT ${column} FROM memories m WHERE m.tenant = spoken.tenant AND m.thread = spoken.thread
     ORDER BY position DESC LIMIT 1`;
  const rows = await sql.all<Omit<RememberedThread, "task">>(
    `SELECT thread, project, (${last("at")}) AS at
     FROM (SELECT DISTINCT tenant, project, thread FROM memories WHERE ${condition} AND role = 'user') AS spoken
     WHERE ${isOpenThread("spoken")} ORDER BY 3 DESC, (${last("id")}) DESC LIMIT ? OFFSET ?`,
    [...values, query.limit, query.offset ?? 0],
  );
  const threads: RememberedThread[] = [];
  for (const row of rows) {
    const own = inScope({ tenant: query.scope.tenant, project: row.project ?? undefined, thread: row.thread });
    const [first] = await sql.all<{ id: number; text: string }>(
      `SELECT id, substr(text, 1, ${TASK_LENGTH}) AS text FROM memories
       WHERE ${own.condition} AND role = 'user' AND relayed = 0 ORDER BY position LIMIT 1`,
      own.values,
    );
    threads.push({ ...row, task: first ? { id: memoryId(first.id), text: first.text } : null });
  }
  return threads;
});

/** A page of one thread's memories, in the order of the conversation. */
export const threadMemories = read(
  async (sql, page: { scope: MemoryScope & ThreadKey; limit: number; offset: number }): Promise<Memory[]> => {
    const { condition, values } = inScope(page.scope);
    const rows = await sql.all<{ id: number }>(
      `SELECT id FROM memories WHERE ${condition} ORDER BY position, id LIMIT ? OFFSET ?`,
      [...values, page.limit, page.offset],
    );
    return loadMemories(
      sql,
      page.scope,
      rows.map((row) => row.id),
    );
  },
);

/** The threads in memory whose id is this text or starts with it. Sub-agents count only by their whole id. */
export const threadsNamed = scan(async (sql, { tenant, prefix }: { tenant: string; prefix: string }) => {
  const start = storable(prefix);
  const rows = await sql.all<{ thread: string }>(
    `SELECT DISTINCT thread FROM memories WHERE tenant = ? AND role = 'user'
       AND (thread = ? OR (substr(thread, 1, ${[...start].length}) = ? AND thread NOT LIKE '%/%'))
     ORDER BY thread LIMIT 10`,
    [tenant, start, start],
  );
  const threads = rows.map((row) => row.thread);
  return threads.includes(start) ? [start] : threads;
});

export interface Step {
  readonly id: string;
  readonly role: MemoryRole;
  readonly text: string;
  readonly relayed: boolean;
}

/** What a hand-off is made from. Each list is in the order of the conversation. */
export interface Work {
  readonly thread: string;
  readonly project: string | null;
  readonly said: readonly Step[];
  /** The calls that may name a file. */
  readonly calls: readonly Step[];
  readonly last: readonly Step[];
}

const LAST_STEPS = 16;
const MOST_CALLS = 2_000;
const MOST_HAND_OFFS = 5;

/** A thread's work, and then that of the threads which handed theirs to it. Empty if it has none, or is no-store. */
export const readWork = scan(async (sql, { tenant, thread }: ThreadKey): Promise<Work[]> => {
  const chain: Work[] = [];
  for (let next: string | undefined = storable(thread); next !== undefined && chain.length < MOST_HAND_OFFS; ) {
    const work = await workOf(sql, { tenant, thread: next });
    if (work === undefined || chain.some((later) => later.thread === work.thread)) break;
    chain.push(work);
    const sources: { source: string }[] = await sql.all(
      "SELECT source FROM hand_offs WHERE tenant = ? AND thread = ?",
      [tenant, next],
    );
    next = sources[0]?.source;
  }
  return chain;
});

async function workOf(sql: Sql, { tenant, thread }: ThreadKey): Promise<Work | undefined> {
  const select = async (condition: string, limit: number) => {
    const rows = await sql.all<{ id: number; project: string | null; role: MemoryRole; text: string; relayed: number }>(
      `SELECT id, project, role, relayed, substr(text, 1, 4000) AS text FROM memories
       WHERE tenant = ? AND thread = ? AND ${condition} ORDER BY position DESC LIMIT ${limit}`,
      [tenant, thread],
    );
    return rows.reverse().map((row) => ({ ...row, id: memoryId(row.id), relayed: row.relayed === 1 }));
  };
  const last = await select("TRUE", LAST_STEPS);
  if (last[0] === undefined || (await isNoStore(sql, { tenant, thread }))) return undefined;
  const namesFile = "role = 'tool_call' AND (lower(text) LIKE '%path=%' OR text LIKE '%*** %')";
  const [said, calls] = [await select("role = 'user'", MOST_CALLS), await select(namesFile, MOST_CALLS)];
  return { thread, project: last[0].project, said, calls, last };
}

/** One launch hands work to its first thread alone. Resolves to whether that is this one. */
export const claimHandOff = write(async (sql, input: ThreadKey & { ticket: string; source: string }) => {
  const { tenant, ticket, thread, source } = input;
  const [row] = await sql.all<{ thread: string }>(
    `INSERT INTO hand_offs (tenant, ticket, thread, source) VALUES (?, ?, ?, ?)
     ON CONFLICT (tenant, ticket) DO UPDATE SET ticket = excluded.ticket RETURNING thread`,
    [tenant, ticket, thread, storable(source)],
  );
  return row?.thread === thread;
});
