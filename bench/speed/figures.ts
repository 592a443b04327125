import type { Verdict } from "./run.ts";

export function percentile(values: readonly number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))] ?? Number.NaN;
}

export const median = (values: readonly number[]): number => percentile(values, 0.5);

export const mean = (values: readonly number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length;

export function figure(value: number | undefined): string {
  if (value === undefined || !Number.isFinite(value)) return "–";
  return value.toFixed(Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 10 ? 1 : 2);
}

export function table(title: string, head: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]) => `| ${cells.join(" | ")} |`;
  return [`### ${title}`, "", line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n");
}

/** A target holds only if it holds on every route. */
export function atMost(subject: string, limit: number, unit: string, byRoute: readonly number[]): Verdict {
  const target = `at most ${Number(limit.toFixed(2))}${unit}`;
  const values = byRoute.filter((value) => !Number.isNaN(value));
  if (values.length === 0) return { subject, target, measured: "not measured", met: undefined };
  const over = values.filter((value) => value > limit).length;
  const range = [...new Set([Math.min(...values), Math.max(...values)].map(figure))].join(" to ") + unit;
  const measured = over > 0 && values.length > 1 ? `${range}; over on ${over} of ${values.length} routes` : range;
  return { subject, target, measured, met: over === 0 };
}
