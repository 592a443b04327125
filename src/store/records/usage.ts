export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** What usage is counted by. A turn without a key or a project has an empty one. */
export interface UsageKey {
  readonly hour: number;
  readonly tenant: string;
  readonly keyId: string;
  readonly project: string;
  readonly provider: string;
  readonly model: string;
  readonly account: string;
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
}

export const USAGE_GROUPS = ["model", "provider", "account", "project", "tenant", "key", "hour", "day"] as const;
export type UsageGroup = (typeof USAGE_GROUPS)[number];

/** A tally as it is reported: `cost` is null where tokens were used and none of them had a price. */
export type UsageTotal = Readonly<Omit<Tally, "cost"> & { cost: number | null }>;

/** It has those parts of the key that it was grouped by. `at` is the start of its hour or UTC day. */
export type UsageRow = UsageTotal & Partial<Omit<UsageKey, "hour">> & { readonly at?: number };

export interface UsageReport {
  readonly rows: readonly UsageRow[];
  readonly total: UsageTotal;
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
  };
}

export const TALLY_FIELDS = Object.keys(emptyTally()) as readonly (keyof Tally)[];

export function startOfDay(at: number): number {
  return at - (at % DAY_MS);
}
