import { inputTokens } from "../../conversation/events.ts";
import { formatCost, formatDuration } from "../../observe/explain.ts";
import { DAY_MS, HOUR_MS, type UsageGroup, type UsageReport, type UsageRow } from "../../store/records/usage.ts";
import { type Column, formatTable, print, printJson } from "../output.ts";
import { readApi } from "../routing/with-api.ts";

const NAMES: Record<UsageGroup, (row: UsageRow) => string | undefined> = {
  model: (row) => `${row.provider}/${row.model}`,
  provider: (row) => row.provider,
  account: (row) => `${row.provider} ${row.account}`,
  project: (row) => row.project || undefined,
  tenant: (row) => row.tenant,
  key: (row) => row.keyId || undefined,
  hour: (row) => `${new Date(row.at ?? 0).toISOString().slice(0, 16)}Z`,
  day: (row) => new Date(row.at ?? 0).toISOString().slice(0, 10),
};

const figure = (title: string, value: Column<UsageRow>["value"]): Column<UsageRow> => ({
  title,
  value,
  align: "right",
});

const FIGURES = [
  figure("turns", (row) => row.turns.toLocaleString("en")),
  figure("input", (row) => inputTokens(row).toLocaleString("en")),
  figure("cached", (row) => (inputTokens(row) > 0 ? `${Math.round((100 * row.cacheRead) / inputTokens(row))}%` : null)),
  figure("output", (row) => row.output.toLocaleString("en")),
  figure("first content", (row) => (row.answered > 0 ? formatDuration(row.firstContentMs / row.answered) : null)),
  figure("cost", (row) => formatCost(row) ?? "unknown"),
];

export async function showUsage(options: { by: UsageGroup; since: string; tenant?: string; json?: boolean }) {
  const { by, tenant } = options;
  const since = parseSince(options.since, Date.now());
  const report = await readApi<UsageReport>("/usage", { by, since, tenant });
  const { rows, total } = report;
  if (options.json) return printJson(report);
  if (rows.length === 0) return print("No usage in that time. Start an agent with `throughline run codex`.");
  const name: Column<UsageRow> = { title: by, value: (row) => (row === total ? "total" : NAMES[by](row)) };
  print(formatTable([...rows, total], [name, ...FIGURES]));
  if (total.unpriced > 0) {
    print(`\nAttempts with no known cost: ${total.unpriced}. Set a price under providers.NAME.models.MODEL.price.`);
  }
}

function parseSince(text: string, now: number): number {
  const span = /^(\d+)([hd])$/.exec(text);
  if (span) return Math.max(0, now - Number(span[1]) * (span[2] === "h" ? HOUR_MS : DAY_MS));
  const date = Date.parse(text);
  // Date.parse takes 30 February, and much else.
  if (date >= 0 && new Date(date).toISOString().slice(0, 10) === text) return date;
  throw new Error(`--since takes a span such as 24h or 7d, or a date such as 2026-01-31, not "${text}".`);
}
