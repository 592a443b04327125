import type { Failure } from "../conversation/failure.ts";
import type { Account } from "../providers/credentials.ts";
import { LOGIN_FAILED } from "../providers/logins.ts";
import { readQuota } from "../providers/quota.ts";
import type { Target } from "../providers/target.ts";
import type { Model } from "../providers/targets.ts";
import type { Cooldown, PoolRecords } from "../store/records/accounts.ts";
import type { Move } from "../store/records/threads.ts";
import type { SkippedTarget } from "../store/records/turn.ts";
import type { Headers } from "../wire/headers.ts";
import type { Candidate } from "./combos.ts";
import { blameFor, cooldownAfter, covers, isLimit, reopeningOf } from "./cooldowns.ts";
import { explain, inWords, type Obstacle } from "./exhaustion.ts";
import { answerMark, moveTo } from "./moves.ts";
import { nameOf } from "./names.ts";
import type { Pools } from "./pools.ts";
import type { Affinity, RequestRoute, RouteQuery } from "./query.ts";

/** A candidate that may take the request, with the accounts that it may use. */
export interface Option {
  readonly candidate: Candidate;
  /** Its position among the route's candidates. */
  readonly place: number;
  readonly model: Model;
  readonly accounts: readonly Account[];
}

export type Skip = SkippedTarget & Pick<Option, "place">;

/** What the router has made of a route's candidates. */
export interface Shortlist {
  readonly options: readonly Option[];
  /** Why the others cannot answer, for the client. */
  readonly obstacles: readonly Obstacle[];
  /** The same for the record. */
  readonly skips: readonly Skip[];
  readonly by?: RequestRoute;
  /** The candidate that the thread is on, or would begin on. */
  readonly home?: Candidate;
}

export interface PlanContext {
  readonly pools: Pools;
  now(): number;
}

/** One account of one option, and how this turn has fared with it. */
interface Seat {
  readonly option: Option;
  readonly account: Account;
  open: boolean;
  refreshed: boolean;
  /** Those that stood when it was chosen or that it earned since. An answer ends them. */
  cooldowns: readonly Cooldown[];
  obstacle?: Obstacle;
  /** The end of the cooldown that has kept it from being tried. */
  skippedUntil?: number;
}

/** The targets for a model call, best first. It chooses and keeps score. Retrying is the job of `model/call.ts`. */
export class Plan {
  /** The target that answered last, which a follow-up goes to first. */
  current: Target | undefined;
  readonly #context: PlanContext;
  readonly #query: RouteQuery;
  readonly #shortlist: Shortlist;
  readonly #seats: readonly Seat[];
  readonly #chosen = new Map<Target, Seat>();

