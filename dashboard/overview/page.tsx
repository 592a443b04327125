import type { UsageReport } from "../../src/store/records/usage.ts";
import { useResource } from "../api.ts";
import { Card, PageHeader } from "../components/frame.tsx";
import { Empty, Loaded } from "../components/notices.tsx";
import { inZone, RangePicker, type RangeWords, useRange } from "../components/range.tsx";
import { dayAndClock } from "../format.ts";
import { ProviderHealth, useProviders } from "../providers/accounts.tsx";
import { linkTo, queryString } from "../route.ts";
import { t } from "../text/index.ts";
import { WaitingThreads } from "../threads/waiting.tsx";
import { UsageCharts } from "./charts.tsx";
import { CostliestThreads, Misses } from "./costs.tsx";
import { RetentionPanel } from "./retention.tsx";
import { refreshOf, UsageTable } from "./usage.tsx";

const COSTLIEST_THREADS = 5;

export function OverviewPage() {
  const range = useRange("24h");
  return (
    <>
      <PageHeader title={t.pages.overview}>
        <RangePicker range={range} presets={["today", "yesterday", "24h", "7d", "30d"]} />
      </PageHeader>
      <WaitingThreads />
      <Spending words={range} />
      <div class="columns">
        <Health />
        <RetentionPanel />
      </div>
    </>
  );
}

function Spending({ words }: { words: RangeWords }) {
  const query = inZone({ ...words, by: "thread", limit: COSTLIEST_THREADS });
  const report = useResource<UsageReport>(`usage${queryString(query)}`, refreshOf(words));
  return (
    <Loaded resource={report}>
      {({ range, rows, misses }) => (
        <>
          <p class="muted stated">
            {t.usage.stated(dayAndClock(range.since), dayAndClock(range.until), range.timeZone)}
          </p>
          {rows.length === 0 ? (
            <div class="card">
              <Empty title={t.usage.none} next={t.common.startAgent} />
            </div>
          ) : (
            <>
              <UsageCharts words={words} range={range} />
              <div class="columns">
                <CostliestThreads rows={rows} words={words} />
                <Card title={t.misses.title}>
                  <Misses misses={misses} scope={words} />
                </Card>
              </div>
              <UsageTable words={words} range={range} />
            </>
          )}
        </>
      )}
    </Loaded>
  );
}

function Health() {
  const providers = useProviders();
  return (
    <Card title={t.providers.health} actions={<a href={linkTo("providers")}>{t.providers.manage}</a>}>
      <Loaded resource={providers}>
        {({ providers: all }) =>
          all.length === 0 ? (
            <Empty title={t.providers.none} next={t.providers.addFromOverview} />
          ) : (
            <ul class="list">
              {all.map((provider) => (
                <ProviderHealth key={provider.name} provider={provider} onChange={providers.reload} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}
