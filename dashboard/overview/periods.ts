import { DAY_MS, emptyTally, HOUR_MS, TALLY_FIELDS, type Tally, type UsageRow } from "../../src/store/records/usage.ts";

export type Range = "day" | "week" | "month";

export type Period = Tally & { readonly at: number };

/** When each bar of a range starts: hours for a day, else days on the viewer's clock. */
export function periodStarts(range: Range, now: number): number[] {
  if (range === "day") return Array.from({ length: 24 }, (_, index) => now - (now % HOUR_MS) - (23 - index) * HOUR_MS);
  const days = range === "week" ? 7 : 30;
  const noon = new Date(now).setHours(12, 0, 0, 0);
  return Array.from({ length: days }, (_, index) => new Date(noon - (days - 1 - index) * DAY_MS).setHours(0, 0, 0, 0));
}

export function sumByPeriod(starts: readonly number[], hours: readonly UsageRow[]): Period[] {
  const periods = starts.map((at) => ({ at, ...emptyTally() }));
  for (const hour of hours) {
    const period = periods.findLast(({ at }) => at <= (hour.at ?? 0));
    if (period) for (const field of TALLY_FIELDS) period[field] += hour[field] ?? 0;
  }
  return periods;
}
