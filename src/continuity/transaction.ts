import { FailureError } from "../conversation/failure.ts";
import { joined } from "../memo/lists.ts";
import { memoize } from "../memo/memoize.ts";
import type { Changes, NewSplice } from "../store/operations/commit.ts";
import type { NewLesson } from "../store/records/lessons.ts";
import type { NewMemory } from "../store/records/memory.ts";
import type { Move, ThreadKey, WithheldRow } from "../store/records/threads.ts";
import type { Store } from "../store/store.ts";
import { type Entry, type Ledger, rowOf } from "./entry.ts";
import { type Splice, spliceOf } from "./splices.ts";
import type { Entries, ThreadState } from "./thread-state.ts";

export const noChanges = (): Changes => ({
  entries: [],
  used: [],
  withheld: [],
  splices: [],
  confirmed: [],
  superseded: [],
  memories: [],
  compacted: [],
});

const isEmpty = (changes: Changes) =>
  Object.values(changes).every((value) => value === undefined || (Array.isArray(value) && value.length === 0));

const ledgerOf = (stored: Entries, staged?: Entries): Ledger => ({
  get: (key) => staged?.get(key) ?? stored.get(key) ?? undefined,
});
const storedLedger = memoize((stored: Entries) => ledgerOf(stored));
const listsLoadedInto = memoize((_: Entries) => new WeakSet<readonly string[]>());

/** A turn's view of its thread: what is stored, under what the turn has staged. Nothing staged outlives a failed turn. */
export class Transaction implements Ledger {
  readonly key: ThreadKey;
  readonly state: ThreadState;
  /** Staged for the next commit. */
  #changes = noChanges();
  /** The keys of the items whose memories are among the staged changes. */
  #memorized: string[] = [];
  readonly #store: Store;
  readonly #now: () => number;
  readonly #entries = new Map<string, Entry>();
  readonly #withheld: WithheldRow[] = [];
  /** The entries as this turn found them, which a concurrent turn's refresh must not take away. */
  readonly #found: Entries;

  constructor(store: Store, state: ThreadState, now: () => number) {
    this.key = { tenant: state.record.tenant, thread: state.record.id };
    this.state = state;
    this.#store = store;
    this.#now = now;
    this.#found = state.entries;
  }

  get(key: string): Entry | undefined {
    return this.#entries.get(key) ?? this.#found.get(key) ?? undefined;
  }

  /** The ledger as it stands. It is the same object on every turn until an answer changes, so replays can be reused. */
  snapshot(): Ledger {
    return this.#entries.size === 0 ? storedLedger(this.#found) : ledgerOf(this.#found, new Map(this.#entries));
  }

