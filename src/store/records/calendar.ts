// The dashboard draws its charts with what is here, so it imports nothing of Node's.

/** Every time zone is a whole number of these from UTC, so usage that is counted in them fits anyone's days. */
export const QUARTER_MS = 900_000;
export const HOUR_MS = 4 * QUARTER_MS;
export const DAY_MS = 24 * HOUR_MS;

/** No clock is further ahead of UTC than this. */
const FURTHEST_AHEAD_MS = 14 * HOUR_MS;

export type Period = "hour" | "day";

export const startOfQuarter = (at: number): number => at - (at % QUARTER_MS);

/** `date` is like `2026-01-31`. */
export function addDays(date: string, days: number): string {
  return new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);
}

/** The hours and days of one time zone. */
export class Calendar {
  readonly timeZone: string;
  readonly #format: Intl.DateTimeFormat;

  /** Throws a `RangeError` for an unknown zone. Without one, it is this machine's. */
  constructor(timeZone?: string) {
    const two = "2-digit";
    this.#format = new Intl.DateTimeFormat("en-US", {
      ...{ timeZone, hourCycle: "h23" },
      ...{ year: "numeric", month: two, day: two, hour: two, minute: two },
    });
    // A machine whose zone is not set up has no name for it, and runs on UTC.
    const name: string | undefined = this.#format.resolvedOptions().timeZone;
    this.timeZone = timeZone ?? (name === undefined || name === "Etc/Unknown" ? "UTC" : name);
  }

  /** What a clock there shows, such as `2026-01-31 14:05`. */
  clockAt(at: number): string {
    const { year, month, day, hour, minute } = Object.fromEntries(
      this.#format.formatToParts(at).map(({ type, value }) => [type, value]),
    );
    return `${year}-${month}-${day} ${hour}:${minute}`;
  }

  dateAt(at: number): string {
    return this.clockAt(at).slice(0, 10);
  }

  /** When the clock first shows this or later: some days have no midnight, and some have one hour twice. */
  reaches(date: string, time = "00:00"): number {
    const wanted = `${date} ${time}`;
    let at = startOfQuarter(Date.parse(`${date}T${time}Z`)) - FURTHEST_AHEAD_MS;
    while (this.clockAt(at + HOUR_MS) < wanted) at += HOUR_MS;
    while (this.clockAt(at) < wanted) at += QUARTER_MS;
    return at;
  }

  startOf(period: Period, at: number): number {
    if (period === "day") return this.reaches(this.dateAt(at));
    const quarter = startOfQuarter(at);
    return quarter - Number(this.clockAt(quarter).slice(-2)) * 60_000;
  }

  /** The start of the next one. */
  endOf(period: Period, at: number): number {
    return period === "day" ? this.reaches(addDays(this.dateAt(at), 1)) : this.startOf("hour", at) + HOUR_MS;
  }
}
