import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { AttemptRecord, TurnRecord } from "../store/records/turn.ts";
import { isUnpriced, storableAmount, storableName } from "./tally.ts";

const MAX_TARGETS = 100;
const SECONDS = [0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600];
const TOKEN_KINDS = [
  ["uncached", "uncached"],
  ["cacheRead", "cache_read"],
  ["cacheWrite", "cache_write"],
  ["output", "output"],
] as const;

export interface Metrics {
  count(turn: TurnRecord): void;
  text(): Promise<string>;
}

export function createMetrics(liveTurns: () => number): Metrics {
  const registry = new Registry();
  const series = defineSeries(registry);
  defineGauges(registry, liveTurns);
  const targets = new Set<string>();

  /** A client can name any model, so one becomes a label only when a provider has answered for it. */
  function labelsOf({ provider, model, failure }: AttemptRecord) {
    const target = `${provider}/${model}`;
    if (failure === undefined && targets.size < MAX_TARGETS) targets.add(target);
    return { provider, model: targets.has(target) ? storableName(model) : "other" };
  }

  function countAttempt(attempt: AttemptRecord): void {
    const labels = labelsOf(attempt);
    series.attempts.inc({ ...labels, cause: attempt.cause, result: attempt.failure ?? "ok" });
    if (attempt.usage) {
      for (const [field, kind] of TOKEN_KINDS)
        series.tokens.inc({ ...labels, kind }, storableAmount(attempt.usage[field]));
    }
    if (attempt.cost !== undefined) series.cost.inc(labels, storableAmount(attempt.cost));
    if (isUnpriced(attempt)) series.unpriced.inc(labels);
    for (const { kind, action, reason, count } of attempt.decisions)
      series.decisions.inc({ kind, action, reason }, count);
  }

  return {
    count(turn) {
      const { protocol, purpose, outcome, recall } = turn;
      series.turns.inc({ protocol, purpose, outcome, failure: turn.failure ?? "none" });
      series.duration.observe({ protocol }, turn.durationMs / 1000);
      const provider = turn.attempts.at(-1)?.provider;
      if (provider !== undefined && turn.firstContentMs !== undefined) {
        series.firstContent.observe({ provider }, turn.firstContentMs / 1000);
      }
      for (const attempt of turn.attempts) countAttempt(attempt);
      if (turn.steered > 0) series.steered.inc(turn.steered);
      if (recall) series.recalls.inc(recall.calls);
      if (recall?.stopReason) series.recallStops.inc({ reason: recall.stopReason });
      if (recall?.failure) series.recallFailures.inc({ category: recall.failure });
    },
    text: () => registry.metrics(),
  };
}

function defineSeries(registry: Registry) {
  const common = (name: string, help: string) => ({ name: `throughline_${name}`, help, registers: [registry] });
  const counter = <Label extends string>(name: string, help: string, ...labelNames: Label[]) =>
    new Counter({ ...common(`${name}_total`, help), labelNames });
  const seconds = <Label extends string>(name: string, help: string, ...labelNames: Label[]) =>
    new Histogram({ ...common(`${name}_seconds`, help), labelNames, buckets: SECONDS });
  return {
    turns: counter("turns", "Turns that ended.", "protocol", "purpose", "outcome", "failure"),
    duration: seconds("turn_duration", "From a request to the end of its reply.", "protocol"),
    firstContent: seconds("first_content", "From a request to the first content of its reply.", "provider"),
    attempts: counter("attempts", "Calls to providers.", "provider", "model", "cause", "result"),
    tokens: counter("tokens", "Tokens as providers reported them.", "provider", "model", "kind"),
    cost: counter("cost_usd", "The cost of the attempts whose price is known.", "provider", "model"),
    unpriced: counter("unpriced_attempts", "Attempts whose cost is not known.", "provider", "model"),
    decisions: counter("ledger_decisions", "Opaque values in requests, by their fate.", "kind", "action", "reason"),
    steered: counter("steering_adopted", "Inbox entries that a turn adopted."),
    recalls: counter("recalls", "Calls of the recall tool."),
    recallStops: counter("recall_stops", "Turns that reached a limit of the recall budget.", "reason"),
    recallFailures: counter("recall_failures", "Recall rounds that failed.", "category"),
  };
}

/** prom-client's default metrics would wake an idle process a hundred times a second, to time its event loop. */
function defineGauges(registry: Registry, liveTurns: () => number): void {
  const gauge = (name: string, help: string, value: () => number) =>
    new Gauge({
      name,
      help,
      registers: [registry],
      collect() {
        this.set(value());
      },
    });
  gauge("throughline_live_turns", "Turns in flight.", liveTurns);
  gauge("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss);
  gauge("process_start_time_seconds", "When the process started.", () => Math.round(performance.timeOrigin / 1000));
}
