import { useState } from "preact/hooks";
import type { Memory } from "../../src/store/records/memory.ts";
import { useResource } from "../api.ts";
import { ConfirmButton } from "../components/dialog.tsx";
import { Card } from "../components/frame.tsx";
import { Pager, useOffset } from "../components/list.tsx";
import { ProjectName } from "../components/names.tsx";
import { Badge, Empty, Loaded, When } from "../components/notices.tsx";
import { linkTo, useRoute } from "../route.ts";
import { t } from "../text/index.ts";
import { useMemoryPath } from "./path.ts";

export type Hit = Omit<Memory, "previous" | "next"> & { snippet: string };
export type Forget = (selection: { ids: string[] } | { project: string | null }) => Promise<void>;

const PAGE_SIZE = 30;

export function Hits({ forget }: { forget: Forget }) {
  const { q, project, thread } = useRoute().query;
  const offset = useOffset();
  const found = useResource<{ hits: Hit[] }>(
    useMemoryPath()("search", { q, project, thread, offset, limit: PAGE_SIZE + 1 }),
  );
  return (
    <Card title={t.memory.results}>
      <Loaded resource={found}>
        {({ hits }) => (
          <>
            {hits.length === 0 && <Empty title={t.memory.noHits} next={t.memory.tryAgain} />}
            <ul class="list">
              {hits.slice(0, PAGE_SIZE).map((hit) => (
                <HitItem key={hit.id} hit={hit} onForget={() => forget({ ids: [hit.id] }).then(found.reload)} />
              ))}
            </ul>
            <Pager next={hits.length > PAGE_SIZE ? offset + PAGE_SIZE : undefined} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

/** A thread's link leads to what is remembered of it, which an imported or expired thread has too. */
export function HitItem({ hit, onForget }: { hit: Hit; onForget(): Promise<void> }) {
  const { tenant, thread } = useRoute().query;
  const [expanded, setExpanded] = useState(false);
  const { forget, forgetTitle, forgetWarning } = t.memory;
  return (
    <li class="hit">
      <div class="stack tight grow">
        <p class="verbatim">{expanded ? hit.text : hit.snippet}</p>
        <div class="row muted">
          <Badge>{t.memory.roles[hit.role]}</Badge>
          {thread === undefined && (
            <>
              <ProjectName project={hit.project} />
              <a href={linkTo("memory", { thread: hit.thread, tenant })}>{hit.thread}</a>
            </>
          )}
          <When at={hit.at} />
          {hit.text !== hit.snippet && (
            <button type="button" class="link" aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>
              {expanded ? t.common.showLess : t.common.showAll}
            </button>
          )}
        </div>
      </div>
      <ConfirmButton label={forget} title={forgetTitle} warning={forgetWarning} onConfirm={onForget} />
    </li>
  );
}
