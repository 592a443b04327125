import { inputTokens, type Usage } from "../../conversation/events.ts";
import {
  ACTIONS,
  CAUSES,
  EARLY_STOPS,
  formatCost,
  formatDuration,
  REASONS,
  RECALL_FAILURES,
  RECALL_LIMITS,
  totalsOf,
  VALUE_KINDS,
} from "../../observe/explain.ts";
import { isUnpriced } from "../../observe/tally.ts";
import type { AttemptRecord, DecisionRecord, TurnRecord } from "../../store/records/turn.ts";
import { oneLine, print, printJson, printListing, tenantColumn } from "../output.ts";
import { readApi } from "../routing/with-api.ts";

interface Options {
  thread?: string;
  tenant?: string;
  limit: number;
  json?: boolean;
}

export async function listTurns({ thread, tenant, limit, json }: Options): Promise<void> {
  const { turns } = await readApi<{ turns: TurnRecord[] }>("/turns", { thread, tenant, limit });
  printListing(turns, {
    json,
    empty:
      thread === undefined
        ? "No turns yet. Start an agent with `throughline run codex` or `throughline run claude`."
        : `The tenant ${tenant ?? "default"} has no turns in a thread with exactly that id.`,
    columns: [
      { title: "id", value: (turn) => turn.id },
      { title: "started", value: (turn) => new Date(turn.startedAt).toLocaleString("sv") },
      ...tenantColumn(turns),
      { title: "thread", value: (turn) => turn.thread },
      { title: "target", value: (turn) => totalsOf(turn).target },
      { title: "outcome", value: (turn) => turn.failure ?? turn.outcome },
      { title: "attempts", value: (turn) => turn.attempts.length, align: "right" },
      { title: "time", value: (turn) => formatDuration(turn.durationMs), align: "right" },
      { title: "cost", value: costOf, align: "right" },
    ],
  });
}

function costOf(turn: TurnRecord): string | undefined {
  // Attempts are priced when their turn ends.
  return turn.outcome === "running" ? undefined : (formatCost(totalsOf(turn)) ?? "unknown");
}

export async function showTurn(id: string, { json }: Options): Promise<void> {
  const turn = await readApi<TurnRecord>(`/turns/${encodeURIComponent(id)}`);
  if (json) printJson(turn);
  else print([...describeTurn(turn), ...turn.attempts.flatMap(describeAttempt)].join("\n"));
}

function describeTurn(turn: TurnRecord): string[] {
  const { recall, failure, firstContentMs } = turn;
  const facts = {
    Turn: turn.id,
    Thread: turn.thread,
    Project: turn.project,
    Request: `${turn.model} (${turn.protocol}, ${turn.purpose})`,
    Started: new Date(turn.startedAt).toLocaleString("sv"),
    Outcome: failure ? `${turn.outcome}: ${failure}` : joined(turn.outcome, turn.stop && EARLY_STOPS[turn.stop]),
    Time: joined(
      formatDuration(turn.durationMs),
      firstContentMs && `first content after ${formatDuration(firstContentMs)}`,
    ),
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

function describeAttempt(attempt: AttemptRecord, index: number): string[] {
  const { usage, cost, failure, status } = attempt;
  const price = isUnpriced(attempt) ? "cost unknown" : cost !== undefined && formatCost({ cost, unpriced: 0 });
  const details = [
    joined(failure ?? "ok", status && `HTTP ${status}`, formatDuration(attempt.durationMs), price),
    ...(usage ? [describeUsage(usage)] : []),
    ...attempt.decisions.map(describeDecision),
    ...attempt.losses.map((loss) => `Not carried: ${loss}`),
  ];
  const title = `${index + 1}. ${attempt.provider}/${attempt.model}, account ${attempt.account} (${CAUSES[attempt.cause]})`;
  return ["", oneLine(title), ...details.map((line) => `   ${oneLine(line)}`)];
}

function describeUsage(usage: Usage): string {
  return `${inputTokens(usage)} tokens in (${usage.cacheRead} from the cache), ${usage.output} out`;
}

function describeDecision({ kind, count, issuedBy, action, reason }: DecisionRecord): string {
  return `${VALUE_KINDS[kind]} ×${count}${issuedBy ? ` from ${issuedBy}` : ""}: ${ACTIONS[action]}, ${REASONS[reason]}`;
}

function joined(...parts: (string | number | false | undefined)[]): string {
  return parts.filter(Boolean).join(", ");
}
