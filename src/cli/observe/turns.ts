import { inputTokens, type Usage } from "../../conversation/events.ts";
import {
  ACTIONS,
  CAUSES,
  EARLY_STOPS,
  formatCost,
  formatDuration,
  MISSES,
  REASONS,
  RECALL_FAILURES,
  RECALL_LIMITS,
  SKIPS,
  totalsOf,
  VALUE_KINDS,
} from "../../observe/explain.ts";
import { isUnpriced } from "../../observe/tally.ts";
import { Calendar } from "../../store/records/calendar.ts";
import type { AttemptRecord, CacheMiss, DecisionRecord, SkippedTarget, TurnRecord } from "../../store/records/turn.ts";
import { type Column, oneLine, print, printJson, printListing, tenantColumn } from "../output.ts";
import { readApi } from "../routing/with-api.ts";
import { cachedShare, type ScopeOptions, scopeQuery } from "./scope.ts";

interface Options extends ScopeOptions {
  failed?: boolean;
  missed?: boolean;
  search?: string;
  costliest?: boolean;
  limit: number;
  json?: boolean;
}

export async function listTurns({ limit, json, ...options }: Options): Promise<void> {
  const { turns } = await readApi<{ turns: TurnRecord[] }>("/turns", {
    ...scopeQuery(options),
    outcome: options.failed ? "failed" : undefined,
    cause: options.missed ? "any" : undefined,
    order: options.costliest ? "cost" : undefined,
    q: options.search,
    limit,
  });
  const calendar = new Calendar(options.timeZone);
  const seconds = (at: number) => new Date(at).toISOString().slice(16, 19);
  const tokens = (count: (usage: Usage) => number) => (turn: TurnRecord) => {
    const { usage } = totalsOf(turn);
    return usage && count(usage).toLocaleString("en");
  };
  printListing(turns, {
    json,
    empty:
      Object.keys(options).length === 0
        ? "No turns yet. Start an agent with `throughline run codex` or `throughline run claude`."
        : "No turn matches.",
    columns: [
      { title: "id", value: (turn) => turn.id, fit: "id" },
      { title: "started", value: ({ startedAt }) => calendar.clockAt(startedAt) + seconds(startedAt) },
      ...tenantColumn(turns),
      { title: "thread", value: (turn) => turn.thread, fit: "id" },
      { title: "purpose", value: (turn) => turn.purpose, fit: "minor" },
      { title: "target", value: (turn) => totalsOf(turn).target },
      { title: "outcome", value: (turn) => (turn.refusal && turn.code) || (turn.failure ?? turn.outcome) },
      { title: "attempts", value: (turn) => turn.attempts.length, align: "right", fit: "minor" },
      { title: "input", value: tokens(inputTokens), align: "right", fit: "minor" },
      { title: "cached", value: (turn) => cachedShare(totalsOf(turn).usage), align: "right", fit: "minor" },
      ...(turns.some((turn) => turn.cacheMiss) ? [MISS_COLUMN] : []),
      { title: "output", value: tokens(({ output }) => output), align: "right", fit: "minor" },
      { title: "time", value: (turn) => formatDuration(turn.durationMs), align: "right", fit: "minor" },
      { title: "cost", value: costOf, align: "right" },
    ],
  });
}

const MISS_COLUMN: Column<TurnRecord> = { title: "miss", value: (turn) => turn.cacheMiss?.cause, fit: "minor" };

function costOf(turn: TurnRecord): string | undefined {
  // Attempts are priced when their turn ends.
  return turn.outcome === "running" ? undefined : (formatCost(totalsOf(turn)) ?? "unknown");
}

export async function showTurn(id: string, { json }: Options): Promise<void> {
  const turn = await readApi<TurnRecord>(`/turns/${encodeURIComponent(id)}`);
  if (json) printJson(turn);
  else
    print(
      [
        ...describeTurn(turn),
        ...(turn.skipped ?? []).map(describeSkip),
        ...turn.attempts.flatMap(describeAttempt),
      ].join("\n"),
    );
}

