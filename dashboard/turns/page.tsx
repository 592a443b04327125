import { useState } from "preact/hooks";
import type { TurnRecord } from "../../src/store/records/turn.ts";
import { useResource } from "../api.ts";
import { PAGE_SIZE, PageHeader, Pager } from "../components/frame.tsx";
import { Empty, Loaded } from "../components/notices.tsx";
import { t } from "../text/index.ts";
import { Turn, TurnHeadings } from "./turn.tsx";

export function TurnsPage() {
  const [offset, setOffset] = useState(0);
  const turns = useResource<{ turns: TurnRecord[] }>(`turns?limit=${PAGE_SIZE}&offset=${offset}`, 1_000);
  return (
    <>
      <PageHeader title={t.pages.turns} about={t.turns.about} />
      <Loaded resource={turns}>
        {({ turns }) => (
          <>
            <div class="card">
              {turns.length === 0 ? <Empty title={t.turns.none} next={t.common.startAgent} /> : <TurnHeadings />}
              {turns.map((turn) => (
                <Turn key={turn.id} turn={turn} />
              ))}
            </div>
            <Pager
              offset={offset}
              shown={turns.filter(({ outcome }) => outcome !== "running").length}
              onChange={setOffset}
            />
          </>
        )}
      </Loaded>
    </>
  );
}
