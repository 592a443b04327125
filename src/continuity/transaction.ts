import { FailureError } from "../conversation/failure.ts";
import type { Changes } from "../store/operations/commit.ts";
import type { ThreadKey, WithheldRow } from "../store/records/threads.ts";
import type { Store } from "../store/store.ts";
import { type Entry, type Ledger, rowOf } from "./entry.ts";
import type { ThreadState } from "./thread-state.ts";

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
  readonly #found = new Map<string, Entry | null>();

  constructor(store: Store, state: ThreadState, now: () => number) {
    this.key = { tenant: state.record.tenant, thread: state.record.id };
    this.state = state;
    this.#store = store;
    this.#now = now;
  }

  get(key: string): Entry | undefined {
    return this.#entries.get(key) ?? this.#found.get(key) ?? undefined;
  }

  /** Makes `get` answer for these keys, and for the keys that their entries list. */
  async load(keys: readonly string[]): Promise<void> {
    for (let wanted = keys; wanted.length > 0; ) {
      const missing: string[] = [];
      const listed: string[] = [];
      const take = (key: string) => {
        const entry = this.state.entries.get(key);
        if (entry === undefined) missing.push(key);
        else this.#found.set(key, entry);
        for (const lead of entry?.before ?? []) if (!this.#found.has(lead)) listed.push(lead);
      };
      for (const key of wanted) take(key);
      if (missing.length > 0) {
        const asked = [...new Set(missing)];
        this.state.learn(asked, await this.#store.lookUpLedger({ ...this.key, keys: asked }), this.#now());
        for (const key of asked) take(key);
      }
      wanted = listed;
    }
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
    await this.#write(changes);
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
