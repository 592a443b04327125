import type { Preset, ProviderType } from "../config/presets.ts";
import type { KeySource, ProviderConfig } from "../config/schema.ts";
import type { FailureKind } from "../conversation/failure.ts";
import type { Account } from "../providers/credentials.ts";
import type { Cooldown, PoolRecords, QuotaWindow } from "../store/records/accounts.ts";
import { forwardsLogin, loginsOf, type Pools } from "./pools.ts";

export const KEY_SOURCES: Record<KeySource["kind"], string> = {
  command: "its apiKeyCommand",
  aws: "the machine's AWS sign-in",
  google: "the machine's Google Cloud sign-in",
  entra: "the machine's Entra sign-in",
};

export interface CooldownStatus {
  /** Absent if it holds for every model. */
  readonly model?: string;
  readonly reason: FailureKind;
  readonly until: number;
}

export interface AccountStatus {
  /** As in turn records and usage. */
  readonly id: string;
  readonly label: string;
  readonly kind: Account["kind"];
  readonly state: "ready" | "cooling" | "needs_login";
  readonly cooldowns: readonly CooldownStatus[];
  readonly quota: readonly QuotaWindow[];
}

/** It holds no credential. */
export interface ProviderStatus {
  readonly name: string;
  readonly type: ProviderType;
  readonly preset?: Preset;
  readonly baseUrl: string;
  readonly auth: ProviderConfig["auth"];
  /** What gives its credential, in place of fixed keys. */
  readonly keySource?: KeySource["kind"];
  readonly forwardsLogin: boolean;
  readonly native: boolean;
  readonly unusable?: string;
  readonly dailyCapUsd?: number;
  readonly spentTodayUsd: number;
  /** Those of the provider itself, whatever the account. */
  readonly cooldowns: readonly CooldownStatus[];
  readonly accounts: readonly AccountStatus[];
}

export function providerStatus(
  provider: ProviderConfig,
  pools: Pools,
  records: PoolRecords,
  spentTodayUsd: number,
): ProviderStatus {
  const { name, type, preset, auth, native, unusable, dailyCapUsd } = provider;
  const keySource = provider.keySource?.kind;
  const cooling = records.cooldowns.filter((cooldown) => cooldown.provider === name);
  const cooldownsOf = (account: string) => cooling.filter((cooldown) => cooldown.account === account).map(shown);
  const own = pools.accountsOf(provider, records).filter(({ kind }) => kind !== "none");

  const accounts = own.map(({ id, kind }, place): AccountStatus => {
    const login = loginsOf(provider, records).find((stored) => stored.id === id);
    const cooldowns = cooldownsOf(id);
    const state = login?.needsLogin ? "needs_login" : cooldowns.length > 0 ? "cooling" : "ready";
    const label = login?.label ?? (keySource ? KEY_SOURCES[keySource] : `key ${place + 1}`);
    return { id, label, kind, state, cooldowns, quota: pools.quotaOf(name, id, records) };
  });
  return {
    ...{ name, type, preset, auth, keySource, native, unusable, dailyCapUsd, spentTodayUsd, accounts },
    // Some servers take their key in the query.
    baseUrl: provider.baseUrl.replace(/\?.*/, ""),
    forwardsLogin: forwardsLogin(provider, records),
    cooldowns: own.length > 0 ? cooldownsOf("") : cooling.map(shown),
  };
}

function shown({ model, reason, until }: Cooldown): CooldownStatus {
  return { model: model || undefined, reason, until };
}
