import { tokenIn } from "../conversation/tokens.ts";
import type { Changes } from "../store/operations/commit.ts";
import type { ThreadSnapshot } from "../store/operations/threads.ts";
import type { FoundLedgerRow, LedgerRow, ThreadRecord, WithheldRow } from "../store/records/threads.ts";
import { DAY_MS } from "../store/records/usage.ts";
import { type Entry, entryOf } from "./entry.ts";
import { type Splice, spliceOf } from "./splices.ts";

const BYTES_PER_KEY = 300;
const NOTHING_WITHHELD: ReadonlyMap<string, WithheldRow["reason"]> = new Map();

/**
 * The ledger entries that have been looked up, with null for a key that the ledger does not have. A map gains keys, but an
 * answer in it never changes: the whole map is replaced instead. So a running turn keeps the entries that it found, and a
 * replay can be remembered under the map that it read.
 */
export type Entries = Map<string, Entry | null>;

/** What one process remembers of a thread between turns. It mirrors the store at one revision, and only the store. */
export class ThreadState {
  record: ThreadRecord;
  splices: readonly Splice[] = [];
  entries: Entries = new Map();
  /** The keys of the items whose text is in memory already. */
  readonly captured = new Set<string>();
  /** Keys in use whose expiry has not been put off today. */
  readonly stale = new Set<string>();
  readonly loadedAt: number;
  /** Roughly, in bytes. */
  size = 1_000;
  /** Keys that nothing can issue a second time, so that another process cannot have changed their entries. */
  readonly #settled = new Set<string>();
  readonly #withheld = new Map<string, ReadonlyMap<string, WithheldRow["reason"]>>();

  constructor(snapshot: ThreadSnapshot, now: number) {
    this.record = snapshot.record;
    this.loadedAt = now;
    this.refresh(snapshot);
  }

  /** What to tell the store, so that it leaves out what this copy has. */
  get known(): { epoch: string; revision: number } {
    return { epoch: this.record.epoch, revision: this.record.revision };
  }

  withheldFrom(scope: string): ReadonlyMap<string, WithheldRow["reason"]> {
    return this.#withheld.get(scope) ?? NOTHING_WITHHELD;
  }

  /** Catches up with a snapshot of the same epoch. The snapshot has `state` only if this copy is behind the store. */
  refresh({ record, state }: ThreadSnapshot): void {
    if (record.revision < this.record.revision) return;
    this.record = record;
    if (state === undefined) return;
    this.entries = new Map([...this.entries].filter(([key]) => this.#settled.has(key)));
    this.splices = state.splices.map(spliceOf);
    this.#withheld.clear();
    this.#withhold(state.withheld);
  }

  /** Takes the answer to a look-up of `keys` that `entries` lacked. A commit may have brought some meanwhile. */
  learn(entries: Entries, keys: readonly string[], rows: readonly FoundLedgerRow[], now: number): void {
    for (const row of rows) {
      if (row.usedAt < now - DAY_MS) this.stale.add(row.key);
      if (entries.has(row.key)) continue;
      // No thread means that several other threads were issued this key. The issuer still tells who must not get the
      // value, but the stored state could be any of those threads', and is not used.
      this.#keep(entries, row.thread === null ? { ...row, state: null } : row, row.thread === this.record.id);
    }
    for (const key of keys) if (!entries.has(key)) entries.set(key, null);
    this.size += keys.length * BYTES_PER_KEY;
  }

  /** Applies a commit that this process made. If another came in between, the revision is left behind, so the next turn reloads. */
  committed(changes: Changes, revision: number): void {
    if (changes.entries.some(({ key }) => this.entries.has(key))) this.entries = new Map(this.entries);
    for (const row of changes.entries) this.#keep(this.entries, row, true);
    for (const key of changes.used) this.stale.delete(key);
    this.#withhold(changes.withheld);
    if (changes.superseded.length > 0) this.splices = this.splices.filter(({ id }) => !changes.superseded.includes(id));
    const added = changes.splices.filter(({ id }) => !this.splices.some((splice) => splice.id === id));
    if (added.length > 0 || changes.confirmed.length > 0) {
      const confirm = (splice: Splice): Splice =>
        changes.confirmed.includes(splice.id) ? { ...splice, state: "confirmed" } : splice;
      this.splices = [
        ...this.splices.map(confirm),
        ...added.map(({ entry, holder, memoryIds, proposals, ...row }) => spliceOf(row)),
      ];
      for (const { items } of added) this.size += items.length * 2;
    }
    // A recall round is reloaded too: the store may have cut memories from it that were forgotten while it ran.
    const isNext =
      revision === this.record.revision + 1 &&
      !added.some(({ kind, memoryIds }) => kind === "recall" || memoryIds?.length);
    const running = this.record.running && changes.endsRun !== this.record.runId;
    this.record = { ...this.record, running, revision: isNext ? revision : this.record.revision };
  }

  #keep(entries: Entries, row: LedgerRow, own: boolean): void {
    entries.set(row.key, entryOf(row));
    if (own && entries === this.entries && tokenIn(row.key) === row.key) this.#settled.add(row.key);
    this.size += BYTES_PER_KEY + (row.state?.length ?? 0);
  }

  /** A scope's map is replaced and never changed, since replays are remembered under it. */
  #withhold(rows: readonly WithheldRow[]): void {
    const copies = new Map<string, Map<string, WithheldRow["reason"]>>();
    for (const { scope, key, reason } of rows) {
      if (this.withheldFrom(scope).has(key)) continue;
      const keys = copies.get(scope) ?? new Map(this.withheldFrom(scope));
      copies.set(scope, keys.set(key, reason));
      this.#withheld.set(scope, keys);
    }
  }
}
