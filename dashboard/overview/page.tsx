import { useState } from "preact/hooks";
import { Card, PageHeader, Segments } from "../components/frame.tsx";
import { Empty, Loaded } from "../components/notices.tsx";
import { ProviderHealth, useProviders } from "../providers/accounts.tsx";
import { linkTo } from "../route.ts";
import { t } from "../text/index.ts";
import type { Range } from "./periods.ts";
import { RetentionPanel } from "./retention.tsx";
import { UsageCharts, UsageTable } from "./usage.tsx";

export function OverviewPage() {
  const [range, setRange] = useState<Range>("day");
  const providers = useProviders();
  const manage = <a href={linkTo("providers")}>{t.providers.manage}</a>;
  return (
    <>
      <PageHeader title={t.pages.overview}>
        <Segments label={t.usage.range} options={t.usage.ranges} value={range} onChange={setRange} />
      </PageHeader>
      <UsageCharts range={range} />
      <div class="columns">
        <Card title={t.providers.health} actions={manage}>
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
        <RetentionPanel />
      </div>
      <UsageTable range={range} providers={providers.data?.providers ?? []} />
    </>
  );
}
