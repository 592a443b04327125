import { inputTokens } from "../../conversation/events.ts";
import { formatCost, formatDuration, MISSES } from "../../observe/explain.ts";
import { Calendar } from "../../store/records/calendar.ts";
import type { UsageGroup, UsageReport, UsageRow } from "../../store/records/usage.ts";
import { type Column, formatTable, print, printJson, tenantColumn } from "../output.ts";
import { readApi } from "../routing/with-api.ts";
import { brief } from "../threads/choose.ts";
import { cachedShare, type ScopeOptions, scopeQuery } from "./scope.ts";

const NAMES: Record<UsageGroup, (row: UsageRow, calendar: Calendar) => string | undefined> = {
  model: (row) => `${row.provider}/${row.model}`,
  provider: (row) => row.provider,
  account: (row) => `${row.provider} ${row.account}`,
  project: (row) => row.project || undefined,
  thread: (row) => (row.thread === null ? "(deleted)" : row.thread || undefined),
  purpose: (row) => row.purpose || undefined,
  cause: (row) => row.cause || "(no miss)",
  tenant: (row) => row.tenant,
  key: (row) => (row.keyName ? `${row.keyName} (${row.keyId})` : row.keyId || undefined),
  hour: (row, calendar) => calendar.clockAt(row.at ?? 0),
  day: (row, calendar) => calendar.dateAt(row.at ?? 0),
};

const figure = (title: string, value: Column<UsageRow>["value"]): Column<UsageRow> => ({
  title,
  value,
  align: "right",
});

const minor = (column: Column<UsageRow>): Column<UsageRow> => ({ ...column, fit: "minor" });

const FIGURES = [
  figure("turns", (row) => row.turns.toLocaleString("en")),
  minor(figure("calls", (row) => row.attempts.toLocaleString("en"))),
  figure("input", (row) => inputTokens(row).toLocaleString("en")),
  figure("cached", cachedShare),
  figure("output", (row) => row.output.toLocaleString("en")),
  minor(
    figure("first content", (row) => (row.answered > 0 ? formatDuration(row.firstContentMs / row.answered) : null)),
  ),
  figure("cost", (row) => formatCost(row) ?? "unknown"),
];

const MISS_COLUMNS: Column<UsageRow>[] = [
  { title: "cache misses", value: (row) => row.cause && MISSES[row.cause], fit: "wrap" },
  figure("turns", (row) => row.misses.toLocaleString("en")),
  figure("tokens", (row) => row.missedTokens.toLocaleString("en")),
  figure("extra cost", (row) => formatCost({ cost: row.missCost, unpriced: row.unpriced }) ?? "unknown"),
];

export async function showUsage(options: ScopeOptions & { by: UsageGroup; limit?: number; json?: boolean }) {
  const { by, limit } = options;
  const report = await readApi<UsageReport>("/usage", { ...scopeQuery(options), by, limit });
  if (options.json) return printJson(report);
  const { range, rows, total, misses } = report;
  const calendar = new Calendar(range.timeZone);
  const when = `${calendar.clockAt(range.since)} to ${calendar.clockAt(range.until)} (${range.timeZone})`;
  if (rows.length === 0) return print(`No usage from ${when}. Start an agent with \`throughline run codex\`.`);

  const name: Column<UsageRow> = {
    title: by,
    value: (row) => (row === total ? "total" : NAMES[by](row, calendar)),
    fit: by === "thread" ? "id" : undefined,
  };
  print(formatTable([...rows, total], [name, ...(by === "thread" ? threadColumns(rows) : []), ...FIGURES]));
  if (misses.length > 0) print(`\n${formatTable(misses, MISS_COLUMNS)}`);
  print(`\nFrom ${when}.`);
  if (total.unpriced > 0) {
    print(`Attempts with no known cost: ${total.unpriced}. Set a price under providers.NAME.models.MODEL.price.`);
  }
}

function threadColumns(rows: readonly UsageRow[]): Column<UsageRow>[] {
  const tenants = tenantColumn(rows.map(({ tenant = "default" }) => ({ tenant })));
  return [
    ...tenants.map(({ title }) => ({ title, value: (row: UsageRow) => row.tenant })),
    { title: "first prompt", value: (row) => brief(row.prompt ?? null) },
  ];
}
