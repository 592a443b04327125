import { LRUCache } from "lru-cache";
import type { ProviderConfig } from "../config/schema.ts";
import { memoize } from "../memo/memoize.ts";
import { type Account, keyAccountId, NO_ACCOUNT } from "../providers/credentials.ts";
import type { Cooldown, PoolRecords, Quota, QuotaWindow, StoredAccount } from "../store/records/accounts.ts";
import type { Store } from "../store/store.ts";
import { nextCheck } from "./cooldowns.ts";

/** How long another node's cooldown may go unseen. It costs one refused attempt at most. */
const FRESH_MS = 1000;
const QUOTA_SAVE_MS = 10_000;

/** The accounts of every provider, with their cooldowns and quota, as all nodes share them through the store. */
export class Pools {
  readonly #store: Store;
  readonly #now: () => number;
  readonly #quotas = new LRUCache<string, { quota: Quota; savedAt: number }>({ max: 1024 });
  readonly #writes = new Set<Promise<unknown>>();
  #cached: { at: number; records: Promise<PoolRecords> } | undefined;

  readonly #keys = memoize(({ apiKeys, keySource: source }: ProviderConfig): Account[] => {
    const idOf = (secret: string) => keyAccountId(this.#store.salt, secret);
    if (source !== undefined) return [{ kind: "minted", source, id: idOf(JSON.stringify(source)) }];
    return apiKeys.map((key) => ({ kind: "key", key, id: idOf(key) }));
  });

  constructor(store: Store, now: () => number) {
    this.#store = store;
    this.#now = now;
  }

  read(): Promise<PoolRecords> {
    const at = performance.now();
    if (this.#cached === undefined || at - this.#cached.at > FRESH_MS) {
      const records = this.#store.readPools({ now: this.#now() });
      records.catch(() => this.invalidate());
      this.#cached = { at, records };
    }
    return this.#cached.records;
  }

  invalidate(): void {
    this.#cached = undefined;
  }

  /** A provider's own accounts, in the order that they were given. None, if it forwards the client's. */
  accountsOf(provider: ProviderConfig, records: PoolRecords): readonly Account[] {
    switch (provider.auth) {
      case "keys":
        return this.#keys(provider);
      case "accounts":
        return loginsOf(provider, records).map(({ id }) => ({ kind: "login", id }));
      case "none":
        return [NO_ACCOUNT];
      case "forward":
        return [];
    }
  }

  /** The windows that have not been reset since they were last seen. */
  quotaOf(provider: string, account: string, records: PoolRecords): QuotaWindow[] {
    const shared = records.quotas.find((quota) => quota.provider === provider && quota.account === account);
    const own = this.#quotas.get(`${provider} ${account}`)?.quota;
    const latest = own && own.seenAt >= (shared?.seenAt ?? 0) ? own : shared;
    return latest?.windows.filter(({ resetsAt }) => !resetsAt || resetsAt > this.#now()) ?? [];
  }

  /** Saved now and then, since a write per turn would cost more than the figure is worth. */
  noteQuota(quota: Quota): void {
    const key = `${quota.provider} ${quota.account}`;
    const savedAt = this.#quotas.get(key)?.savedAt;
    const due = savedAt === undefined || quota.seenAt - savedAt >= QUOTA_SAVE_MS;
    this.#quotas.set(key, { quota, savedAt: due ? quota.seenAt : savedAt });
    if (due) void this.#write(this.#store.saveQuota(quota));
  }

  async start(cooldown: Cooldown): Promise<void> {
    await this.#write(this.#store.startCooldown({ cooldown, now: this.#now() }));
  }

  async end(cooldown: Cooldown): Promise<void> {
    await this.#write(this.#store.endCooldown(cooldown));
  }

  /** Whether this request is the one that gets to see if a cooldown has ended early. */
  async claimCheck(cooldown: Cooldown): Promise<boolean> {
    const now = this.#now();
    const claim = this.#store.claimCooldownCheck({ ...cooldown, now, next: nextCheck(cooldown.startedAt, now) });
    return (await this.#write(claim)) ?? false;
  }

  async reset(scope: { provider?: string; account?: string }): Promise<number> {
    const count = await this.#store.resetCooldowns({ ...scope, now: this.#now() });
    this.#quotas.clear();
    this.invalidate();
    return count;
  }

  async close(): Promise<void> {
    for (const { quota, savedAt } of this.#quotas.values()) {
      if (quota.seenAt > savedAt) void this.#write(this.#store.saveQuota(quota));
    }
    await Promise.all(this.#writes);
  }

  /** Keeping score never fails a turn. A store that is down makes itself known at the commit. */
  async #write<Result>(write: Promise<Result>): Promise<Result | undefined> {
    const settled = write.catch(() => undefined);
    this.#writes.add(settled);
    const result = await settled;
    this.#writes.delete(settled);
    this.invalidate();
    return result;
  }
}

export function loginsOf(provider: ProviderConfig, records: PoolRecords): StoredAccount[] {
  return records.accounts.filter((account) => account.provider === provider.name);
}

export function forwardsLogin(provider: ProviderConfig, records: PoolRecords): boolean {
  return provider.auth === "forward" || (provider.auth === "accounts" && loginsOf(provider, records).length === 0);
}
