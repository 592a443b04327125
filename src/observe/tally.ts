import { startOfQuarter } from "../store/records/calendar.ts";
import { type AttemptRecord, lastOwnAttempt, type Purpose, purposeOf, type TurnRecord } from "../store/records/turn.ts";
import { emptyTally, type Tally, type UsageKey } from "../store/records/usage.ts";

/** Usage that is not in the store yet, by its key. */
export type Tallies = Map<string, UsageKey & Tally>;

const CLIENT_PURPOSES: readonly Purpose[] = ["turn", "compaction", "side"];
const MAX_NAME = 256;
const MAX_COUNT = 2 ** 32;

/** A client chooses these names. One that a database refused would fail the whole batch. */
export function storableName(name: string): string {
  return name.slice(0, MAX_NAME).toWellFormed().replaceAll("\0", "\ufffd");
}

/** A provider chooses these numbers. */
export function storableAmount(amount: number | undefined): number {
  return amount !== undefined && amount > 0 ? Math.min(amount, MAX_COUNT) : 0;
}

const count = (amount: number | undefined) => Math.round(storableAmount(amount));

/** Counts every attempt, since a provider also bills those that failed or were cancelled. */
export function tallyTurn(tallies: Tallies, turn: TurnRecord): void {
  for (const attempt of turn.attempts) addAttempt(tallyFor(tallies, turn, attempt), attempt);
  const own = lastOwnAttempt(turn);
  if (own === undefined || !CLIENT_PURPOSES.includes(turn.purpose)) return;
  const last = tallyFor(tallies, turn, own);
  last.turns += 1;
  if (turn.cacheMiss) {
    last.misses += 1;
    last.missedTokens += count(turn.cacheMiss.tokens);
    last.missCost += storableAmount(turn.cacheMiss.cost);
  }
  if (turn.firstContentMs === undefined) return;
  last.answered += 1;
  last.firstContentMs += count(turn.firstContentMs);
  last.durationMs += count(turn.durationMs);
}

function tallyFor(tallies: Tallies, turn: TurnRecord, attempt: AttemptRecord): Tally {
  const purpose = purposeOf(turn, attempt);
  const key: UsageKey = {
    at: startOfQuarter(Math.floor(turn.startedAt + turn.durationMs)),
    tenant: turn.tenant,
    keyId: turn.keyId ?? "",
    project: storableName(turn.project ?? ""),
    provider: attempt.provider,
    model: storableName(attempt.model),
    account: storableName(attempt.account),
    purpose,
    cause: (purpose === turn.purpose && turn.cacheMiss?.cause) || "",
    // Last, so that the order of these keys is also that of the totals, which leave it out.
    epoch: turn.epoch ?? "",
  };
  const id = Object.values(key).join("\0");
  let tally = tallies.get(id);
  if (tally === undefined) {
    tally = { ...key, ...emptyTally() };
    tallies.set(id, tally);
  }
  return tally;
}

function addAttempt(tally: Tally, attempt: AttemptRecord): void {
  const { usage, failure, cost } = attempt;
  tally.attempts += 1;
  if (failure !== undefined && failure !== "cancelled") tally.failedAttempts += 1;
  tally.uncached += count(usage?.uncached);
  tally.cacheRead += count(usage?.cacheRead);
  tally.cacheWrite += count(usage?.cacheWrite);
  tally.output += count(usage?.output);
  tally.cost += storableAmount(cost);
  if (isUnpriced(attempt)) tally.unpriced += 1;
}

/** A refused request costs nothing. Any other without a cost has an unknown one. */
export function isUnpriced({ cost, usage, failure }: AttemptRecord): boolean {
  return cost === undefined && (usage !== undefined || failure === undefined);
}
