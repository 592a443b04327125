import type { ClientProtocol } from "../../conversation/items.ts";

export interface ThreadKey {
  readonly tenant: string;
  readonly thread: string;
}

export interface ThreadRecord {
  readonly tenant: string;
  readonly id: string;
  /** New each time the id is used afresh, so that a turn which outlives a deleted thread cannot write to its successor. */
  readonly epoch: string;
  /** Rises with every change to the thread's state. A cached copy is good only for the revision that it was read at. */
  readonly revision: number;
  /** The thread that it was forked or started from. */
  readonly parent: string | null;
  readonly protocol: ClientProtocol;
  readonly project: string | null;
  readonly directory: string | null;
  /** The start of its first prompt, redacted. */
  readonly prompt: string | null;
  readonly runId: string | null;
  /** False once the model has stopped with nothing left to do. */
  readonly running: boolean;
  readonly recall: boolean;
  /** JSON: the gateway tools that it began with. Null for none, or if it is from a release that kept only `recall`. */
  readonly tools: string | null;
  /** The client key whose limits hold for its content. Empty for none, and null if that is not known. */
  readonly keyId: string | null;
  readonly noStore: boolean;
  /** The `provider/model` that last answered. */
  readonly target: string | null;
  readonly affinity: Readonly<Record<string, string>>;
  readonly waiting: Wait | null;
  readonly pin: Pin | null;
  readonly createdAt: number;
  readonly updatedAt: number;
  /** Only in a snapshot. It changes when the tenant's lessons do, and is null while there are none. */
  readonly lessonsStamp?: string | null;
}

/** Every target is limited, and the agent has been told to ask again. */
export interface Wait {
  readonly since: number;
  /** When `target`, a `provider/model`, is the first to reopen. */
  readonly until: number;
  readonly target: string;
  readonly reason: "rate_limited" | "quota_exhausted";
  /** When the agent is to ask again, which may be sooner, and how often it has been told to. */
  readonly retryAt: number;
  readonly retries: number;
  /** How often it has come back after `until`, and found the target still limited. */
  readonly misses: number;
}

/** The model that a thread was moved to by hand. */
export interface Pin {
  readonly model: string;
  /** What the client was asking for. Once its user picks another model there, that one counts. */
  readonly asked?: string;
  readonly at: number;
}

/** A change of target that the client did not ask for. `from` and `to` are `provider/model`. */
export interface Move {
  readonly from: string;
  readonly to: string;
  readonly reason: "limit" | "failure" | "unavailable" | "return" | "hand";
}

export interface MoveRecord extends Move {
  readonly thread: string;
  readonly at: number;
}

/** `issuer` and `state` are JSON that only the ledger reads. */
export interface LedgerRow {
  readonly key: string;
  readonly issuer: string;
  readonly state: string | null;
}

export interface FoundLedgerRow extends LedgerRow {
  /** Null if several other threads were issued the same key, so that it identifies none of them. */
  readonly thread: string | null;
  readonly usedAt: number;
}

/** A value that an issuer does not get again in this thread. */
export interface WithheldRow {
  readonly scope: string;
  readonly key: string;
  readonly reason: "withheld_before" | "refused";
}

export interface SpliceRow {
  readonly id: string;
  readonly kind: "steering" | "recall" | "nudge" | "brief" | "hand_off";
  /** `committed`, then `delivered` once its whole reply has gone out, then `confirmed` once a request has built on it. */
  readonly state: "committed" | "delivered" | "confirmed";
  /** JSON: the items and where each goes. */
  readonly items: string;
  /** JSON: the anchor at which the request that made it ended. */
  readonly origin: string | null;
}

export interface InboxEntry {
  readonly id: string;
  readonly text: string;
  readonly delivery: "steer" | "queue";
  readonly runId: string | null;
  readonly state: "pending" | "adopted" | "cancelled";
  readonly createdAt: number;
  /** When it was adopted or cancelled. */
  readonly settledAt: number | null;
}
