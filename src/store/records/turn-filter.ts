import { type MissCause, type Purpose, purposeOf, type TurnRecord } from "./turn.ts";

/** A turn must match every field that is present. */
export interface TurnFilter {
  readonly tenant?: string;
  readonly thread?: string;
  /** A turn belongs to the moment at which it ended, as its usage does. */
  readonly since?: number;
  readonly until?: number;
  /** Empty for the turns that have none. The same goes for `keyId`. */
  readonly project?: string;
  readonly keyId?: string;
  /** These three must hold for one of its attempts. */
  readonly provider?: string;
  readonly model?: string;
  readonly account?: string;
  readonly purpose?: Purpose;
  readonly outcome?: TurnRecord["outcome"];
  readonly cause?: MissCause | "any";
  /** Words that must each be part of one of its names, in any case. */
  readonly search?: string;
}

const allows = <Value>(wanted: Value | undefined, value: Value) => wanted === undefined || wanted === value;

export function matchesTurn(turn: TurnRecord, filter: TurnFilter): boolean {
  const { since = 0, until = Number.POSITIVE_INFINITY, provider, model, account, purpose, cause } = filter;
  const endedAt = turn.startedAt + turn.durationMs;
  const calls = turn.attempts.length > 0 ? turn.attempts : [undefined];
  return (
    endedAt >= since &&
    endedAt < until &&
    allows(filter.tenant, turn.tenant) &&
    allows(filter.thread, turn.thread) &&
    allows(filter.project, turn.project ?? "") &&
    allows(filter.keyId, turn.keyId ?? "") &&
    allows(filter.outcome, turn.outcome) &&
    (cause === "any" ? turn.cacheMiss !== undefined : allows(cause, turn.cacheMiss?.cause)) &&
    calls.some(
      (call) =>
        allows(provider, call?.provider) &&
        allows(model, call?.model) &&
        allows(account, call?.account) &&
        allows(purpose, call ? purposeOf(turn, call) : turn.purpose),
    ) &&
    mentions(turn, filter.search)
  );
}

function mentions(turn: TurnRecord, search: string | undefined): boolean {
  if (search === undefined) return true;
  const tried = turn.attempts.flatMap(({ provider, model, failure }) => [`${provider}/${model}`, failure]);
  const names = [turn.id, turn.thread, turn.project, turn.model, turn.failure, ...tried].join("\n").toLowerCase();
  return wordsOf(search).every((word) => names.includes(word.toLowerCase()));
}

export function wordsOf(search: string): string[] {
  return search.split(/\s+/).filter(Boolean);
}

/** Where a list goes on: after the row with this rank, a time or a cost, and this id. Higher ranks come first. */
export interface Cursor {
  readonly rank: number;
  readonly id: string;
}
