import type { Usage } from "../conversation/events.ts";
import type { Failure } from "../conversation/failure.ts";
import type { ClientProtocol } from "../conversation/items.ts";
import type { Target } from "../providers/target.ts";
import type { Headers } from "../wire/headers.ts";

/** Which targets and accounts a thread has been on. Routing writes and reads it; the thread only keeps it. */
export type Affinity = Readonly<Record<string, string>>;

export interface RouteQuery {
  readonly model: string;
  readonly protocol: ClientProtocol;
  /** A compaction or a token count has the role of its thread: it must reach the model that holds the state. */
  readonly role: "main" | "subagent" | "side";
  readonly thread: string;
  readonly affinity: Affinity;
  /** The client's headers. Any credential still among them is its own login, never a client key of ours. */
  readonly headers: Headers;
  /** The account that the client says its login belongs to, where the token itself does not tell. */
  readonly loginAccount?: string;
  /** The models that the client's key may use; any, if absent. */
  readonly allowedModels?: readonly string[];
  /** A rough size of the request, to skip a candidate whose window cannot hold it. */
  estimateTokens(): number;
}

export interface Router {
  /** Throws the failure that `plan` would for an unknown or forbidden model. It touches nothing. */
  check(query: Pick<RouteQuery, "model" | "protocol" | "role" | "headers" | "allowedModels">): void;
  plan(query: RouteQuery): Promise<Plan>;
  /** In US dollars. Undefined if the price is unknown. */
  cost(target: Target, usage: Usage): Promise<number | undefined>;
}

/** The candidates for one turn, best first. It chooses and keeps score; only the turn loop retries. */
export interface Plan {
  /**
   * The next candidate that is worth an attempt, given the failures so far. An account comes up a second time only
   * after its token has been refreshed.
   */
  next(): Promise<Target | undefined>;
  /** Never rejects. */
  failed(target: Target, failure: Failure): Promise<void>;
  /** Notes the quota that the headers report, and returns the thread's new affinity. */
  answered(target: Target, headers: Headers): Affinity;
  /** What to tell the client when no candidate is left: for an empty pool, how long to wait. */
  exhausted(last: Failure | undefined): Failure;
}
