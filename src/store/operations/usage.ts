import { Calendar, type Period } from "../records/calendar.ts";
import {
  COST_FIELDS,
  emptyTally,
  type Spend,
  TALLY_FIELDS,
  type Tally,
  type UsageGroup,
  type UsageKey,
  type UsageRow,
  type UsageSums,
  type UsageTotal,
} from "../records/usage.ts";
import { read, type Sql, type SqlValue, scan } from "../sql.ts";
import { list, whereAll } from "./lists.ts";

const MAX_ROWS = 10_000;
/** Past this many rows, the oldest usage is no longer told apart by thread. */
const MAX_THREAD_ROWS = 200_000;
const KEY = ["at", "tenant", "keyId", "project", "provider", "model", "account", "purpose", "cause"] as const;

const columnOf = (field: string) => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

function adderTo(table: string, key: readonly (keyof UsageKey)[]) {
  const fields = [...key, ...TALLY_FIELDS];
  const statement = `INSERT INTO ${table} (${fields.map(columnOf)}) VALUES (${fields.map(() => "?")})
    ON CONFLICT (${key.map(columnOf)})
    DO UPDATE SET ${TALLY_FIELDS.map(columnOf).map((column) => `${column} = ${table}.${column} + excluded.${column}`)}`;
  return (sql: Sql, row: UsageKey & Tally) =>
    sql.run(
      statement,
      fields.map((field) => row[field]),
    );
}

const addToTotals = adderTo("usage", KEY);
const addToThread = adderTo("thread_usage", [...KEY, "epoch"]);

const SUMS = TALLY_FIELDS.map((field) => {
  const sum = `COALESCE(SUM(${columnOf(field)}), 0)`;
  return `${COST_FIELDS.includes(field) ? sum : `CAST(${sum} AS BIGINT)`} AS "${field}"`;
});

const GROUPS: Record<UsageGroup, readonly (keyof UsageKey)[]> = {
  model: ["provider", "model"],
  provider: ["provider"],
  account: ["provider", "account"],
  project: ["project"],
  thread: ["tenant", "epoch"],
  purpose: ["purpose"],
  cause: ["cause"],
  tenant: ["tenant"],
  key: ["tenant", "keyId"],
  hour: ["at"],
  day: ["at"],
};

export async function addUsage(sql: Sql, rows: readonly (UsageKey & Tally)[]): Promise<void> {
  for (const row of rows) {
    await addToTotals(sql, row);
    if (row.epoch !== "") await addToThread(sql, row);
  }
}

export async function pruneUsage(sql: Sql, before: number): Promise<void> {
  const [oldest] = await sql.all<{ at: number }>(
    `SELECT at FROM thread_usage ORDER BY at DESC LIMIT 1 OFFSET ${MAX_THREAD_ROWS}`,
  );
  await sql.run("DELETE FROM usage WHERE at < ?", [before]);
  await sql.run("DELETE FROM thread_usage WHERE at < ?", [Math.max(before, oldest?.at ?? 0)]);
}

export interface UsageQuery extends Partial<Pick<UsageKey, "tenant" | "project" | "purpose">> {
  readonly by: UsageGroup;
  readonly thread?: string;
  /** The quarters of an hour that start at or after `since`, and before `until`. */
  readonly since: number;
  readonly until: number;
  /** Whose hours and days are meant. UTC, if absent. */
  readonly timeZone?: string;
  /** The most rows to give, unless they are times. The total still covers all. */
  readonly limit?: number;
}

type Sum = Tally & Partial<UsageKey>;
type Selection = { readonly table: "usage" | "thread_usage"; readonly where: string; readonly values: SqlValue[] };

/** Times come in order, and anything else by its cost. */
export const reportUsage = scan(async (sql, query: UsageQuery): Promise<UsageSums> => {
  const { by, tenant, limit = MAX_ROWS } = query;
  const conditions = whereAll([
    ["at >= ? AND at < ?", query.since, query.until],
    ["tenant = ?", tenant],
    ["project = ?", query.project],
    ["purpose = ?", query.purpose],
    ["epoch IN (SELECT epoch FROM threads WHERE tenant = ? AND id = ?)", tenant, query.thread],
  ]);
  const selection: Selection = { ...conditions, table: query.thread === undefined ? "usage" : "thread_usage" };
  const causes = await sumBy(sql, selection, "cause", "ORDER BY SUM(miss_cost) DESC, SUM(missed_tokens) DESC, cause");
  const total = sumOf(causes);
  const misses = causes.filter(({ cause }) => cause !== "").map(reported);

  const order = `ORDER BY SUM(cost) DESC, SUM(attempts) DESC, ${GROUPS[by].map(columnOf)} LIMIT ${limit}`;
  let rows: Named[];
  if (by === "hour" || by === "day") {
    rows = byPeriod(await sumBy(sql, selection, by, "ORDER BY at"), by, new Calendar(query.timeZone ?? "UTC"));
  } else if (by === "thread") {
    rows = (await byThread(sql, selection, order, total)).slice(0, limit);
  } else {
    rows = await sumBy(sql, selection, by, order);
    if (by === "key") rows = await namingKeys(sql, rows);
  }
  return { rows: rows.map(reported), total: reported(total), misses };
});

