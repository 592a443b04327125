import type { FailureKind } from "../../conversation/failure.ts";

export interface AccountKey {
  readonly provider: string;
  readonly id: string;
}

/** A login that the gateway holds and refreshes. */
export interface StoredAccount extends AccountKey {
  readonly label: string;
  /** Its tokens, encrypted. */
  readonly secret: string;
  /** Changes whenever the tokens do. */
  readonly version: string;
  readonly needsLogin: boolean;
}

/** An empty `account` stands for all of the provider's, and an empty `model` for all models. */
export interface CooldownKey {
  readonly provider: string;
  readonly account: string;
  readonly model: string;
}

export interface Cooldown extends CooldownKey {
  readonly reason: FailureKind;
  /** A firm cooldown keeps requests away. Any other only sends them elsewhere first. */
  readonly firm: boolean;
  /** Whether the provider said when it ends. If not, `until` is only our guess. */
  readonly stated: boolean;
  readonly startedAt: number;
  /** When one request may find out whether it has ended early. */
  readonly checkAt: number;
  readonly until: number;
}

export interface QuotaWindow {
  readonly name: string;
  readonly usedPercent: number;
  readonly windowMinutes?: number;
  readonly resetsAt?: number;
}

export interface Quota {
  readonly provider: string;
  readonly account: string;
  readonly windows: readonly QuotaWindow[];
  readonly seenAt: number;
}

export interface PoolRecords {
  readonly accounts: readonly StoredAccount[];
  readonly cooldowns: readonly Cooldown[];
  readonly quotas: readonly Quota[];
}