function describeTurn(turn: TurnRecord): string[] {
  const { recall, failure, firstContentMs } = turn;
  const facts = {
    Turn: turn.id,
    Thread: turn.thread,
    Project: turn.project,
    Request: `${turn.model} (${[turn.protocol, turn.purpose].filter(Boolean).join(", ")})`,
    Started: new Date(turn.startedAt).toLocaleString("sv"),
    Outcome: failure ? `${turn.outcome}: ${failure}` : joined(turn.outcome, turn.stop && EARLY_STOPS[turn.stop]),
    Refusal: turn.refusal,
    Time: joined(
      formatDuration(turn.durationMs),
      firstContentMs && `first content after ${formatDuration(firstContentMs)}`,
    ),
    Cache: turn.cacheMiss && describeMiss(turn.cacheMiss),
    Steering: turn.steered > 0 ? `${turn.steered} adopted` : undefined,
    Recall:
      recall &&
      joined(
        `${recall.calls} run`,
        recall.stopReason && `stopped by the limit on ${RECALL_LIMITS[recall.stopReason]}`,
        recall.failure && `${RECALL_FAILURES[recall.failure]} (${recall.failure})`,
      ),
  };
  return Object.entries(facts).flatMap(([name, value]) => (value ? `${name.padEnd(10)}${oneLine(value)}` : []));
}

function describeSkip({ target, reason, until }: SkippedTarget): string {
  return `Skipped   ${oneLine(target)}: ${joined(SKIPS[reason], until && `until ${new Date(until).toLocaleString("sv")}`)}`;
}

function describeMiss({ cause, detail, item, idleMs, tokens, cost, previous }: CacheMiss): string {
  return joined(
    `missed: ${MISSES[cause]}${detail ? ` (${detail})` : ""}`,
    item !== undefined && `at item ${item + 1}`,
    cause === "idle" && idleMs && `of ${formatDuration(idleMs)}`,
    tokens && `${tokens} tokens`,
    cost && `${formatCost({ cost, unpriced: 0 })} more than a hit`,
    previous && `against turn ${previous}`,
  );
}

function describeAttempt(attempt: AttemptRecord, index: number): string[] {
  const { usage, cost, failure, status } = attempt;
  const price = isUnpriced(attempt) ? "cost unknown" : cost !== undefined && formatCost({ cost, unpriced: 0 });
  const details = [
    joined(failure ?? "ok", status && `HTTP ${status}`, formatDuration(attempt.durationMs), price),
    ...(usage ? [describeUsage(usage, attempt.estimated)] : []),
    ...attempt.decisions.map(describeDecision),
    ...(attempt.repairs ?? []).map((repair) => `Repair: ${repair}`),
    ...attempt.losses.map((loss) => `Not carried: ${loss}`),
  ];
  const title = `${index + 1}. ${attempt.provider}/${attempt.model}, account ${attempt.account} (${joined(attempt.purpose, CAUSES[attempt.cause])})`;
  return ["", oneLine(title), ...details.map((line) => `   ${oneLine(line)}`)];
}

function describeUsage(usage: Usage, estimated: AttemptRecord["estimated"]): string {
  const input =
    estimated === "all"
      ? `about ${inputTokens(usage)} tokens in`
      : `${inputTokens(usage)} tokens in (${usage.cacheRead} from the cache)`;
  return `${input}, ${estimated ? "about " : ""}${usage.output} out`;
}

function describeDecision({ kind, count, issuedBy, action, reason }: DecisionRecord): string {
  return `${VALUE_KINDS[kind]} ×${count}${issuedBy ? ` from ${issuedBy}` : ""}: ${ACTIONS[action]}, ${REASONS[reason]}`;
}

function joined(...parts: (string | number | false | undefined)[]): string {
  return parts.filter(Boolean).join(", ");
}
