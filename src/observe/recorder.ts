import type { TurnBatch, TurnLimits, TurnRow } from "../store/operations/turns.ts";
import type { ThreadKey } from "../store/records/threads.ts";
import type { TurnRecord } from "../store/records/turn.ts";
import { DAY_MS, HOUR_MS, type Spend, startOfDay } from "../store/records/usage.ts";
import { type CacheVisit, explainMisses } from "./cache-miss.ts";
import type { Log } from "./log.ts";
import { storableAmount, type Tallies, tallyTurn } from "./tally.ts";

export interface RecorderStore {
  saveTurns(batch: TurnBatch): Promise<void>;
  readCachePrints(threads: readonly ThreadKey[]): Promise<(ThreadKey & { print: string })[]>;
  pruneTurns(limits: TurnLimits): Promise<void>;
  spendSince(input: { since: number }): Promise<Spend>;
}

const SAVE_DELAY_MS = 1_000;
/** While the store is down, this many records wait for it, and as many rows of usage. */
const MAX_WAITING = 5_000;
const MAX_TURNS = 20_000;
const TURN_DAYS = 30;
const USAGE_DAYS = 400;
const PRUNE_EVERY_TURNS = 1_000;
/** How long another node's spending may go unseen. */
const SPEND_FRESH_MS = 5_000;

/** Saves turn records and usage in batches, so that no turn waits for them and a busy second costs one commit. */
export class Recorder {
  readonly #store: RecorderStore;
  readonly #log: Log;
  readonly #now: () => number;
  readonly #pruneTimer = setInterval(() => this.#enqueue(() => this.#prune()), HOUR_MS).unref();
  /** Turns that have yet to be compared with the turn before, which another node may have served. */
  #visits: CacheVisit[] = [];
  #turns: TurnRow[] = [];
  #tallies: Tallies = new Map();
  /** A batch that the store refused, to be tried again. */
  #unsaved: TurnBatch | undefined;
  #saveTimer: NodeJS.Timeout | undefined;
  /** Work on the store runs in order, so that a read of the spend never overlaps a save. */
  #queue = Promise.resolve();
  #untilPrune = 0;
  #spend: Spend = { provider: new Map(), key: new Map() };
  #spendReadAt = Number.NEGATIVE_INFINITY;
  #spendRead = Promise.resolve();
  #failing = false;
  #closed = false;

  constructor(store: RecorderStore, log: Log, now: () => number) {
    this.#store = store;
    this.#log = log;
    this.#now = now;
  }

  add(turn: TurnRecord, visit?: CacheVisit): void {
    if (visit !== undefined && this.#visits.length < MAX_WAITING) this.#visits.push(visit);
    else this.#enter(turn);
    for (const { provider, cost } of turn.attempts) addSpend(this.#spend, provider, turn.keyId, storableAmount(cost));
    this.#saveSoon();
  }

  /** Never rejects: what could not be saved waits for the next try. */
  flush(): Promise<void> {
    clearTimeout(this.#saveTimer);
    this.#saveTimer = undefined;
    return this.#enqueue(() => this.#save());
  }

  async spentToday(by: keyof Spend, name: string): Promise<number> {
    const now = this.#now();
    if (now - this.#spendReadAt >= SPEND_FRESH_MS || startOfDay(now) !== startOfDay(this.#spendReadAt)) {
      this.#spendReadAt = now;
      this.#spendRead = this.#enqueue(() => this.#readSpend(startOfDay(now)));
    }
    await this.#spendRead;
    return this.#spend[by].get(name) ?? 0;
  }

  close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#pruneTimer);
    return this.flush();
  }

  #enter(turn: TurnRecord, print?: string): void {
    const { epoch, ...record } = turn;
    const { id, tenant, thread, startedAt } = record;
    if (this.#turns.length < MAX_WAITING) {
      const json = JSON.stringify(record);
      this.#turns.push({ id, tenant, thread, epoch, startedAt: Math.floor(startedAt), json, print });
    }
    if (this.#tallies.size < MAX_WAITING) tallyTurn(this.#tallies, turn);
  }

  #saveSoon(): void {
    if (!this.#closed) this.#saveTimer ??= setTimeout(() => this.flush(), SAVE_DELAY_MS).unref();
  }

  #enqueue(work: () => Promise<void>): Promise<void> {
    this.#queue = this.#queue.then(work).catch((error) => {
      if (!this.#failing) this.#log.warn("Turn records and usage are waiting for the store.", { error });
      this.#failing = true;
      this.#saveSoon();
    });
    return this.#queue;
  }

  async #save(): Promise<void> {
    if (this.#unsaved) await this.#write(this.#unsaved);
    const explained = await explainMisses(this.#store, [...this.#visits]);
    this.#visits.splice(0, explained.length);
    for (const { turn, print } of explained) this.#enter(turn, print);
    if (this.#turns.length === 0) return;
    const usage = [...this.#tallies].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, tally]) => tally);
    const batch = { turns: this.#turns, usage };
    this.#turns = [];
    this.#tallies = new Map();
    await this.#write(batch);
    if (this.#untilPrune <= 0) await this.#prune();
  }

  async #write(batch: TurnBatch): Promise<void> {
    this.#unsaved = batch;
    await this.#store.saveTurns(batch);
    this.#unsaved = undefined;
    this.#failing = false;
    this.#untilPrune -= batch.turns.length;
  }

  #prune(): Promise<void> {
    this.#untilPrune = PRUNE_EVERY_TURNS;
    const ago = (days: number) => Math.floor(this.#now() - days * DAY_MS);
    return this.#store.pruneTurns({ maxTurns: MAX_TURNS, turnsBefore: ago(TURN_DAYS), usageBefore: ago(USAGE_DAYS) });
  }

  async #readSpend(since: number): Promise<void> {
    const spend = await this.#store.spendSince({ since });
    const unexplained: Tallies = new Map();
    for (const { turn } of this.#visits) tallyTurn(unexplained, turn);
    const unsaved = [...(this.#unsaved?.usage ?? []), ...this.#tallies.values(), ...unexplained.values()];
    for (const { at, provider, keyId, cost } of unsaved) {
      if (at >= since) addSpend(spend, provider, keyId, cost);
    }
    this.#spend = spend;
  }
}

function addSpend(spend: Spend, provider: string, keyId: string | undefined, cost: number): void {
  spend.provider.set(provider, (spend.provider.get(provider) ?? 0) + cost);
  if (keyId) spend.key.set(keyId, (spend.key.get(keyId) ?? 0) + cost);
}