  /** Makes `get` answer for these keys, and for the keys that their entries list. A list is loaded only once. */
  async load(lists: readonly (readonly string[])[]): Promise<void> {
    const found = this.#found;
    const loaded = listsLoadedInto(found);
    const unloaded = lists.filter((list) => !loaded.has(list));
    const wanted = new Set(joined(unloaded));
    for (let done = 0; done < wanted.size; ) {
      const batch = [...wanted].slice(done);
      done = wanted.size;
      const keys = batch.filter((key) => !found.has(key));
      const rows = keys.length === 0 ? [] : await this.#store.lookUpLedger({ ...this.key, keys });
      this.state.learn(found, keys, rows, this.#now());
      for (const key of batch) for (const lead of found.get(key)?.before ?? []) wanted.add(lead);
    }
    for (const list of unloaded) loaded.add(list);
  }

  issue(key: string, entry: Entry): void {
    this.#entries.set(key, entry);
    this.#changes.entries.push(rowOf(key, entry));
  }

  /** For an entry that holds however the turn ends. */
  issueNow(key: string, entry: Entry): Promise<void> {
    this.#entries.set(key, entry);
    return this.#commitAlone({ entries: [rowOf(key, entry)] });
  }

  withheldFrom(scope: string): ReadonlyMap<string, WithheldRow["reason"]> {
    const stored = this.state.withheldFrom(scope);
    const staged = this.#withheld.filter((row) => row.scope === scope);
    return staged.length === 0
      ? stored
      : new Map([...staged.map(({ key, reason }) => [key, reason] as const), ...stored]);
  }

  /** Keeps values that went out stripped from coming back on a later turn, which would change the prefix. */
  keepWithheld(scope: string, keys: readonly string[]): void {
    this.#changes.withheld.push(...this.#withhold(scope, keys, "withheld_before"));
  }

  /** Withholds values that a provider has refused: for the rest of this turn or, at once, for good. */
  async withholdRefused(scope: string, keys: readonly string[], { forGood }: { forGood: boolean }): Promise<void> {
    const withheld = this.#withhold(scope, keys, "refused");
    if (forGood) await this.#commitAlone({ withheld });
  }

  learn(lessons: readonly NewLesson[]): void {
    this.#changes.lessons = [...(this.#changes.lessons ?? []), ...lessons];
  }

  addSplice(splice: NewSplice): void {
    this.#changes.splices.push(splice);
  }

  /**
   * Stores splices at once, however the turn ends, and returns them as they stand. A request and its retry may each write
   * a splice with one id and different text. The first is kept, and so it is the one that both must send.
   */
  async settleSplices(splices: NewSplice[], superseded: string[]): Promise<Splice[]> {
    await this.#commitAlone({ splices, superseded });
    const snapshot = await this.#store.readThread({ ...this.key, known: this.state.known });
    if (snapshot?.record.epoch === this.state.record.epoch) this.state.refresh(snapshot);
    return splices.map((own) => this.state.splices.find(({ id }) => id === own.id) ?? spliceOf(own));
  }

  /** The client's history builds on these splices, so they can no longer be taken for lost. */
  confirmSplices(ids: readonly string[]): void {
    this.#changes.confirmed.push(...ids);
  }

  removeSplice(id: string): void {
    this.#changes.superseded.push(id);
  }

  /** `key` is that of the item which the memories were made from. */
  addMemories(key: string, memories: readonly NewMemory[]): void {
    for (const memory of memories) this.#changes.memories.push(memory);
    this.#memorized.push(key);
  }

  keepCompacted(compacted: Changes["compacted"][number]): void {
    this.#changes.compacted.push(compacted);
  }

  answeredBy(target: string, affinity: Readonly<Record<string, string>>, move?: Move): void {
    this.#changes.answeredBy = { target, affinity, move };
  }

  /** The client is given something that only the gateway can turn back into a provider's state. */
  bindToGateway(): void {
    this.#changes.gatewayBound = true;
  }

  endRun(run: string): void {
    this.#changes.endsRun = run;
  }

  /** For a turn that has failed, and so commits nothing else. */
  endRunNow(run: string): Promise<void> {
    return this.#commitAlone({ endsRun: run });
  }

  /** For a reply of which the client keeps nothing: no splice or memory of this turn counts as said. */
  discardContent(): void {
    this.#changes.splices = [];
    this.#changes.memories = [];
    this.#memorized = [];
  }

  /** Makes all that is staged durable, and returns the splices among it. If it throws, the turn must fail. */
  async commit(): Promise<readonly NewSplice[]> {
    const changes = { ...this.#changes, used: [...this.state.stale] };
    const memorized = this.#memorized.splice(0);
    this.#changes = noChanges();
    if (!isEmpty(changes)) await this.#write(changes);
    for (const key of memorized) this.state.captured.add(key);
    return changes.splices;
  }

  #withhold(scope: string, keys: readonly string[], reason: WithheldRow["reason"]): WithheldRow[] {
    const rows = [...new Set(keys)].map((key) => ({ scope, key, reason }));
    this.#withheld.push(...rows);
    return rows;
  }

  /** For what holds however the turn ends. It leaves what is staged as it is. */
  #commitAlone(changes: Partial<Changes>): Promise<void> {
    return this.#write({ ...noChanges(), ...changes });
  }

  async #write(changes: Changes): Promise<void> {
    const result = await this.#store.commitTurn({
      ...this.key,
      epoch: this.state.record.epoch,
      at: this.#now(),
      changes,
    });
    if (result.outcome === "committed") this.state.committed(changes, result.revision);
    // A turn that outlives its deleted thread still answers its client, and writes nothing.
    if (result.outcome !== "conflict") return;
    const message = "A steering message was cancelled, or taken by another request, while this one ran. Try again.";
    throw new FailureError({ kind: "unavailable", message, retryAfterMs: 0 });
  }
}