function sumBy(sql: Sql, { table, where, values }: Selection, by: UsageGroup, rest: string): Promise<Sum[]> {
  const keys = GROUPS[by].map((field) => `${columnOf(field)} AS "${field}"`);
  return sql.all(`SELECT ${keys}, ${SUMS} FROM ${table} ${where} GROUP BY ${GROUPS[by].map(columnOf)} ${rest}`, values);
}

function reported<Row extends Tally>(sum: Row): Omit<Row, "cost"> & UsageTotal {
  return { ...sum, cost: sum.cost === 0 && sum.unpriced > 0 ? null : sum.cost };
}

function addTo(total: Tally, sum: Tally): void {
  for (const field of TALLY_FIELDS) total[field] += sum[field];
}

function sumOf(sums: readonly Tally[]): Tally {
  const total = emptyTally();
  for (const sum of sums) addTo(total, sum);
  return total;
}

/** The two databases know different things of time zones, so the quarters, which are in order, are added up here. */
function byPeriod(quarters: readonly Sum[], period: Period, calendar: Calendar): Sum[] {
  const periods: Sum[] = [];
  let current = emptyTally();
  let end = 0;
  for (const { at = 0, ...sum } of quarters) {
    if (at >= end) {
      current = Object.assign(emptyTally(), { at: calendar.startOf(period, at) });
      periods.push(current);
      end = calendar.endOf(period, at);
    }
    addTo(current, sum);
  }
  return periods;
}

type Named = Sum & Pick<UsageRow, "thread" | "prompt" | "keyName">;

/** What the threads leave of the total is a row too, under the empty name. */
async function byThread(sql: Sql, selection: Selection, order: string, total: Tally): Promise<Named[]> {
  const ofThreads: Selection = { ...selection, table: "thread_usage" };
  const rows = await namingThreads(sql, await sumBy(sql, ofThreads, "thread", order));
  const covered = sumOf(await sumBy(sql, ofThreads, "cause", ""));
  const rest = { ...emptyTally(), thread: "" };
  for (const field of TALLY_FIELDS) rest[field] = Math.max(0, Number((total[field] - covered[field]).toFixed(9)));
  return rest.attempts === 0 ? rows : [...rows, rest].sort((a, b) => b.cost - a.cost);
}

async function namingThreads(sql: Sql, sums: readonly Sum[]): Promise<Named[]> {
  const threads = await sql.all<{ epoch: string; id: string; prompt: string | null; project: string | null }>(
    `SELECT epoch, id, prompt, project FROM threads WHERE epoch IN ${list(sql)}`,
    [JSON.stringify(sums.map(({ epoch }) => epoch))],
  );
  const byEpoch = new Map(threads.map((thread) => [thread.epoch, thread]));
  return sums.map(({ epoch = "", ...sum }) => {
    const { id = null, prompt, project } = byEpoch.get(epoch) ?? {};
    return { ...sum, thread: id, prompt: prompt || undefined, project: project ?? undefined };
  });
}

async function namingKeys(sql: Sql, sums: readonly Sum[]): Promise<Named[]> {
  const keys = await sql.all<{ id: string; name: string }>("SELECT id, name FROM client_keys WHERE name IS NOT NULL");
  const names = new Map(keys.map(({ id, name }) => [id, name]));
  return sums.map((sum) => ({ ...sum, keyName: names.get(sum.keyId ?? "") }));
}

export const spendSince = read(async (sql, { since }: { since: number }): Promise<Spend> => {
  const totals = async (column: string) => {
    const rows = await sql.all<{ name: string; cost: number }>(
      `SELECT ${column} AS name, SUM(cost) AS cost FROM usage WHERE at >= ? GROUP BY ${column}`,
      [since],
    );
    return new Map(rows.map(({ name, cost }) => [name, cost]));
  };
  return { provider: await totals("provider"), key: await totals("key_id") };
});