  constructor(context: PlanContext, query: RouteQuery, shortlist: Shortlist, records: PoolRecords) {
    this.#context = context;
    this.#query = query;
    this.#shortlist = shortlist;
    this.#seats = shortlist.options.flatMap((option) =>
      this.#inOrder(option, records).map((account) => ({
        option,
        account,
        open: true,
        refreshed: false,
        cooldowns: [],
      })),
    );
  }

  /** For the record: the configured route that was taken, and the targets that were barred or passed over. */
  get course(): { route?: RequestRoute; skipped?: SkippedTarget[] } {
    const { skips, by } = this.#shortlist;
    const cooling = this.#seats.flatMap(({ option: { candidate, place }, skippedUntil: until }): Skip[] =>
      until === undefined ? [] : [{ target: nameOf(candidate), reason: "cooldown", until, place }],
    );
    const tried = [...this.#chosen.values()].map(({ option }) => option.place);
    const reached = tried.length === 0 ? Number.POSITIVE_INFINITY : Math.max(...tried);
    const passed = [...skips, ...cooling].filter(({ place }) => place <= reached).sort((a, b) => a.place - b.place);
    return { route: by, skipped: passed.length === 0 ? undefined : passed.map(({ place, ...skip }) => skip) };
  }

  /** The name that was asked for. */
  get model(): string {
    return this.#query.model;
  }

  /** The target that is tried first if nothing is cooling down. Unlike `next`, it changes nothing. */
  get first(): Target | undefined {
    const [seat] = this.#seats;
    return seat?.option.model.through(seat.account);
  }

  /**
   * The next target that is worth an attempt, given the failures so far. An account comes up a second time only after
   * its token has been refreshed.
   */
  async next(): Promise<Target | undefined> {
    const records = await this.#context.pools.read();
    for (const lastResort of [false, true]) {
      for (const seat of this.#seats) {
        if (!seat.open || !(await this.#admits(seat, records, lastResort))) continue;
        seat.open = false;
        seat.skippedUntil = undefined;
        const target = seat.option.model.through(seat.account);
        this.#chosen.set(target, seat);
        return target;
      }
    }
    return undefined;
  }

  /** Never rejects. */
  async failed(target: Target, failure: Failure): Promise<void> {
    const seat = this.#chosen.get(target);
    if (seat === undefined) return;
    const { option, account } = seat;
    const refusedToken = failure.kind === "unauthenticated" && failure.code !== LOGIN_FAILED;
    if (refusedToken && (account.kind === "login" || account.kind === "minted") && !seat.refreshed) {
      seat.refreshed = seat.open = true;
      return;
    }
    for (const other of this.#seats) if (rulesOut(failure, seat, other)) other.open = false;
    const cooldown = cooldownAfter(failure, option.candidate, account, seat.cooldowns, this.#context.now());
    seat.obstacle = {
      failure,
      until: cooldown?.until,
      reopening: cooldown && reopeningOf(cooldown, nameOf(option.candidate)),
    };
    if (cooldown === undefined) return;
    seat.cooldowns = [...seat.cooldowns, cooldown];
    await this.#context.pools.start(cooldown);
  }

  /** Notes the quota that the headers report, and returns the thread's new affinity. */
  answered(target: Target, headers: Headers): Affinity {
    const { pools, now } = this.#context;
    const { affinity } = this.#query;
    const seat = this.#chosen.get(target);
    if (seat === undefined) return affinity;
    for (const cooldown of seat.cooldowns) void pools.end(cooldown);
    seat.cooldowns = [];
    seat.obstacle = undefined;

    const { provider, account } = target.issuer;
    const changes: Record<string, string> = { ...seat.option.candidate.choices };
    if (Object.keys(changes).length > 0) Object.assign(changes, answerMark(this.#query));
    if (seat.account.kind !== "forwarded") {
      changes[accountKey(provider)] = account;
      const windows = readQuota(headers, now());
      if (windows.length > 0) pools.noteQuota({ provider, account, windows, seenAt: now() });
    }
    return Object.keys(changes).every((key) => affinity[key] === changes[key]) ? affinity : { ...affinity, ...changes };
  }

  /** The move that the thread makes if this target answers it. */
  moveTo(target: Target): Move | undefined {
    const { home } = this.#shortlist;
    const taken = this.#chosen.get(target)?.option.candidate;
    if (home === undefined || taken === undefined) return undefined;
    return moveTo(this.#query, taken, home, () => {
      const seats = this.#seats.filter(({ option }) => nameOf(option.candidate) === nameOf(home));
      const kinds = seats.flatMap(
        ({ obstacle, cooldowns }) => obstacle?.failure.kind ?? cooldowns.map(({ reason }) => reason),
      );
      if (kinds.length === 0) return "unavailable";
      return kinds.some((kind) => isLimit({ kind })) ? "limit" : "failure";
    });
  }

  /** What to tell the client when no target is left: for an empty pool, how long to wait. */
  exhausted(last: Failure | undefined): Failure {
    const obstacles = [...this.#shortlist.obstacles, ...this.#seats.flatMap((seat) => seat.obstacle ?? [])];
    return explain(this.#query.model, obstacles, last, this.#context.now());
  }

  /** The thread's own account, then any whose cooldown is due a check, then the one with most quota left. */
  #inOrder({ candidate, accounts }: Option, records: PoolRecords): readonly Account[] {
    if (accounts.length < 2) return accounts;
    const { pools, now } = this.#context;
    const provider = candidate.provider.name;
    const rank = (account: Account) => {
      if (account.id === this.#query.affinity[accountKey(provider)]) return -2;
      const cooldowns = this.#cooldownsOf(candidate, account, records);
      if (cooldowns.some(({ firm, checkAt }) => firm && checkAt <= now())) return -1;
      return Math.max(0, ...pools.quotaOf(provider, account.id, records).map(({ usedPercent }) => usedPercent));
    };
    return accounts
      .map((account) => ({ account, rank: rank(account) }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ account }) => account);
  }

  async #admits(seat: Seat, records: PoolRecords, lastResort: boolean): Promise<boolean> {
    const { pools, now } = this.#context;
    const { candidate } = seat.option;
    seat.cooldowns = this.#cooldownsOf(candidate, seat.account, records);
    for (const cooldown of seat.cooldowns.toSorted((a, b) => b.until - a.until)) {
      // Another thread's bad luck with a provider is no reason to give up this one's cache.
      const waived = !cooldown.firm && (lastResort || (candidate.sticky && cooldown.account === ""));
      if (waived || (cooldown.checkAt <= now() && (await pools.claimCheck(cooldown)))) continue;
      if (cooldown.firm) {
        const message = `${nameOf(candidate)} is at its limit for another ${inWords(cooldown.until - now())}.`;
        seat.obstacle = {
          failure: { kind: cooldown.reason, message },
          until: cooldown.until,
          reopening: reopeningOf(cooldown, nameOf(candidate)),
        };
        seat.open = false;
      }
      seat.skippedUntil = cooldown.until;
      return false;
    }
    return true;
  }

  #cooldownsOf(candidate: Candidate, account: Account, { cooldowns }: PoolRecords): Cooldown[] {
    return cooldowns.filter((cooldown) => covers(cooldown, candidate, account) && cooldown.until > this.#context.now());
  }
}

function accountKey(provider: string): string {
  return `account ${provider}`;
}

/** Whether a failure at one seat makes another not worth its attempt. */
function rulesOut(failure: Failure, at: Seat, other: Seat): boolean {
  // The client must hear of it, to refresh its token. Failing over would hide that, and bill a key for good.
  if (failure.kind === "unauthenticated" && at.account.kind === "forwarded") return true;
  if (failure.kind === "context_overflow") {
    const window = at.option.model.contextWindow ?? 0;
    if ((other.option.model.contextWindow ?? Number.POSITIVE_INFINITY) <= window) return true;
  }
  // Another account would meet the same fault, and cost the thread its reasoning on the way.
  return blameFor(failure) !== "account" && other.option === at.option;
}
