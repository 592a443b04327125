import type { ComponentChildren } from "preact";
import { inputTokens } from "../../src/conversation/events.ts";
import { isUnpriced } from "../../src/observe/tally.ts";
import type { AttemptRecord, DecisionRecord, SkippedTarget, TurnRecord } from "../../src/store/records/turn.ts";
import { useResource } from "../api.ts";
import { Badge } from "../components/notices.tsx";
import { dayAndClock, dollars, dotted, duration, whole } from "../format.ts";
import { accountLabel } from "../providers/accounts.tsx";
import type { ProviderList } from "../providers/provider.ts";
import { t } from "../text/index.ts";
import { NotCaptured, useCapture } from "./difference.tsx";

const LONGEST_REFUSAL = 1_000;

export function Attempts({ turn }: { turn: TurnRecord }) {
  const providers = useResource<ProviderList>("providers").data?.providers ?? [];
  const { attempts, outcome, skipped = [] } = turn;
  if (attempts.length + skipped.length === 0) return <p class="muted">{t.turns.noAttempts}</p>;
  return (
    <ol class="attempts">
      {skipped.map((target, index) => (
        <Skipped key={`skipped ${index}`} {...target} />
      ))}
      {attempts.map((attempt, index) => (
        <Attempt
          key={index}
          attempt={attempt}
          afterSkip={skipped.length > 0}
          account={accountLabel(providers, attempt)}
          running={outcome === "running" && index === attempts.length - 1 && attempt.failure === undefined}
        >
          {attempt.status !== undefined && outcome !== "running" && <Refusal id={turn.id} index={index} />}
        </Attempt>
      ))}
    </ol>
  );
}

/** The provider's own words. A record holds none, since they may quote the conversation, but a capture does. */
function Refusal({ id, index }: { id: string; index: number }) {
  const { data, error } = useCapture(id);
  const body = data?.attempts[index]?.reply?.body;
  if (error?.code === "not_found") return <NotCaptured />;
  return body ? <pre>{body.length > LONGEST_REFUSAL ? `${body.slice(0, LONGEST_REFUSAL)}…` : body}</pre> : null;
}

function Skipped({ target, reason, until }: SkippedTarget) {
  return (
    <li class="skipped">
      <div class="row">
        <span class="name">{target}</span>
        <Badge tone="warn">{t.turns.skipped}</Badge>
      </div>
      <p class="muted">{dotted(t.turns.skips[reason], until && t.turns.until(dayAndClock(until)))}</p>
    </li>
  );
}

function Attempt(props: {
  attempt: AttemptRecord;
  account: string;
  afterSkip: boolean;
  running: boolean;
  children: ComponentChildren;
}) {
  const { attempt, account, afterSkip, running } = props;
  const { usage, failure, status, cost, decisions, losses, repairs = [] } = attempt;
  const figures = [
    attempt.purpose && t.turns.purposes[attempt.purpose],
    afterSkip && attempt.cause === "first" && !attempt.purpose ? t.turns.inPlace : t.causes[attempt.cause],
    account,
    duration(attempt.durationMs),
    usage && t.turns.tokens(whole(inputTokens(usage)), whole(usage.cacheRead), whole(usage.output)),
    cost !== undefined ? dollars(cost) : !running && isUnpriced(attempt) && t.turns.costUnknown,
  ];
  return (
    <li>
      <div class="row">
        <span class="name">{`${attempt.provider}/${attempt.model}`}</span>
        {failure ? (
          <Badge tone="bad">{status ? `${t.failures[failure]} · ${status}` : t.failures[failure]}</Badge>
        ) : (
          <Badge tone="good">{t.turns.outcomes[running ? "running" : "completed"]}</Badge>
        )}
      </div>
      <p class="muted">{dotted(...figures)}</p>
      {props.children}
      <ul class="decisions">
        {repairs.map((repair) => (
          <li key={repair}>
            <span class="verdict restore">{t.turns.repaired}</span> {repair}
          </li>
        ))}
        {decisions.length === 0 && <li class="muted">{t.turns.noDecisions}</li>}
        {decisions.map((decision, index) => (
          <Decision key={index} decision={decision} />
        ))}
        {losses.map((loss) => (
          <li key={loss}>
            <span class="verdict strip">{t.turns.notCarried}</span> {loss}
          </li>
        ))}
      </ul>
    </li>
  );
}

function Decision({ decision }: { decision: DecisionRecord }) {
  const { kind, count, action, reason, issuedBy, first, last } = decision;
  return (
    <li>
      <span>
        {t.valueKinds[kind]} × {count}
      </span>
      <span class={`verdict ${action}`}>{t.turns.verdict(t.actions[action], t.reasons[reason])}</span>
      <span class="muted">{dotted(issuedBy, first >= 0 && t.turns.positions(first + 1, last + 1))}</span>
    </li>
  );
}
