import { useLayoutEffect, useRef } from "preact/hooks";
import { addDays, Calendar } from "../../src/store/records/calendar.ts";
import { changeQuery, type Query, useRoute } from "../route.ts";
import { t } from "../text/index.ts";
import { Segments } from "./frame.tsx";

export const calendar = new Calendar();

/** In the words of `throughline usage`. The gateway works out what they mean, for the page as for the command. */
export type RangeWords = { since?: string; until?: string };

const PRESETS = {
  all: { since: undefined, until: undefined },
  today: { since: "today", until: undefined },
  yesterday: { since: "yesterday", until: "yesterday" },
  "24h": { since: "24h", until: undefined },
  "7d": { since: "7d", until: undefined },
  "30d": { since: "30d", until: undefined },
} satisfies Record<keyof typeof t.usage.ranges, RangeWords>;

type Preset = keyof typeof PRESETS;

export function useRange(defaultSince?: string): RangeWords {
  const { since, until } = useRoute().query;
  return { since: since ?? (until === undefined ? defaultSince : undefined), until };
}

export const inZone = (query: Query): Query => ({ ...query, timeZone: calendar.timeZone });

function dateOf(word: string | undefined): string {
  const today = calendar.dateAt(Date.now());
  if (word === "today" || word === "yesterday") return word === "today" ? today : addDays(today, -1);
  return /^\d{4}-\d\d-\d\d/.exec(word ?? "")?.[0] ?? "";
}

export function RangePicker({ range, presets }: { range: RangeWords; presets: readonly Preset[] }) {
  const chosen = presets.find((name) => PRESETS[name].since === range.since && PRESETS[name].until === range.until);
  const dates = { since: dateOf(range.since), until: dateOf(range.until) };
  function changeDate(end: keyof RangeWords, date: string) {
    // A year is typed digit by digit.
    if (date !== "" && date < "2000") return;
    const next = { ...dates, [end]: date };
    const crossed = next.since === "" || (next.until !== "" && next.since > next.until);
    const [since, until] = crossed ? [date, date] : [next.since, next.until];
    changeQuery({ since: since || undefined, until: until || undefined }, "replaceState");
  }
  return (
    <div class="row range">
      <Segments<string>
        label={t.usage.range}
        options={Object.fromEntries(presets.map((name) => [name, t.usage.ranges[name]]))}
        value={chosen ?? ""}
        onChange={(name) => changeQuery(PRESETS[name as Preset])}
      />
      <div class="row dates">
        {(["since", "until"] as const).map((end) => (
          <DateInput key={end} label={t.usage.ends[end]} date={dates[end]} onChange={(date) => changeDate(end, date)} />
        ))}
      </div>
    </div>
  );
}

/** It is set only when `date` changes: to set it on every render would wipe a date that is half typed. */
function DateInput({ label, date, onChange }: { label: string; date: string; onChange(date: string): void }) {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (input.current && input.current.value !== date) input.current.value = date;
  }, [date]);
  return (
    <input
      ref={input}
      type="date"
      max="9998-12-31"
      aria-label={label}
      title={label}
      onChange={({ currentTarget }) => currentTarget.validity.badInput || onChange(currentTarget.value)}
    />
  );
}
