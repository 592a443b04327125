import { useState } from "preact/hooks";
import { inputTokens } from "../../src/conversation/events.ts";
import { formatDuration } from "../../src/observe/explain.ts";
import type { UsageReport, UsageRow, UsageTotal } from "../../src/store/records/usage.ts";
import { useResource } from "../api.ts";
import { Card, Segments } from "../components/frame.tsx";
import { Empty, Loaded, Prose } from "../components/notices.tsx";
import { type Column, Table } from "../components/table.tsx";
import { clock, compact, cost, day, dollars, NONE, percent, ratio, whole } from "../format.ts";
import { accountLabel, type Provider } from "../providers/accounts.tsx";
import { t } from "../text/index.ts";
import { Chart } from "./chart.tsx";
import { periodStarts, type Range, sumByPeriod } from "./periods.ts";

const REFRESH_MS = 5_000;

const tokensOf = (sum: UsageTotal) => inputTokens(sum) + sum.output;
const cacheHitsOf = (sum: UsageTotal) => ratio(sum.cacheRead, inputTokens(sum));
const latencyOf = (sum: UsageTotal) => ratio(sum.firstContentMs, sum.answered);
const latency = (sum: UsageTotal) => (sum.answered > 0 ? formatDuration(sum.firstContentMs / sum.answered) : NONE);

export function UsageCharts({ range }: { range: Range }) {
  const starts = periodStarts(range, Date.now());
  const hours = useResource<UsageReport>(`usage?by=hour&since=${starts[0]}`, REFRESH_MS, range);
  return (
    <Loaded resource={hours}>
      {(report) =>
        report.rows.length === 0 ? (
          <div class="card">
            <Empty title={t.usage.none} next={t.common.startAgent} />
          </div>
        ) : (
          <Charts report={report} starts={starts} label={range === "day" ? clock : day} />
        )
      }
    </Loaded>
  );
}

function Charts(props: { report: UsageReport; starts: number[]; label(at: number): string }) {
  const { rows, total } = props.report;
  const periods = sumByPeriod(props.starts, rows);
  const labels = props.starts.map((at) => props.label(at));
  const series = (value: (sum: UsageTotal) => number | null) => ({ labels, values: periods.map(value) });
  return (
    <div class="charts">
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
        {...series((sum) => (sum.cost === 0 && sum.unpriced > 0 ? null : sum.cost))}
        title={t.usage.cost}
        total={cost(total)}
        kind="bars"
        color="#6474e5"
        format={dollars}
        tick={(amount) => `$${Number(amount.toPrecision(2))}`}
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
        {...series(latencyOf)}
        title={t.usage.latency}
        total={latency(total)}
        kind="line"
        color="#6474e5"
        format={formatDuration}
        tick={(ms) => `${Number((ms / 1000).toPrecision(2))} s`}
      />
    </div>
  );
}

type Group = keyof typeof t.usage.groups;

const FIGURES: Column<UsageRow>[] = [
  { title: t.usage.turns, class: "figure", cell: (row) => whole(row.turns) },
  { title: t.usage.input, class: "figure wide", cell: (row) => compact(inputTokens(row)) },
  { title: t.usage.output, class: "figure wide", cell: (row) => compact(row.output) },
  { title: t.usage.cacheHits, class: "figure wide", cell: (row) => percent(cacheHitsOf(row)) },
  { title: t.usage.latency, class: "figure wide", cell: latency },
  { title: t.usage.cost, class: "figure", cell: cost },
];

export function UsageTable({ range, providers }: { range: Range; providers: readonly Provider[] }) {
  const [since] = periodStarts(range, Date.now());
  const [by, setBy] = useState<Group>("model");
  const report = useResource<UsageReport>(`usage?by=${by}&since=${since}`, REFRESH_MS, by);
  const names: Record<Group, (row: UsageRow) => string> = {
    model: (row) => `${row.provider}/${row.model}`,
    account: (row) => `${row.provider} · ${accountLabel(providers, row)}`,
    project: (row) => row.project || t.common.noProject,
    tenant: (row) => row.tenant ?? NONE,
  };
  const groups = <Segments label={t.usage.groupBy} options={t.usage.groups} value={by} onChange={setBy} />;
  const keyOf = (row: UsageRow) => `${names[by](row)} ${row.account}`;
  if (report.data?.rows.length === 0) return null;
  return (
    <Card title={t.usage.title} actions={groups}>
      <Loaded resource={report}>
        {({ rows, total }) => (
          <>
            <Table rows={rows} keyOf={keyOf} columns={[{ title: t.usage.groups[by], cell: names[by] }, ...FIGURES]} />
            {total.unpriced > 0 && (
              <p class="footnote">
                <Prose text={t.usage.unpriced(total.unpriced)} />
              </p>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
