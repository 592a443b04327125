import { totalsOf } from "../../src/observe/explain.ts";
import type { TurnRecord } from "../../src/store/records/turn.ts";
import { useResource } from "../api.ts";
import { PageHeader } from "../components/frame.tsx";
import { Loaded } from "../components/notices.tsx";
import { linkTo } from "../route.ts";
import { t } from "../text/index.ts";
import { Capture } from "./capture.tsx";
import { TurnDetail } from "./detail.tsx";
import { Highlights } from "./turn.tsx";

export function TurnPage({ id }: { id: string }) {
  const resource = useResource<TurnRecord>(`turns/${encodeURIComponent(id)}`, 3_000);
  return (
    <>
      <a class="back" href={linkTo("turns")}>
        ← {t.pages.turns}
      </a>
      <Loaded resource={resource} missing={t.turns.gone}>
        {(turn) => (
          <>
            <PageHeader title={totalsOf(turn).target ?? turn.model}>
              <div class="row">
                <Highlights turn={turn} />
              </div>
            </PageHeader>
            <div class="card padded stack">
              <TurnDetail turn={turn} />
            </div>
            {turn.outcome !== "running" && <Capture turn={turn} />}
          </>
        )}
      </Loaded>
    </>
  );
}
