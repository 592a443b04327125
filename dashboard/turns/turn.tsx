import { totalsOf } from "../../src/observe/explain.ts";
import { lastOwnAttempt, type TurnRecord } from "../../src/store/records/turn.ts";
import { ProjectName } from "../components/names.tsx";
import { Badge, When } from "../components/notices.tsx";
import { cacheHitsOf, compact, cost, duration, NONE, percent, tokensOf } from "../format.ts";
import { linkTo, useShown } from "../route.ts";
import { t } from "../text/index.ts";
import { TurnDetail } from "./detail.tsx";

const FIGURES = [t.usage.tokens, t.turns.cached, t.usage.cost, t.turns.duration, t.turns.started];

export function TurnHeadings() {
  return (
    <div class="turn-line headings" aria-hidden="true">
      <span />
      <span>{t.turns.target}</span>
      {FIGURES.map((title) => (
        <span key={title} class="figure">
          {title}
        </span>
      ))}
    </div>
  );
}

/** One line, which opens to the whole story of the turn. */
export function Turn({ turn, withProject }: { turn: TurnRecord; withProject?: boolean }) {
  const [open = false, setOpen] = useShown<boolean>(`open ${turn.id}`);
  const totals = totalsOf(turn);
  const { usage } = totals;
  const figures = [
    usage ? compact(tokensOf(usage)) : NONE,
    usage ? percent(cacheHitsOf(usage)) : NONE,
    usage && turn.outcome !== "running" ? cost(totals) : NONE,
    duration(turn.durationMs),
    <When key="started" at={turn.startedAt} />,
  ];
  return (
    <details class="turn" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="turn-line">
        <span class={`dot ${turn.outcome}`} role="img" aria-label={t.turns.outcomes[turn.outcome]} />
        <span class="subject">
          <span class="row">
            <span class="name">{totals.target ?? turn.model}</span>
            <Highlights turn={turn} />
          </span>
          {withProject && turn.project && (
            <small>
              <ProjectName project={turn.project} />
            </small>
          )}
        </span>
        {FIGURES.map((title, index) => (
          <span key={title} class="figure" data-title={title}>
            {figures[index]}
          </span>
        ))}
      </summary>
      {open && (
        <div class="turn-detail stack">
          <TurnDetail turn={turn} />
          <a href={linkTo("turns", { id: turn.id })}>{t.turns.open} →</a>
        </div>
      )}
    </details>
  );
}

/** The gateway's own refusal is not named by its kind, which would read as a provider's: a cap is no quota. */
function failureOf({ failure, refusal, code = "" }: TurnRecord): string {
  if (refusal !== undefined) return t.turns.refusals[code] ?? t.turns.refused;
  return failure ? t.failures[failure] : t.turns.outcomes.failed;
}

export function Highlights({ turn }: { turn: TurnRecord }) {
  const { outcome, purpose, attempts, steered, recall, stop, cacheMiss } = turn;
  const earlyStop = stop && t.earlyStops[stop];
  const recoveries = (["failover", "retry", "rebuild", "repair"] as const).filter((cause) =>
    attempts.some((attempt) => attempt.cause === cause),
  );
  const lent = new Set(attempts.flatMap((attempt) => attempt.purpose ?? []));
  const stripped = (lastOwnAttempt(turn)?.decisions ?? []).reduce(
    (sum, { action, count }) => sum + (action === "strip" ? count : 0),
    0,
  );
  return (
    <>
      {outcome === "running" && <Badge tone="good">{t.turns.outcomes.running}</Badge>}
      {outcome === "cancelled" && <Badge>{t.turns.outcomes.cancelled}</Badge>}
      {outcome === "failed" && <Badge tone="bad">{failureOf(turn)}</Badge>}
      {attempts.length > 0 && !!turn.skipped?.length && <Badge tone="warn">{t.turns.rerouted}</Badge>}
      {earlyStop && <Badge tone="warn">{earlyStop}</Badge>}
      {[...lent.add(purpose)].map((one) => one !== "turn" && <Badge key={one}>{t.turns.purposes[one]}</Badge>)}
      {recoveries.map((cause) => (
        <Badge key={cause} tone="warn">
          {t.turns.recoveries[cause]}
        </Badge>
      ))}
      {cacheMiss && <Badge tone="warn">{t.misses.badge(t.misses.short[cacheMiss.cause])}</Badge>}
      {steered > 0 && <Badge tone="info">{t.turns.steered}</Badge>}
      {recall && recall.calls > 0 && <Badge tone="info">{t.turns.recall}</Badge>}
      {stripped > 0 && <Badge>{t.turns.stripped(stripped)}</Badge>}
    </>
  );
}
