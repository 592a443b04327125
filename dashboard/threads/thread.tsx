import type { ThreadDescription } from "../../src/inbox/thread-views.ts";
import type { TurnRecord } from "../../src/store/records/turn.ts";
import type { UsageReport } from "../../src/store/records/usage.ts";
import { call, useResource } from "../api.ts";
import { ConfirmButton, DialogButton } from "../components/dialog.tsx";
import { Card, Facts, PageHeader } from "../components/frame.tsx";
import { PAGE_SIZE, StillList } from "../components/list.tsx";
import { ProjectName } from "../components/names.tsx";
import { Empty, Loaded } from "../components/notices.tsx";
import { inZone, RangePicker, useRange } from "../components/range.tsx";
import { cacheHitsOf, compact, cost, dateTime, dollars, percent, tokensOf, whole } from "../format.ts";
import { linkTo, pick, queryString, useRoute } from "../route.ts";
import { RulesInForce } from "../routing/rules.tsx";
import { t } from "../text/index.ts";
import { type TurnList, TurnOrder } from "../turns/page.tsx";
import { Inbox } from "./inbox.tsx";
import { MoveDialog, Moves } from "./move.tsx";
import { Timeline } from "./timeline.tsx";
import { describeWait } from "./waiting.tsx";

const REFRESH_MS = 1_500;

export function ThreadPage({ id, tenant }: { id: string; tenant: string | undefined }) {
  const path = (rest = "") => `threads/${encodeURIComponent(id)}${rest}${queryString({ tenant })}`;
  const resource = useResource<ThreadDescription>(path(), REFRESH_MS);
  async function remove() {
    await call("DELETE", path());
    location.replace(linkTo("threads"));
  }
  return (
    <>
      <a class="back" href={linkTo("threads")}>
        ← {t.pages.threads}
      </a>
      <Loaded resource={resource} missing={t.threads.gone}>
        {(thread) => (
          <>
            <PageHeader title={thread.prompt || id}>
              <div class="row">
                <DialogButton label={t.threads.move}>
                  {(closing) => (
                    <MoveDialog {...closing} movedTo={thread.movedTo} path={path("/move")} onChange={resource.reload} />
                  )}
                </DialogButton>
                <ConfirmButton
                  label={t.common.delete}
                  title={t.threads.deleteTitle}
                  warning={`${t.threads.deleteWarning} ${thread.running ? t.threads.deleteLive : t.threads.deleteIdle}`}
                  onConfirm={remove}
                />
              </div>
            </PageHeader>
            {thread.waiting && <p class="notice demo">{describeWait(thread.waiting)}</p>}
            <ThreadFacts thread={thread} />
            {thread.project && <RulesInForce project={thread.project} />}
            <Inbox entries={thread.inbox} running={thread.running} path={path} onChange={resource.reload} />
            <ThreadTurns thread={thread} />
            <Moves moves={thread.moves} />
          </>
        )}
      </Loaded>
    </>
  );
}

function ThreadFacts({ thread }: { thread: ThreadDescription }) {
  const { parent, tenant, project } = thread;
  return (
    <div class="card padded">
      <Facts
        facts={[
          [t.common.thread, thread.id],
          [t.threads.state, t.threads.states[thread.state]],
          [t.turns.target, thread.target],
          [t.threads.movedTo, thread.movedTo],
          [t.common.client, t.protocols[thread.protocol]],
          [t.common.project, project && <ProjectName project={project} />],
          [t.threads.directory, thread.directory !== project && thread.directory],
          [t.turns.started, dateTime(thread.createdAt)],
          [t.threads.parent, parent && <a href={linkTo("threads", { id: parent, tenant })}>{parent}</a>],
          [t.common.tenant, tenant !== "default" && tenant],
        ]}
      />
    </div>
  );
}

function ThreadTurns({ thread: { id, tenant, createdAt } }: { thread: ThreadDescription }) {
  const { query } = useRoute();
  const range = useRange();
  const scope = inZone({ ...range, thread: id, tenant });
  const usage = useResource<UsageReport>(
    `usage${queryString({ ...scope, since: range.since ?? Math.floor(createdAt) })}`,
    5_000,
  );
  const total = usage.data?.total;
  return (
    <Card title={t.threads.timeline} actions={<RangePicker range={range} presets={["all", "today", "yesterday"]} />}>
      <div class="padded sums">
        {total && (
          <Facts
            facts={[
              [t.usage.cost, cost(total)],
              [t.misses.title, total.misses > 0 && `${whole(total.misses)} · ${dollars(total.missCost)}`],
              [t.usage.turns, whole(total.turns)],
              [t.usage.tokens, compact(tokensOf(total))],
              [t.usage.cacheHits, percent(cacheHitsOf(total))],
            ]}
          />
        )}
      </div>
      <StillList<TurnRecord, TurnList>
        path={`turns${queryString({ ...scope, ...pick(query, ["order", "after"]), limit: PAGE_SIZE })}`}
        rowsOf={({ turns }) => turns}
        keyOf={(turn) => turn.id}
        follow
        tools={<TurnOrder />}
        empty={<Empty title={t.threads.noTurnsHere} next={t.threads.noTurns} />}
      >
        {(turns) => <Timeline turns={turns} inOrder={query.order !== "cost"} />}
      </StillList>
    </Card>
  );
}
