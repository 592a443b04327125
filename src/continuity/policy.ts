import type { Retention } from "../config/schema.ts";
import type { Issuer } from "../conversation/issuer.ts";
import type { Protocol } from "../conversation/items.ts";
import { TRAITS } from "../protocols/traits.ts";
import type { DecisionReason, ValueKind } from "../store/records/turn.ts";
import { digest } from "../wire/digest.ts";

/** Whom a request is about to go to. */
export interface Recipient {
  readonly issuer: Issuer;
  readonly native: boolean;
  readonly retention: Retention;
}

export const NO_RETENTION: Retention = { modelSwitch: false, accountSwitch: false };

export const REASONING_KIND = {
  responses: "openai_reasoning",
  messages: "anthropic_thinking",
  gemini: "gemini_signature",
  chat: "chat_reasoning",
} as const satisfies Record<Protocol, ValueKind>;

/** What a recipient must share with a value's issuer. */
const VALID_FOR: Record<ValueKind, "same_issuer" | "same_account" | "same_destination"> = {
  openai_reasoning: "same_issuer",
  compaction: "same_issuer",
  gemini_signature: "same_issuer",
  anthropic_thinking: "same_account",
  chat_reasoning: "same_destination",
  hosted_item: "same_account",
  sealed_argument: "same_account",
  item_id: "same_account",
  file: "same_account",
  routing_header: "same_account",
};

const SENT: ReadonlySet<DecisionReason> = new Set([
  "same_issuer",
  "same_account",
  "same_destination",
  "same_signer",
  "retention_switch",
  "unknown_origin",
]);

export const isSent = (reason: DecisionReason): boolean => SENT.has(reason);

/** Why a value that `from` issued may, or may not, go to the recipient. */
export function judge(kind: ValueKind, from: Issuer, { issuer: to, native, retention }: Recipient): DecisionReason {
  const validFor = VALID_FOR[kind];
  if (from.protocol !== to.protocol) return "other_provider";
  if (from.destination !== to.destination) {
    if (kind === "anthropic_thinking" && from.signer !== undefined && from.signer === to.signer) return "same_signer";
    return from.provider === to.provider ? "other_destination" : "other_provider";
  }
  if (validFor === "same_destination") return validFor;
  const sameAccount = from.account === to.account;
  if (validFor === "same_account") return sameAccount ? validFor : "other_account";
  if (from.provider !== to.provider) return "other_provider";

  const switchable = native && kind === "openai_reasoning";
  const sameModel = from.model === to.model;
  if (!sameAccount && !(switchable && retention.accountSwitch)) return "other_account";
  if (!sameModel && !(switchable && retention.modelSwitch)) return "other_model";
  return sameAccount && sameModel ? validFor : "retention_switch";
}

/** Whom a withheld value stays withheld from. All of Anthropic's models read the same thinking, and so share a scope. */
export function scopeOf({ provider, protocol, destination, model, account }: Issuer): string {
  const parts = TRAITS[protocol].sharesReasoning ? [destination, account] : [destination, account, provider, model];
  return digest(JSON.stringify([protocol, ...parts]));
}
