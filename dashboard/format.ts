import { inputTokens, type Usage } from "../src/conversation/events.ts";
import { formatCost } from "../src/observe/explain.ts";
import { language } from "./preferences.ts";
import { t } from "./text/index.ts";

export const NONE = "–";

const time = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;

export const compact = new Intl.NumberFormat(language, { notation: "compact", maximumFractionDigits: 1 }).format;
export const whole = new Intl.NumberFormat(language).format;
export const dateTime = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "medium" }).format;
export const clock = new Intl.DateTimeFormat(language, time).format;
export const day = new Intl.DateTimeFormat(language, { month: "short", day: "numeric" }).format;
export const dayAndClock = new Intl.DateTimeFormat(language, { month: "short", day: "numeric", ...time }).format;
export const inList = (names: readonly string[]) => new Intl.ListFormat(language).format(names);

/** A time that is still to come, with its day unless that is plain. */
export const upcoming = (at: number) => (at - Date.now() < 12 * 3_600_000 ? clock(at) : dayAndClock(at));

export const percent = (share: number | null) => (share === null ? NONE : `${Math.round(share * 100)}%`);
export const cost = (sum: { cost: number | null; unpriced: number }) => formatCost(sum) ?? t.common.unknown;
export const dollars = (amount: number) => cost({ cost: amount, unpriced: 0 });
export const ratio = (part: number, total: number) => (total > 0 ? part / total : null);
export const tokensOf = (usage: Usage) => inputTokens(usage) + usage.output;
export const cacheHitsOf = (usage: Usage) => ratio(usage.cacheRead, inputTokens(usage));

/** Leaves out the parts that are absent. */
export const dotted = (...parts: (string | number | false | null | undefined)[]) => parts.filter(Boolean).join(" · ");

export function bytes(size: number): string {
  return size < 1e6 ? `${Math.ceil(size / 1e3)} kB` : `${(size / 1e6).toFixed(size < 1e7 ? 1 : 0)} MB`;
}

export function duration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)} ${t.units.ms}`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)} ${t.units.s}`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} ${t.units.min}` : `${(ms / 3_600_000).toFixed(1)} ${t.units.h}`;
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
