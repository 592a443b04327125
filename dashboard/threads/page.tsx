import type { ThreadView } from "../../src/inbox/thread-views.ts";
import { PageHeader } from "../components/frame.tsx";
import { Chips, Filter, FollowSwitch, PAGE_SIZE, SearchBox, StillList } from "../components/list.tsx";
import { ProjectFilter, ProjectName } from "../components/names.tsx";
import { Badge, Empty, NoMatch, When } from "../components/notices.tsx";
import { type Column, Table } from "../components/table.tsx";
import { NONE, upcoming } from "../format.ts";
import { linkTo, pick, queryString, useRoute } from "../route.ts";
import { t } from "../text/index.ts";

export type ThreadList = { threads: ThreadView[]; next?: string };

const FILTERS = ["q", "project", "running", "tenant", "after"];

const COLUMNS: Column<ThreadView>[] = [
  { title: t.common.thread, class: "main", cell: (thread) => <ThreadName thread={thread} /> },
  { title: t.common.project, cell: (thread) => <ProjectName project={thread.project} /> },
  { title: t.turns.target, cell: (thread) => thread.target ?? NONE },
  { title: t.threads.lastActive, class: "figure muted", cell: (thread) => <When at={thread.updatedAt} /> },
];

const keyOf = ({ tenant, id }: ThreadView) => `${tenant} ${id}`;

export function ThreadsPage() {
  const { query } = useRoute();
  const filtered = FILTERS.some((name) => query[name] !== undefined);
  return (
    <>
      <PageHeader title={t.pages.threads} about={t.threads.about} />
      <search class="row filters">
        <SearchBox label={t.lists.search} example={t.threads.example} />
        <ProjectFilter />
        <Filter name="running" label={t.threads.state} all={t.threads.anyState} options={t.threads.activity} />
        <Chips labels={{ tenant: t.common.tenant }} />
      </search>
      <div class="card">
        <StillList<ThreadView, ThreadList>
          path={`threads${queryString({ ...pick(query, FILTERS), limit: PAGE_SIZE })}`}
          rowsOf={({ threads }) => threads}
          keyOf={keyOf}
          follow={query.follow !== undefined}
          tools={<FollowSwitch />}
          empty={filtered ? <NoMatch /> : <Empty title={t.threads.none} next={t.common.startAgent} />}
        >
          {(threads) => <Table rows={threads} columns={COLUMNS} keyOf={keyOf} />}
        </StillList>
      </div>
    </>
  );
}

function ThreadName({ thread }: { thread: ThreadView }) {
  const { id, tenant, prompt, state, waiting, pending, parent } = thread;
  return (
    <>
      <a class="name clamped" title={prompt ?? undefined} href={linkTo("threads", { id, tenant })}>
        {prompt || id}
      </a>
      <div class="row">
        {prompt && <small class="id">{id}</small>}
        {state === "running" && <Badge tone="good">{t.threads.states.running}</Badge>}
        {waiting && <Badge tone="warn">{t.threads.waitingUntil(upcoming(waiting.until))}</Badge>}
        {pending > 0 && <Badge tone="info">{t.threads.pending(pending)}</Badge>}
        {parent !== null && <Badge>{t.threads.child}</Badge>}
        {tenant !== "default" && <Badge>{tenant}</Badge>}
      </div>
    </>
  );
}
