import { FailureError } from "../conversation/failure.ts";
import { memoize } from "../conversation/memoize.ts";
import { joined } from "../conversation/sections.ts";
import type { Changes } from "../store/operations/commit.ts";
import type { ThreadKey, WithheldRow } from "../store/records/threads.ts";
import type { Store } from "../store/store.ts";
import { type Entry, type Ledger, rowOf } from "./entry.ts";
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

const listsLoadedInto = memoize((_: Entries) => new WeakSet<readonly string[]>());

/** A turn's view of its thread: what is stored, under what the turn has staged. Nothing staged outlives a failed turn. */
export class Transaction implements Ledger {
  readonly key: ThreadKey;
  readonly state: ThreadState;
  /** Staged for the next commit. */
  changes = noChanges();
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

  /** The same object for as long as `get` gives the same answers. */
  get version(): object {
    return this.#entries.size === 0 ? this.#found : {};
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
    this.changes.entries.push(rowOf(key, entry));
  }

  /** For an entry that holds however the turn ends. */
  issueNow(key: string, entry: Entry): Promise<void> {
    this.#entries.set(key, entry);
    return this.commitAlone({ entries: [rowOf(key, entry)] });
  }

  withheldFrom(scope: string): ReadonlyMap<string, WithheldRow["reason"]> {
    const stored = this.state.withheldFrom(scope);
    const staged = this.#withheld.filter((row) => row.scope === scope);
    return staged.length === 0
      ? stored
      : new Map([...staged.map(({ key, reason }) => [key, reason] as const), ...stored]);
  }

  /** For the rest of this turn. `commit` and `commitAlone` decide whether for good. */
  withhold(scope: string, keys: readonly string[], reason: WithheldRow["reason"]): WithheldRow[] {
    const rows = [...new Set(keys)].map((key) => ({ scope, key, reason }));
    this.#withheld.push(...rows);
    return rows;
  }

  /** Makes all that is staged durable. It throws if that is not so, and the turn must then fail. */
  async commit(): Promise<void> {
    const changes = { ...this.changes, used: [...this.state.stale] };
    this.changes = noChanges();
    if (!isEmpty(changes)) await this.#write(changes);
  }

  /** For what holds however the turn ends. It leaves what is staged as it is. */
  commitAlone(changes: Partial<Changes>): Promise<void> {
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
