import { DAY_MS } from "./calendar.ts";
import type { MissCause, Purpose } from "./turn.ts";

export { DAY_MS, HOUR_MS } from "./calendar.ts";

/** What usage is counted by. A part that a turn lacks, such as a key or a project, is empty. */
export interface UsageKey {
  /** The start of the quarter of an hour in which the turn ended. */
  readonly at: number;
  readonly tenant: string;
  readonly keyId: string;
  readonly project: string;
  readonly provider: string;
  readonly model: string;
  readonly account: string;
  /** Stands for the thread. */
  readonly epoch: string;
  readonly purpose: Purpose | "";
  readonly cause: MissCause | "";
}

/** Counts that can be added up. A turn and its times count for the target that it tried last. */
export interface Tally {
  turns: number;
  attempts: number;
  failedAttempts: number;
  uncached: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
  /** In US dollars, over the attempts whose cost is known. */
  cost: number;
  /** Attempts that were answered or used tokens, at a cost that is not known. */
  unpriced: number;
  /** Turns that got as far as content. The two times are sums over these. */
  answered: number;
  firstContentMs: number;
  durationMs: number;
  /** Turns that missed the cache, the input that they should have found there, and the part of `cost` that is due to it. */
  misses: number;
  missedTokens: number;
  missCost: number;
}

export const USAGE_GROUPS = [
  "model",
  "provider",
  "account",
  "project",
  "thread",
  "purpose",
  "cause",
  "tenant",
  "key",
  "hour",
  "day",
] as const;
export type UsageGroup = (typeof USAGE_GROUPS)[number];

/** A tally as it is reported: `cost` is null where tokens were used and none of them had a price. */
export type UsageTotal = Readonly<Omit<Tally, "cost"> & { cost: number | null }>;

/** It has those parts of the key that it was grouped by. `at` is the start of its hour or day. */
export interface UsageRow extends UsageTotal, Partial<Omit<UsageKey, "epoch">> {
  /** Empty for the usage of no thread, and null for that of one which is gone. */
  readonly thread?: string | null;
  readonly prompt?: string;
  readonly keyName?: string;
}

export interface UsageSums {
  readonly rows: readonly UsageRow[];
  readonly total: UsageTotal;
  /** The turns that missed the cache, by cause. */
  readonly misses: readonly UsageRow[];
}

/** From `since` up to, but without, `until`. */
export interface Range {
  readonly since: number;
  readonly until: number;
  readonly timeZone: string;
}

export interface UsageReport extends UsageSums {
  readonly range: Range;
}

/** Known costs in US dollars, by provider name and by client key id. */
export interface Spend {
  readonly provider: Map<string, number>;
  readonly key: Map<string, number>;
}

export function emptyTally(): Tally {
  return {
    turns: 0,
    attempts: 0,
    failedAttempts: 0,
    uncached: 0,
    cacheRead: 0,
    cacheWrite: 0,
    output: 0,
    cost: 0,
    unpriced: 0,
    answered: 0,
    firstContentMs: 0,
    durationMs: 0,
    misses: 0,
    missedTokens: 0,
    missCost: 0,
  };
}

export const TALLY_FIELDS = Object.keys(emptyTally()) as readonly (keyof Tally)[];
export const COST_FIELDS: readonly (keyof Tally)[] = ["cost", "missCost"];

export function startOfDay(at: number): number {
  return at - (at % DAY_MS);
}
