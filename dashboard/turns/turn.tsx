import { useState } from "preact/hooks";
import { inputTokens } from "../../src/conversation/events.ts";
import { formatDuration, totalsOf } from "../../src/observe/explain.ts";
import type { TurnRecord } from "../../src/store/records/turn.ts";
import { Facts } from "../components/frame.tsx";
import { Badge, When } from "../components/notices.tsx";
import { compact, cost, dateTime, NONE } from "../format.ts";
import { linkTo } from "../route.ts";
import { t } from "../text/index.ts";
import { Attempts } from "./attempts.tsx";

export function TurnHeadings() {
  return (
    <div class="turn-line headings" aria-hidden="true">
      <span />
      <span>{t.turns.target}</span>
      <span class="wide">{t.common.project}</span>
      <span class="figure wide">{t.usage.tokens}</span>
      <span class="figure wide">{t.usage.cost}</span>
      <span class="figure wide">{t.turns.duration}</span>
      <span class="figure">{t.turns.started}</span>
    </div>
  );
}

/** One line, which opens to the whole story of the turn. */
export function Turn({ turn }: { turn: TurnRecord }) {
  const [open, setOpen] = useState(false);
  const totals = totalsOf(turn);
  const { usage } = totals;
  return (
    <details class="turn" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="turn-line">
        <span class={`dot ${turn.outcome}`} role="img" aria-label={t.turns.outcomes[turn.outcome]} />
        <span class="row">
          <span class="name">{totals.target ?? turn.model}</span>
          <Highlights turn={turn} />
        </span>
        <span class="muted clipped wide">{turn.project ?? NONE}</span>
        <span class="figure wide">{usage ? compact(inputTokens(usage) + usage.output) : NONE}</span>
        <span class="figure wide">{usage && turn.outcome !== "running" ? cost(totals) : NONE}</span>
        <span class="figure wide">{formatDuration(turn.durationMs)}</span>
        <span class="figure muted">
          <When at={turn.startedAt} />
        </span>
      </summary>
      {open && <TurnDetail turn={turn} />}
    </details>
  );
}

function Highlights({ turn }: { turn: TurnRecord }) {
  const { outcome, failure, purpose, attempts, steered, recall, stop } = turn;
  const earlyStop = stop && t.earlyStops[stop];
  const recoveries = (["failover", "retry", "rebuild"] as const).filter((cause) =>
    attempts.some((attempt) => attempt.cause === cause),
  );
  const stripped = (attempts.at(-1)?.decisions ?? []).reduce(
    (sum, { action, count }) => sum + (action === "strip" ? count : 0),
    0,
  );
  return (
    <>
      {outcome === "running" && <Badge tone="good">{t.turns.outcomes.running}</Badge>}
      {outcome === "cancelled" && <Badge>{t.turns.outcomes.cancelled}</Badge>}
      {outcome === "failed" && <Badge tone="bad">{failure ? t.failures[failure] : t.turns.outcomes.failed}</Badge>}
      {earlyStop && <Badge tone="warn">{earlyStop}</Badge>}
      {purpose !== "turn" && <Badge>{t.turns.purposes[purpose]}</Badge>}
      {recoveries.map((cause) => (
        <Badge key={cause} tone="warn">
          {t.turns.recoveries[cause]}
        </Badge>
      ))}
      {steered > 0 && <Badge tone="info">{t.turns.steered}</Badge>}
      {recall && recall.calls > 0 && <Badge tone="info">{t.turns.recall}</Badge>}
      {stripped > 0 && <Badge>{t.turns.stripped(stripped)}</Badge>}
    </>
  );
}

function TurnDetail({ turn }: { turn: TurnRecord }) {
  const { thread, tenant, recall, firstContentMs } = turn;
  return (
    <div class="turn-detail stack">
      <Facts
        facts={[
          [t.turns.requested, turn.model],
          [t.common.client, turn.protocol && t.protocols[turn.protocol]],
          [t.turns.started, dateTime(turn.startedAt)],
          [t.usage.latency, firstContentMs !== undefined && formatDuration(firstContentMs)],
          [t.common.thread, thread && <a href={linkTo("threads", { id: thread, tenant })}>{thread}</a>],
          [t.turns.requestId, turn.id],
          [t.common.tenant, tenant !== "default" && tenant],
          [t.turns.recallLimit, recall?.stopReason && t.recallLimits[recall.stopReason]],
          [t.turns.recallFailure, recall?.failure && `${t.recallFailures[recall.failure]} · ${recall.failure}`],
        ]}
      />
      <Attempts turn={turn} />
    </div>
  );
}
