import type { Memory } from "../../src/store/records/memory.ts";
import { useResource } from "../api.ts";
import { Card } from "../components/frame.tsx";
import { Pager, useOffset } from "../components/list.tsx";
import { Loaded } from "../components/notices.tsx";
import { linkTo, queryString, useRoute } from "../route.ts";
import { t } from "../text/index.ts";
import { type Forget, HitItem } from "./hits.tsx";
import { useMemoryPath } from "./path.ts";

const PAGE_SIZE = 50;
const SNIPPET = 400;

/** What is remembered of one thread, in order. */
export function Transcript({ thread, forget }: { thread: string; forget: Forget }) {
  const { tenant } = useRoute().query;
  const offset = useOffset();
  const path = `threads/${encodeURIComponent(thread)}`;
  const list = useResource<{ memories: Memory[] }>(useMemoryPath()(path, { offset, limit: PAGE_SIZE + 1 }));
  const isLive = useResource(`${path}${queryString({ tenant })}`).data !== undefined;
  const link = isLive && <a href={linkTo("threads", { id: thread, tenant })}>{t.memory.openThread}</a>;
  const snippetOf = (text: string) => (text.length > SNIPPET ? `${text.slice(0, SNIPPET)}…` : text);
  return (
    <Card title={t.memory.transcript} actions={link}>
      <Loaded resource={list}>
        {({ memories }) => (
          <>
            <ul class="list">
              {memories.length === 0 && <li class="muted">{t.memory.none}</li>}
              {memories.slice(0, PAGE_SIZE).map((memory) => (
                <HitItem
                  key={memory.id}
                  hit={{ ...memory, snippet: snippetOf(memory.text) }}
                  onForget={() => forget({ ids: [memory.id] }).then(list.reload)}
                />
              ))}
            </ul>
            <Pager next={memories.length > PAGE_SIZE ? offset + PAGE_SIZE : undefined} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
