import { useMemo } from "preact/hooks";
import { emptyTally, type Range, type UsageReport, type UsageTotal } from "../../src/store/records/usage.ts";
import { useResource } from "../api.ts";
import { Loaded } from "../components/notices.tsx";
import { inZone, type RangeWords } from "../components/range.tsx";
import {
  cacheHitsOf,
  clock,
  compact,
  cost,
  day,
  dollars,
  duration,
  percent,
  ratio,
  tokensOf,
  whole,
} from "../format.ts";
import { changeQuery, queryString } from "../route.ts";
import { t } from "../text/index.ts";
import { Chart } from "./chart.tsx";
import { periodOf, periodStarts, wordsFor } from "./periods.ts";
import { latency, refreshOf } from "./usage.tsx";

export function UsageCharts({ words, range }: { words: RangeWords; range: Range }) {
  const report = useResource<UsageReport>(
    `usage${queryString(inZone({ ...words, by: periodOf(range) }))}`,
    refreshOf(words),
  );
  return (
    <div class="charts">
      <Loaded resource={report}>{(loaded) => <Charts {...loaded} />}</Loaded>
    </div>
  );
}

function Charts({ range, rows, total }: UsageReport) {
  const period = periodOf(range);
  const latest = rows.at(-1)?.at ?? 0;
  const starts = useMemo(() => periodStarts(range, period, latest), [range.since, range.until, latest]);
  const sums = starts.map((start) => rows.find(({ at }) => at === start) ?? emptyTally());
  const series = (value: (sum: UsageTotal) => number | null) => ({
    labels: starts.map((at) => (period === "day" ? day(at) : clock(at))),
    values: sums.map(value),
    onChoose: (index: number) => changeQuery(wordsFor(period, starts[index] ?? range.since, range)),
  });
  return (
    <>
      <Chart
        {...series(tokensOf)}
        title={t.usage.tokens}
        total={compact(tokensOf(total))}
        kind="bars"
        color="#14a394"
        format={whole}
        tick={compact}
      />
      <Chart
        {...series((sum) => sum.cost)}
        title={t.usage.cost}
        total={cost(total)}
        kind="bars"
        color="#6474e5"
        format={dollars}
        tick={(amount) => `$${Number(amount.toPrecision(3))}`}
      />
      <Chart
        {...series(cacheHitsOf)}
        title={t.usage.cacheHits}
        total={percent(cacheHitsOf(total))}
        kind="line"
        color="#14a394"
        format={percent}
        tick={percent}
        max={1}
      />
      <Chart
        {...series((sum) => ratio(sum.firstContentMs, sum.answered))}
        title={t.usage.latency}
        total={latency(total)}
        kind="line"
        color="#6474e5"
        format={duration}
        tick={(ms) => `${Number((ms / 1000).toPrecision(2))} ${t.units.s}`}
      />
    </>
  );
}
