import type { Preset, ProviderType } from "../../src/config/presets.ts";
import type { FailureKind } from "../../src/conversation/failure.ts";
export interface Account {
  id: string;
  label: string;
  state: "ready" | "cooling" | "needs_login";
  cooldowns: { model?: string; reason: FailureKind; until: number }[];
  quota: { name: string; usedPercent: number; windowMinutes?: number; resetsAt?: number }[];
}
export interface Provider {
  name: string;
  type: ProviderType;
  preset?: Preset;
  baseUrl: string;
  auth: "keys" | "forward" | "accounts" | "none";
  forwardsLogin: boolean;
  unusable?: string;
  dailyCapUsd?: number;
  spentTodayUsd?: number;
  settings: import("../../src/config/schema.ts").ProviderInput;
  accounts: Account[];
}
export interface ProviderList {
  providers: Provider[];
  detected: boolean;
}
