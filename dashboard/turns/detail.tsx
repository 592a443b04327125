import type { CacheMiss, TurnRecord } from "../../src/store/records/turn.ts";
import { Facts } from "../components/frame.tsx";
import { ProjectName } from "../components/names.tsx";
import { dateTime, dollars, dotted, duration, whole } from "../format.ts";
import { linkTo } from "../route.ts";
import { t } from "../text/index.ts";
import { Attempts } from "./attempts.tsx";
import { ChangedBytes } from "./difference.tsx";

export function TurnDetail({ turn }: { turn: TurnRecord }) {
  const { thread, tenant, project, protocol, recall, firstContentMs, cacheMiss } = turn;
  return (
    <>
      <Facts
        facts={[
          [t.turns.requested, turn.model],
          [t.common.client, protocol && t.protocols[protocol]],
          [t.turns.started, dateTime(turn.startedAt)],
          [t.usage.latency, firstContentMs !== undefined && duration(firstContentMs)],
          [t.common.project, project && <ProjectName project={project} />],
          [t.common.thread, thread && <a href={linkTo("threads", { id: thread, tenant })}>{thread}</a>],
          [t.turns.requestId, turn.id],
          [t.common.tenant, tenant !== "default" && tenant],
          [t.turns.recallLimit, recall?.stopReason && t.recallLimits[recall.stopReason]],
          [t.turns.recallFailure, recall?.failure && `${t.recallFailures[recall.failure]} · ${recall.failure}`],
        ]}
      />
      {turn.refusal && <p class="notice bad">{t.turns.told(turn.refusal)}</p>}
      {cacheMiss && <Miss id={turn.id} miss={cacheMiss} />}
      <Attempts turn={turn} />
    </>
  );
}

function Miss({ id, miss }: { id: string; miss: CacheMiss }) {
  const { cause, detail, item, idleMs, tokens, cost, previous } = miss;
  return (
    <div class="miss stack tight">
      <strong>{t.misses.badge(t.misses.causes[cause])}</strong>
      <p>
        {dotted(
          detail,
          cause === "history" && item !== undefined && t.turns.positions(item + 1, item + 1),
          cause === "idle" && idleMs && duration(idleMs),
          tokens && t.misses.tokens(whole(tokens)),
          cost && t.misses.extra(dollars(cost)),
        )}
        {previous && " · "}
        {previous && <a href={linkTo("turns", { id: previous })}>{t.capture.previous}</a>}
      </p>
      <p class="muted">{t.misses.advice[cause]}</p>
      {cause !== "idle" && cause !== "target" && <ChangedBytes id={id} />}
    </div>
  );
}
