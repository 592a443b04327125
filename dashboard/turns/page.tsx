import type { TurnRecord } from "../../src/store/records/turn.ts";
import { PageHeader, Segments } from "../components/frame.tsx";
import { Chips, Filter, FollowSwitch, PAGE_SIZE, SearchBox, StillList } from "../components/list.tsx";
import { ProjectFilter } from "../components/names.tsx";
import { Empty, NoMatch } from "../components/notices.tsx";
import { inZone, RangePicker, useRange } from "../components/range.tsx";
import { changeQuery, pick, queryString, useRoute } from "../route.ts";
import { t } from "../text/index.ts";
import { CaptureSwitch } from "./capture.tsx";
import { Turn, TurnHeadings } from "./turn.tsx";

export type TurnList = { turns: TurnRecord[]; next?: string };

const CHIPS = {
  thread: t.common.thread,
  tenant: t.common.tenant,
  provider: t.usage.groups.provider,
  model: t.usage.groups.model,
  account: t.usage.groups.account,
  keyId: t.usage.groups.key,
};
const FILTERS = ["q", "project", "outcome", "purpose", "cause", "since", "until", ...Object.keys(CHIPS)];

export function TurnsPage() {
  const { query } = useRoute();
  const asked = inZone({ ...pick(query, [...FILTERS, "order", "after"]), limit: PAGE_SIZE });
  const filtered = [...FILTERS, "after"].some((name) => query[name] !== undefined);
  const causes = { any: t.misses.any, ...t.misses.causes };
  return (
    <>
      <PageHeader title={t.pages.turns} about={t.turns.about}>
        <RangePicker range={useRange()} presets={["all", "today", "yesterday", "7d"]} />
      </PageHeader>
      <CaptureSwitch />
      <search class="row filters">
        <SearchBox label={t.lists.search} example={t.turns.example} />
        <ProjectFilter />
        <Filter name="outcome" label={t.turns.outcome} all={t.turns.anyOutcome} options={t.turns.outcomes} />
        <Filter name="purpose" label={t.usage.groups.purpose} all={t.turns.anyPurpose} options={t.turns.purposes} />
        <Filter name="cause" label={t.misses.title} all={t.misses.all} options={causes} />
        <Chips labels={CHIPS} />
      </search>
      <div class="card">
        <StillList<TurnRecord, TurnList>
          path={`turns${queryString(asked)}`}
          rowsOf={({ turns }) => turns}
          keyOf={({ id }) => id}
          follow={query.follow !== undefined}
          costly={filtered || query.order !== undefined}
          tools={
            <>
              <TurnOrder />
              <FollowSwitch />
            </>
          }
          empty={filtered ? <NoMatch /> : <Empty title={t.turns.none} next={t.common.startAgent} />}
        >
          {(turns) => (
            <>
              <TurnHeadings />
              {turns.map((turn) => (
                <Turn key={turn.id} turn={turn} withProject />
              ))}
            </>
          )}
        </StillList>
      </div>
    </>
  );
}

export function TurnOrder() {
  return (
    <Segments
      label={t.turns.order}
      options={t.turns.orders}
      value={useRoute().query.order === "cost" ? "cost" : "newest"}
      onChange={(order) => changeQuery({ order: order === "cost" ? order : undefined })}
    />
  );
}
