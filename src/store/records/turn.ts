import type { StopReason, Usage } from "../../conversation/events.ts";
import type { FailureKind } from "../../conversation/failure.ts";
import type { ClientProtocol } from "../../conversation/items.ts";

/** Why a model was called. A client asks for the first three. */
export const PURPOSES = [
  ...(["turn", "compaction", "side"] as const),
  ...(["summary", "search", "vision", "safety", "notes", "embeddings", "probe"] as const),
] as const;
export type Purpose = (typeof PURPOSES)[number];

export const MISS_CAUSES = ["tools", "instructions", "history", "settings", "target", "idle", "unknown"] as const;
export type MissCause = (typeof MISS_CAUSES)[number];

/** Why a turn did not find in the provider's cache what the turn before had put there. */
export interface CacheMiss {
  readonly cause: MissCause;
  /** The input that should have come from the cache. */
  readonly tokens?: number;
  /** What it cost more than a hit would have, in US dollars. */
  readonly cost?: number;
  /** The id of the turn that it was compared with. */
  readonly previous?: string;
  /** The position in the history of the first item that differs. */
  readonly item?: number;
  /** The time since the turn before. */
  readonly idleMs?: number;
  /** The `provider/model` that the thread came from, or the names of the settings that changed. */
  readonly detail?: string;
}

/** What happened in one turn, or in a model call outside any turn. It holds no conversation content and no secret. */
export interface TurnRecord {
  readonly id: string;
  readonly tenant: string;
  /** The client key that the turn came with. */
  readonly keyId?: string;
  /** Absent if the request was refused before it joined a thread. */
  readonly thread?: string;
  /** The thread's epoch, which keeps a late record out of a thread that was deleted meanwhile. It is not stored. */
  readonly epoch?: string;
  readonly run?: string;
  readonly project?: string;
  /** Absent if no client asked. */
  readonly protocol?: ClientProtocol;
  readonly purpose: Purpose;
  /** As the client wrote it. */
  readonly model: string;
  readonly startedAt: number;
  readonly firstContentMs?: number;
  readonly durationMs: number;
  readonly outcome: "running" | "completed" | "failed" | "cancelled";
  readonly stop?: StopReason;
  readonly failure?: FailureKind;
  /** What the client was told, if the gateway itself refused the turn before any attempt: for a cap, a name or a rule. */
  readonly refusal?: string;
  readonly code?: string;
  /** Set if the config chose the model, and not the name that the client gave. */
  readonly route?: "default" | "side" | "subagent";
  /** The targets that were passed over without an attempt. */
  readonly skipped?: readonly SkippedTarget[];
  readonly attempts: readonly AttemptRecord[];
  /** How many inbox entries the turn adopted. */
  readonly steered: number;
  readonly recall?: { readonly calls: number; readonly stopReason?: RecallLimit; readonly failure?: RecallFailure };
  readonly cacheMiss?: CacheMiss;
}

export function purposeOf(turn: Pick<TurnRecord, "purpose">, attempt: AttemptRecord): Purpose {
  return attempt.purpose ?? (attempt.cause === "summary" ? "summary" : turn.purpose);
}

/** The last attempt at what the turn was for. A call that was lent to it, such as a safety check, may come later. */
export function lastOwnAttempt(turn: Pick<TurnRecord, "purpose" | "attempts">): AttemptRecord | undefined {
  return turn.attempts.findLast((attempt) => purposeOf(turn, attempt) === turn.purpose) ?? turn.attempts.at(-1);
}

export interface SkippedTarget {
  /** `provider/model`. */
  readonly target: string;
  /** `key` and `project` did not allow it. `window` means that the request is too large for it. */
  readonly reason: "key" | "project" | "cooldown" | "daily_cap" | "window" | "unusable";
  /** When a cooldown or a cap ends. */
  readonly until?: number;
}

export interface AttemptRecord {
  /** Absent if it is the turn's own. */
  readonly purpose?: Purpose;
  readonly cause: "first" | "retry" | "failover" | "rebuild" | "repair" | "recall" | "tool" | "steering" | "summary";
  readonly provider: string;
  readonly model: string;
  readonly account: string;
  readonly durationMs: number;
  readonly failure?: FailureKind;
  /** The provider's HTTP status, if it refused the request. */
  readonly status?: number;
  readonly usage?: Usage;
  /** Which counts are our own estimate, because the reply broke off before the provider gave them. */
  readonly estimated?: "output" | "all";
  /** In US dollars. Absent if the price or the usage is unknown. */
  readonly cost?: number;
  /** What translation could not carry. */
  readonly losses: readonly string[];
  /** What was changed after this turn's earlier refusals, in words. */
  readonly repairs?: readonly string[];
  readonly decisions: readonly DecisionRecord[];
}

export type ValueKind =
  | "openai_reasoning"
  | "anthropic_thinking"
  | "gemini_signature"
  | "chat_reasoning"
  | "compaction"
  | "hosted_item"
  | "sealed_argument"
  | "item_id"
  | "file"
  | "routing_header";

export type DecisionReason =
  | "same_issuer"
  | "same_account"
  | "same_destination"
  | "same_signer"
  | "retention_switch"
  | "unknown_origin"
  | "other_provider"
  | "other_destination"
  | "other_account"
  | "other_model"
  | "withheld_before"
  | "refused"
  | "unverifiable"
  | "history_changed"
  | "no_successor";

/** The ledger's decision on every value that is alike in all of these. */
export interface DecisionRecord {
  readonly kind: ValueKind;
  readonly action: "keep" | "restore" | "strip";
  readonly reason: DecisionReason;
  /** `provider/model`, if the ledger knows it. */
  readonly issuedBy?: string;
  readonly count: number;
  /** The positions in the history of the first and the last of them. */
  readonly first: number;
  readonly last: number;
}

export type RecallLimit = "time" | "execution" | "result_bytes" | "items" | "tokens" | "stalled";

export type RecallFailure =
  | "recall_execution"
  | "follow_up_setup"
  | "follow_up_transport"
  | "follow_up_protocol"
  | "follow_up_failed"
  | "follow_up_missing_output"
  | "depth_exhausted"
  | "resource_limit"
  | "delivery"
  | "unexpected";
