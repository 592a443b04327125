import { addUsage, type StopReason, type Usage } from "../conversation/events.ts";
import {
  type AttemptRecord,
  type DecisionReason,
  type DecisionRecord,
  lastOwnAttempt,
  type MissCause,
  type RecallFailure,
  type RecallLimit,
  type SkippedTarget,
  type TurnRecord,
  type ValueKind,
} from "../store/records/turn.ts";
import { isUnpriced } from "./tally.ts";

// The command line and the dashboard both explain a turn with what is here, so it imports nothing of Node's.

export const VALUE_KINDS: Record<ValueKind, string> = {
  openai_reasoning: "OpenAI reasoning",
  anthropic_thinking: "Anthropic thinking",
  gemini_signature: "Gemini signature",
  chat_reasoning: "Plain reasoning",
  compaction: "Compaction blob",
  hosted_item: "Hosted tool item",
  sealed_argument: "Encrypted sub-agent task",
  item_id: "Item id",
  file: "File",
  routing_header: "Routing header",
};

export const ACTIONS: Record<DecisionRecord["action"], string> = {
  keep: "kept",
  restore: "restored",
  strip: "stripped",
};

export const REASONS: Record<DecisionReason, string> = {
  same_issuer: "issued by this model to this account",
  same_account: "issued to this account",
  same_destination: "issued by this server",
  same_signer: "signed by Anthropic, and valid here too",
  retention_switch: "a retention switch allows it",
  unknown_origin: "its issuer is not on record",
  other_provider: "issued by another provider",
  other_destination: "issued by another server",
  other_account: "issued to another account",
  other_model: "issued by another model",
  withheld_before: "withheld from this target earlier in the thread",
  refused: "the provider refused it",
  unverifiable: "the provider could not verify it",
  history_changed: "it is bound to a history that the client has since replaced",
  no_successor: "the item that it led to is gone",
};

export const CAUSES: Record<AttemptRecord["cause"], string> = {
  first: "first try",
  retry: "retry",
  failover: "failover",
  rebuild: "rebuilt without a refused value",
  repair: "repaired after a refusal",
  recall: "follow-up after recall",
  tool: "follow-up after a gateway tool",
  steering: "follow-up with steering",
  summary: "summary of compacted history",
};

export const SKIPS: Record<SkippedTarget["reason"], string> = {
  key: "the client's key does not allow it",
  project: "the project's rule does not allow it",
  cooldown: "cooling down after an earlier failure",
  daily_cap: "it has reached its daily cap",
  window: "the request is too large for it",
  unusable: "it is not set up to take this request",
};

export const MISSES: Record<MissCause, string> = {
  tools: "the tool list changed",
  instructions: "the instructions changed",
  history: "an item of the history changed",
  settings: "a setting changed",
  target: "the thread moved to another target",
  idle: "the cache expired during a pause",
  unknown: "nothing changed that the gateway can see",
};

export const RECALL_LIMITS: Record<RecallLimit, string> = {
  time: "time",
  execution: "the number of recalls",
  result_bytes: "the size of results",
  items: "the number of items",
  tokens: "tokens",
  stalled: "results with nothing new",
};

export const RECALL_FAILURES: Record<RecallFailure, string> = {
  recall_execution: "the search failed",
  follow_up_setup: "the provider refused the follow-up",
  follow_up_transport: "the follow-up's connection failed",
  follow_up_protocol: "the follow-up's reply was malformed",
  follow_up_failed: "the provider failed the follow-up",
  follow_up_missing_output: "the follow-up's reply was empty",
  depth_exhausted: "the model went on recalling after it was told to finish",
  resource_limit: "the follow-up ran out of time or space",
  delivery: "the reply could not be committed or sent",
  unexpected: "an internal error",
};

/** The endings of a completed turn that leave its reply unfinished. */
export const EARLY_STOPS: Partial<Record<StopReason, string>> = {
  length: "cut off at the output limit",
  context_full: "cut off by a full context",
  refusal: "the model refused",
};

export interface TurnTotals {
  /** The `provider/model` that was tried last. */
  readonly target: string | undefined;
  readonly usage: Usage | undefined;
  readonly cost: number;
  readonly unpriced: number;
}

export function totalsOf(turn: TurnRecord): TurnTotals {
  const { attempts } = turn;
  const last = lastOwnAttempt(turn);
  return {
    target: last && `${last.provider}/${last.model}`,
    usage: attempts.reduce<Usage | undefined>((sum, { usage }) => addUsage(sum, usage), undefined),
    cost: attempts.reduce((sum, { cost }) => sum + (cost ?? 0), 0),
    unpriced: attempts.filter(isUnpriced).length,
  };
}

/** Undefined if no part of the cost is known. A `+` marks a sum that leaves out attempts with no known price. */
export function formatCost({ cost, unpriced }: { cost: number | null; unpriced: number }): string | undefined {
  if (cost === null || (cost === 0 && unpriced > 0)) return undefined;
  const digits = cost > 0 && cost < 1 ? 4 : 2;
  const amount = Math.max(cost, cost > 0 ? 0.0001 : 0);
  const figure = amount.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
  return `$${figure}${unpriced > 0 ? "+" : ""}`;
}

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60_000)} min`;
}
