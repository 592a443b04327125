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
const KEY_FIELDS = [
  ...(["at", "tenant", "keyId", "project", "provider", "model", "account"] as const),
  ...(["epoch", "purpose", "cause"] as const),
];
const FIELDS = [...KEY_FIELDS, ...TALLY_FIELDS];

const columnOf = (field: string) => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

const ADD = `INSERT INTO usage (${FIELDS.map(columnOf)}) VALUES (${FIELDS.map(() => "?")})
  ON CONFLICT (${KEY_FIELDS.map(columnOf)})
  DO UPDATE SET ${TALLY_FIELDS.map(columnOf).map((column) => `${column} = usage.${column} + excluded.${column}`)}`;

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
    const values = FIELDS.map((field) => row[field]);
    await sql.run(ADD, values);
  }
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
type Selection = { readonly where: string; readonly values: SqlValue[] };

/** Times come in order, and anything else by its cost. */
export const reportUsage = scan(async (sql, query: UsageQuery): Promise<UsageSums> => {
  const { by, tenant, limit = MAX_ROWS } = query;
  const selection = whereAll([
    ["at >= ? AND at < ?", query.since, query.until],
    ["tenant = ?", tenant],
    ["project = ?", query.project],
    ["purpose = ?", query.purpose],
    ["epoch IN (SELECT epoch FROM threads WHERE tenant = ? AND id = ?)", tenant, query.thread],
  ]);
  const causes = await sumBy(sql, selection, "cause", "ORDER BY SUM(miss_cost) DESC, SUM(missed_tokens) DESC, cause");
  const total = emptyTally();
  for (const sum of causes) addTo(total, sum);
  const misses = causes.filter(({ cause }) => cause !== "").map(reported);

  const order = `ORDER BY SUM(cost) DESC, SUM(attempts) DESC, ${GROUPS[by].map(columnOf)} LIMIT ${limit}`;
  const sums =
    by === "hour" || by === "day"
      ? byPeriod(await sumBy(sql, selection, by, "ORDER BY at"), by, new Calendar(query.timeZone ?? "UTC"))
      : await sumBy(sql, selection, by, order);
  const rows = by === "thread" ? await namingThreads(sql, sums) : by === "key" ? await namingKeys(sql, sums) : sums;
  return { rows: rows.map(reported), total: reported(total), misses };
});

function sumBy(sql: Sql, { where, values }: Selection, by: UsageGroup, rest: string): Promise<Sum[]> {
  const keys = GROUPS[by].map((field) => `${columnOf(field)} AS "${field}"`);
  return sql.all(`SELECT ${keys}, ${SUMS} FROM usage ${where} GROUP BY ${GROUPS[by].map(columnOf)} ${rest}`, values);
}

function reported<Row extends Tally>(sum: Row): Omit<Row, "cost"> & UsageTotal {
  return { ...sum, cost: sum.cost === 0 && sum.unpriced > 0 ? null : sum.cost };
}

function addTo(total: Tally, sum: Tally): void {
  for (const field of TALLY_FIELDS) total[field] += sum[field];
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

async function namingThreads(sql: Sql, sums: readonly Sum[]): Promise<Named[]> {
  const threads = await sql.all<{ epoch: string; id: string; prompt: string | null; project: string | null }>(
    `SELECT epoch, id, prompt, project FROM threads WHERE epoch IN ${list(sql)}`,
    [JSON.stringify(sums.map(({ epoch }) => epoch))],
  );
  const byEpoch = new Map(threads.map((thread) => [thread.epoch, thread]));
  return sums.map(({ epoch = "", ...sum }) => {
    const { id = null, prompt, project } = byEpoch.get(epoch) ?? {};
    return { ...sum, thread: epoch && id, prompt: prompt || undefined, project: project ?? undefined };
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
