import type { InboxEntry } from "../../src/store/records/threads.ts";
import type { TurnRecord } from "../../src/store/records/turn.ts";
import { call, useResource } from "../api.ts";
import { ConfirmButton } from "../components/form.tsx";
import { Card, Facts, PageHeader } from "../components/frame.tsx";
import { Loaded } from "../components/notices.tsx";
import { dateTime } from "../format.ts";
import { linkTo, queryString } from "../route.ts";
import { t } from "../text/index.ts";
import { Inbox } from "./inbox.tsx";
import type { Thread } from "./page.tsx";
import { Timeline } from "./timeline.tsx";

const REFRESH_MS = 1_500;
const MAX_TURNS = 200;

export function ThreadPage({ id, tenant }: { id: string; tenant: string | undefined }) {
  const path = (rest = "") => `threads/${encodeURIComponent(id)}${rest}${queryString({ tenant })}`;
  const thread = useResource<Thread & { inbox: InboxEntry[] }>(path(), REFRESH_MS);
  const turnsPath = `turns${queryString({ thread: id, tenant, limit: MAX_TURNS })}`;
  const turns = useResource<{ turns: TurnRecord[] }>(turnsPath, REFRESH_MS);
  async function remove() {
    await call("DELETE", path());
    location.hash = linkTo("threads");
  }
  return (
    <>
      <a class="back" href={linkTo("threads")}>
        ← {t.pages.threads}
      </a>
      <Loaded resource={thread}>
        {(record) => (
          <>
            <PageHeader title={record.prompt || id}>
              <ConfirmButton
                label={t.common.delete}
                title={t.threads.deleteTitle}
                warning={t.threads.deleteWarning}
                onConfirm={remove}
              />
            </PageHeader>
            <ThreadFacts thread={record} />
            <Inbox entries={record.inbox} running={record.running} path={path} onChange={thread.reload} />
            <Card title={t.threads.timeline}>
              <Loaded resource={turns}>{({ turns }) => <Timeline turns={turns} />}</Loaded>
              {(turns.data?.turns.length ?? 0) >= MAX_TURNS && (
                <p class="footnote">{t.threads.latestOnly(MAX_TURNS)}</p>
              )}
            </Card>
          </>
        )}
      </Loaded>
    </>
  );
}

function ThreadFacts({ thread }: { thread: Thread }) {
  const { parent, tenant } = thread;
  return (
    <div class="card padded">
      <Facts
        facts={[
          [t.common.thread, thread.id],
          [t.threads.state, thread.running ? t.threads.running : t.threads.idle],
          [t.turns.target, thread.target],
          [t.common.client, t.protocols[thread.protocol]],
          [t.common.project, thread.project],
          [t.threads.directory, thread.directory !== thread.project && thread.directory],
          [t.turns.started, dateTime(thread.createdAt)],
          [t.threads.parent, parent && <a href={linkTo("threads", { id: parent, tenant })}>{parent}</a>],
          [t.common.tenant, tenant !== "default" && tenant],
        ]}
      />
    </div>
  );
}
