import { useState } from "preact/hooks";
import type { ThreadRecord } from "../../src/store/records/threads.ts";
import { useResource } from "../api.ts";
import { PAGE_SIZE, PageHeader, Pager } from "../components/frame.tsx";
import { Badge, Empty, Loaded, When } from "../components/notices.tsx";
import { type Column, Table } from "../components/table.tsx";
import { NONE } from "../format.ts";
import { linkTo } from "../route.ts";
import { t } from "../text/index.ts";

export type Thread = Omit<ThreadRecord, "epoch" | "revision" | "affinity">;
type Listed = Thread & { readonly pending: number };

const COLUMNS: Column<Listed>[] = [
  { title: t.common.thread, cell: (thread) => <ThreadName thread={thread} /> },
  { title: t.common.project, class: "wide", cell: (thread) => thread.project ?? NONE },
  { title: t.turns.target, class: "wide", cell: (thread) => thread.target ?? NONE },
  { title: t.threads.lastActive, class: "figure muted", cell: (thread) => <When at={thread.updatedAt} /> },
];

export function ThreadsPage() {
  const [offset, setOffset] = useState(0);
  const threads = useResource<{ threads: Listed[] }>(`threads?limit=${PAGE_SIZE}&offset=${offset}`, 2_000);
  return (
    <>
      <PageHeader title={t.pages.threads} about={t.threads.about} />
      <Loaded resource={threads}>
        {({ threads }) => (
          <>
            <div class="card">
              {threads.length === 0 ? (
                <Empty title={t.threads.none} next={t.common.startAgent} />
              ) : (
                <Table rows={threads} columns={COLUMNS} keyOf={({ tenant, id }) => `${tenant} ${id}`} />
              )}
            </div>
            <Pager offset={offset} shown={threads.length} onChange={setOffset} />
          </>
        )}
      </Loaded>
    </>
  );
}

function ThreadName({ thread }: { thread: Listed }) {
  const { id, tenant, prompt, running, pending, parent } = thread;
  return (
    <>
      <div class="row">
        <a class="name" href={linkTo("threads", { id, tenant })}>
          {prompt || id}
        </a>
        {running && <Badge tone="good">{t.threads.running}</Badge>}
        {pending > 0 && <Badge tone="info">{t.threads.pending(pending)}</Badge>}
        {parent !== null && <Badge>{t.threads.child}</Badge>}
        {tenant !== "default" && <Badge>{tenant}</Badge>}
      </div>
      {prompt && <small class="id">{id}</small>}
    </>
  );
}
