import type { ComponentChildren } from "preact";
import { inputTokens } from "../../src/conversation/events.ts";
import type { Range, UsageGroup, UsageReport, UsageRow, UsageTotal } from "../../src/store/records/usage.ts";
import { useResource } from "../api.ts";
import { Card, Segments } from "../components/frame.tsx";
import { ProjectName } from "../components/names.tsx";
import { Loaded, Prose } from "../components/notices.tsx";
import { inZone, type RangeWords } from "../components/range.tsx";
import { type Column, Table } from "../components/table.tsx";
import { cacheHitsOf, cost, day, dayAndClock, duration, NONE, percent, whole } from "../format.ts";
import { accountLabel } from "../providers/accounts.tsx";
import type { Provider, ProviderList } from "../providers/provider.ts";
import { changeQuery, linkTo, type Query, queryString, useRoute } from "../route.ts";
import { t } from "../text/index.ts";
import { ThreadLink } from "./costs.tsx";
import { wordsFor } from "./periods.ts";

const MOST_ROWS = 200;

/** A long range is slow to add up, and slow to change. */
export const refreshOf = ({ since }: RangeWords) => (since === "today" || since === "24h" ? 5_000 : 60_000);

export const latency = (sum: UsageTotal) => (sum.answered > 0 ? duration(sum.firstContentMs / sum.answered) : NONE);

const FIGURES: Column<UsageRow>[] = [
  { title: t.usage.turns, class: "figure", cell: (row) => whole(row.turns) },
  { title: t.usage.calls, class: "figure", cell: (row) => whole(row.attempts) },
  { title: t.usage.input, class: "figure", cell: (row) => whole(inputTokens(row)) },
  { title: t.usage.cacheHits, class: "figure", cell: (row) => percent(cacheHitsOf(row)) },
  { title: t.usage.output, class: "figure", cell: (row) => whole(row.output) },
  { title: t.usage.latency, class: "figure", cell: latency },
  { title: t.usage.cost, class: "figure", cell: cost },
];

type Group = keyof typeof t.usage.groups & UsageGroup;
type Viewed = { words: RangeWords; range: Range };

export function UsageTable(viewed: Viewed) {
  const asked = useRoute().query.by;
  const by = (Object.keys(t.usage.groups) as Group[]).find((group) => group === asked) ?? "model";
  const query = inZone({ ...viewed.words, by, limit: MOST_ROWS });
  const report = useResource<UsageReport>(`usage${queryString(query)}`, refreshOf(viewed.words));
  const providers = useResource<ProviderList>("providers").data?.providers ?? [];
  const groups = (
    <Segments label={t.usage.groupBy} options={t.usage.groups} value={by} onChange={(by) => changeQuery({ by })} />
  );
  return (
    <Card title={t.usage.title} actions={groups}>
      <Loaded resource={report}>
        {({ rows, total }) => {
          const cell = (row: UsageRow) => (row === total ? t.usage.total : nameOf(by, row, viewed, providers));
          return (
            <>
              <Table
                rows={rows}
                total={total}
                keyOf={keyOf}
                columns={[{ title: t.usage.groups[by], cell }, ...FIGURES]}
              />
              {rows.length === MOST_ROWS && <p class="footnote">{t.usage.costliestOnly(MOST_ROWS)}</p>}
              {total.unpriced > 0 && (
                <p class="footnote">
                  <Prose text={t.usage.unpriced(total.unpriced)} />
                </p>
              )}
            </>
          );
        }}
      </Loaded>
    </Card>
  );
}

function keyOf(row: UsageRow, index: number): string {
  const { at, tenant, keyId, project, provider, model, account, thread, purpose } = row;
  return JSON.stringify([
    at,
    tenant,
    keyId,
    project,
    provider,
    model,
    account,
    thread === null ? index : thread,
    purpose,
  ]);
}

/** A row leads to what it is made of: a day to its own overview, and most others to their turns. */
function nameOf(by: Group, row: UsageRow, { words, range }: Viewed, providers: readonly Provider[]): ComponentChildren {
  const { at = 0, tenant, keyId, project, provider, model, account, purpose } = row;
  const toTurns = (name: ComponentChildren, filter: Query) => (
    <a href={linkTo("turns", { ...words, ...filter, order: "cost" })}>{name}</a>
  );
  switch (by) {
    case "model":
      return toTurns(`${provider}/${model}`, { provider, model });
    case "provider":
      return toTurns(provider, { provider });
    case "account":
      return toTurns(`${provider} · ${accountLabel(providers, row)}`, { provider, account });
    case "project":
      return toTurns(<ProjectName project={project} />, { project });
    case "thread":
      return <ThreadLink row={row} words={words} />;
    case "purpose":
      return purpose ? toTurns(t.turns.purposes[purpose], { purpose }) : t.common.unknown;
    case "tenant":
      return toTurns(tenant, { tenant });
    case "key":
      return toTurns(row.keyName ?? (keyId || t.usage.noKey), { tenant, keyId });
    case "day":
    case "hour":
      return <a href={linkTo("overview", wordsFor(by, at, range))}>{by === "day" ? day(at) : dayAndClock(at)}</a>;
  }
}
