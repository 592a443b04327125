import { DAY_MS, type Period } from "../../src/store/records/calendar.ts";
import type { Range } from "../../src/store/records/usage.ts";
import { calendar, type RangeWords } from "../components/range.tsx";

/** As many days as usage is kept for. */
const MOST_PERIODS = 400;

export const periodOf = ({ since, until }: Range): Period => (until - since > 2.1 * DAY_MS ? "day" : "hour");

/** When each bar of a range starts. Days that are still to come get none. */
export function periodStarts(range: Range, period: Period, latestUsage: number): number[] {
  const end = period === "hour" ? range.until : Math.min(range.until, Math.max(Date.now(), latestUsage + 1));
  const starts: number[] = [];
  for (let at = end; at > range.since && starts.length < MOST_PERIODS; starts.unshift(at)) {
    at = calendar.startOf(period, at - 1);
  }
  return starts;
}

/** The part of a range that one of its bars or rows stands for. */
export function wordsFor(period: Period, at: number, range: Range): RangeWords {
  const end = calendar.endOf(period, at);
  const time = (moment: number) => calendar.clockAt(moment).replace(" ", "T");
  const date = period === "day" ? calendar.dateAt(at) : undefined;
  return {
    since: at < range.since ? time(range.since) : (date ?? time(at)),
    until: date ?? time(Math.min(end, range.until)),
  };
}
