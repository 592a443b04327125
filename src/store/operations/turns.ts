import type { ThreadKey } from "../records/threads.ts";
import type { TurnRecord } from "../records/turn.ts";
import type { Tally, UsageKey } from "../records/usage.ts";
import { read, type Sql, type SqlValue, scan, write } from "../sql.ts";
import { list } from "./lists.ts";
import { addUsage, pruneUsage } from "./usage.ts";

/** `json` is the record without its epoch. */
export type TurnRow = Pick<TurnRecord, "id" | "tenant" | "thread" | "epoch" | "startedAt"> & {
  readonly json: string;
  /** What the turn left in its provider's cache, as JSON. The thread keeps the latest. */
  readonly print?: string;
};

export interface TurnBatch {
  readonly turns: readonly TurnRow[];
  /** In one order on every node, so that two batches cannot deadlock. */
  readonly usage: readonly (UsageKey & Tally)[];
}

/** A record whose thread has been deleted is dropped. Its usage still counts. */
export const saveTurns = write(async (sql, { turns, usage }: TurnBatch) => {
  for (const turn of turns) {
    if (turn.thread !== undefined && !(await threadLives(sql, turn.tenant, turn.thread, turn.epoch))) continue;
    await sql.run(
      "INSERT INTO turns (id, tenant, thread, started_at, record) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
      [turn.id, turn.tenant, turn.thread ?? null, turn.startedAt, turn.json],
    );
    if (turn.print === undefined || turn.thread === undefined) continue;
    await sql.run(
      `INSERT INTO cache_prints (tenant, thread, at, print) VALUES (?, ?, ?, ?) ON CONFLICT (tenant, thread)
       DO UPDATE SET at = excluded.at, print = excluded.print WHERE cache_prints.at <= excluded.at`,
      [turn.tenant, turn.thread, turn.startedAt, turn.print],
    );
  }
  await addUsage(sql, usage);
});

/** It may give more than was asked for: any of these thread ids, for any of these tenants. */
export const readCachePrints = read((sql, keys: readonly ThreadKey[]) =>
  sql.all<ThreadKey & { print: string }>(
    `SELECT tenant, thread, print FROM cache_prints WHERE tenant IN ${list(sql)} AND thread IN ${list(sql)}`,
    [keys.map(({ tenant }) => tenant), keys.map(({ thread }) => thread)].map((names) => JSON.stringify(names)),
  ),
);

async function threadLives(sql: Sql, tenant: string, thread: string, epoch: string | undefined): Promise<boolean> {
  // This lock holds off a deletion, but not a turn's commit.
  const lock = sql.dialect === "postgres" ? " FOR KEY SHARE" : "";
  const [row] = await sql.all<{ epoch: string }>(`SELECT epoch FROM threads WHERE tenant = ? AND id = ?${lock}`, [
    tenant,
    thread,
  ]);
  return row !== undefined && (epoch === undefined || row.epoch === epoch);
}

export interface TurnQuery {
  /** Every tenant's, if absent. */
  readonly tenant?: string;
  readonly thread?: string;
  readonly limit: number;
  readonly offset: number;
}

/** Newest first. */
export const listTurns = scan(async (sql, { tenant, thread, limit, offset }: TurnQuery) => {
  const filters = Object.entries({ tenant, thread }).filter((filter): filter is [string, string] => !!filter[1]);
  const where = filters.length === 0 ? "" : `WHERE ${filters.map(([column]) => `${column} = ?`).join(" AND ")}`;
  return selectTurns(sql, `${where} ORDER BY started_at DESC, id LIMIT ? OFFSET ?`, [
    ...filters.map(([, value]) => value),
    limit,
    offset,
  ]);
});

export const getTurn = read(async (sql, { id }: { id: string }) => {
  return (await selectTurns(sql, "WHERE id = ?", [id])).at(0);
});

async function selectTurns(sql: Sql, clauses: string, values: SqlValue[]): Promise<TurnRecord[]> {
  const rows = await sql.all<{ record: string }>(`SELECT record FROM turns ${clauses}`, values);
  return rows.map(({ record }) => JSON.parse(record));
}

export interface TurnLimits {
  readonly maxTurns: number;
  readonly turnsBefore: number;
  readonly usageBefore: number;
}

export const pruneTurns = write(async (sql, { maxTurns, turnsBefore, usageBefore }: TurnLimits) => {
  const [oldest] = await sql.all<{ at: number }>(
    "SELECT started_at AS at FROM turns ORDER BY started_at DESC LIMIT 1 OFFSET ?",
    [maxTurns - 1],
  );
  await sql.run("DELETE FROM turns WHERE started_at < ?", [Math.max(turnsBefore, oldest?.at ?? 0)]);
  await pruneUsage(sql, usageBefore);
});
