import { formatCost } from "../src/observe/explain.ts";
import { language } from "./preferences.ts";
import { t } from "./text/index.ts";

export const NONE = "–";

export const compact = new Intl.NumberFormat(language, { notation: "compact", maximumFractionDigits: 1 }).format;
export const whole = new Intl.NumberFormat(language).format;
export const dateTime = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "medium" }).format;
export const clock = new Intl.DateTimeFormat(language, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }).format;
export const day = new Intl.DateTimeFormat(language, { month: "short", day: "numeric" }).format;

export const percent = (share: number | null) => (share === null ? NONE : `${Math.round(share * 100)}%`);
export const cost = (sum: { cost: number | null; unpriced: number }) => formatCost(sum) ?? t.common.unknown;
export const dollars = (amount: number) => cost({ cost: amount, unpriced: 0 });
export const ratio = (part: number, total: number) => (total > 0 ? part / total : null);

export function bytes(size: number): string {
  return size < 1e6 ? `${Math.ceil(size / 1e3)} kB` : `${(size / 1e6).toFixed(1)} MB`;
}

const relativeTime = new Intl.RelativeTimeFormat(language, { style: "narrow" });
const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

export function relative(at: number): string {
  const span = at - Date.now();
  if (span > -5_000 && span < 1_000) return t.common.justNow;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(span) >= size) ?? (["second", 1_000] as const);
  return relativeTime.format(Math.round(span / size), unit);
}
