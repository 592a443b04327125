import { invalidRequest } from "../conversation/failure.ts";
import { addDays, type Calendar, DAY_MS, HOUR_MS, QUARTER_MS, startOfQuarter } from "../store/records/calendar.ts";
import type { Range } from "../store/records/usage.ts";

type End = "since" | "until";

const SPAN_UNITS: Record<string, number> = { h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS };
/** The last moment of the year 9998. Later dates would not sort as text. */
const LATEST = Date.UTC(9999, 0, 1) - 1;

/**
 * The one definition of a range, for the API, the commands and the dashboard. A day counts whole at either end, so
 * `yesterday` to `yesterday` is that day. A span counts back from now, to the start of that hour.
 */
export function resolveRange(words: { since: string; until?: string }, calendar: Calendar, now: number): Range {
  const since = resolveEnd("since", words.since, calendar, now);
  const until =
    words.until === undefined ? calendar.endOf("hour", now) : resolveEnd("until", words.until, calendar, now);
  if (until <= since && /\D/.test(words.until ?? "")) {
    throw invalidRequest(`The range from "${words.since}" until "${words.until}" ends before it starts.`, "until");
  }
  return { since, until: Math.max(since, until), timeZone: calendar.timeZone };
}

function resolveEnd(end: End, given: string, calendar: Calendar, now: number): number {
  const text = given.trim().toLowerCase();
  if (/^\d{1,15}$/.test(text)) return outward(end, Math.min(Number(text), LATEST));
  if (text === "now") return outward(end, now + 1);

  const [, count, unit = ""] = /^(\d+) ?([hdw])$/.exec(text) ?? [];
  if (count) return calendar.startOf("hour", Math.max(0, now - Number(count) * (SPAN_UNITS[unit] ?? 0)));

  const today = calendar.dateAt(now);
  const named = text === "today" ? today : text === "yesterday" ? addDays(today, -1) : text;
  const [, date, hour, minute] = /^(\d{4}-\d\d-\d\d)(?:[t ]([01]\d|2[0-3]):([0-5]\d))?$/.exec(named) ?? [];
  if (date === undefined || !isDate(date)) {
    const forms = "today, yesterday, a span such as 24h or 7d, a date such as 2026-01-31, or 2026-01-31T14:00";
    throw invalidRequest(`"${end}" takes ${forms}, not "${given}".`, end);
  }
  if (hour === undefined) return calendar.reaches(end === "since" ? date : addDays(date, 1));
  return outward(end, calendar.reaches(date, `${hour}:00`) + Number(minute) * 60_000);
}

/** Usage is counted by the quarter of an hour, and a range covers each that it touches. */
function outward(end: End, at: number): number {
  return startOfQuarter(end === "since" ? at : at + QUARTER_MS - 1);
}

/** `Date.parse` takes 30 February. */
function isDate(text: string): boolean {
  const at = Date.parse(text);
  return at >= 0 && at <= LATEST && addDays(text, 0) === text;
}
