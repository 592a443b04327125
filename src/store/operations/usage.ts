import {
  DAY_MS,
  type Spend,
  TALLY_FIELDS,
  type Tally,
  type UsageGroup,
  type UsageKey,
  type UsageReport,
} from "../records/usage.ts";
import { read, type Sql, scan } from "../sql.ts";

const MAX_ROWS = 10_000;
const KEY_FIELDS = ["hour", "tenant", "keyId", "project", "provider", "model", "account"] as const;
const FIELDS = [...KEY_FIELDS, ...TALLY_FIELDS];

const columnOf = (field: string) => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

const ADD = `INSERT INTO usage (${FIELDS.map(columnOf)}) VALUES (${FIELDS.map(() => "?")})
  ON CONFLICT (${KEY_FIELDS.map(columnOf)})
  DO UPDATE SET ${TALLY_FIELDS.map(columnOf).map((column) => `${column} = usage.${column} + excluded.${column}`)}`;

const SUMS = TALLY_FIELDS.map((field) =>
  field === "cost"
    ? "CASE WHEN SUM(cost) = 0 AND SUM(unpriced) > 0 THEN NULL ELSE COALESCE(SUM(cost), 0) END AS cost"
    : `CAST(COALESCE(SUM(${columnOf(field)}), 0) AS BIGINT) AS "${field}"`,
);

const GROUPS: Record<UsageGroup, Record<string, string>> = {
  model: { provider: "provider", model: "model" },
  provider: { provider: "provider" },
  account: { provider: "provider", account: "account" },
  project: { project: "project" },
  tenant: { tenant: "tenant" },
  key: { tenant: "tenant", keyId: "key_id" },
  hour: { at: "hour" },
  day: { at: `hour - hour % ${DAY_MS}` },
};

export async function addUsage(sql: Sql, rows: readonly (UsageKey & Tally)[]): Promise<void> {
  for (const row of rows) {
    const values = FIELDS.map((field) => row[field]);
    await sql.run(ADD, values);
  }
}

export interface UsageQuery {
  readonly by: UsageGroup;
  /** Every tenant's, if absent. */
  readonly tenant?: string;
  /** The hours that start at or after `since`, and before `until`. */
  readonly since: number;
  readonly until: number;
}

/** Times come in order, and anything else by its cost. */
export const reportUsage = scan(async (sql, { by, tenant, since, until }: UsageQuery): Promise<UsageReport> => {
  const from = `FROM usage WHERE hour >= ? AND hour < ?${tenant === undefined ? "" : " AND tenant = ?"}`;
  const values = tenant === undefined ? [since, until] : [since, until, tenant];
  const group = GROUPS[by];
  const keys = Object.entries(group).map(([name, column]) => `${column} AS "${name}"`);
  const columns = Object.values(group);
  const order = "at" in group ? columns : ["SUM(cost) DESC", "SUM(attempts) DESC", ...columns];
  const rows = await sql.all<UsageReport["rows"][number]>(
    `SELECT ${keys}, ${SUMS} ${from} GROUP BY ${columns} ORDER BY ${order} LIMIT ${MAX_ROWS}`,
    values,
  );
  const [total] = await sql.all<UsageReport["total"]>(`SELECT ${SUMS} ${from}`, values);
  if (total === undefined) throw new Error("A sum over the usage table gave no row.");
  return { rows, total };
});

export const spendSince = read(async (sql, { since }: { since: number }): Promise<Spend> => {
  const totals = async (column: string) => {
    const rows = await sql.all<{ name: string; cost: number }>(
      `SELECT ${column} AS name, SUM(cost) AS cost FROM usage WHERE hour >= ? GROUP BY ${column}`,
      [since],
    );
    return new Map(rows.map(({ name, cost }) => [name, cost]));
  };
  return { provider: await totals("provider"), key: await totals("key_id") };
});
