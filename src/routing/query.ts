import type { ClientProtocol } from "../conversation/items.ts";
import type { Pin } from "../store/records/threads.ts";
import type { Headers } from "../wire/headers.ts";

/** Which targets and accounts a thread has been on. Routing writes and reads it; the thread only keeps it. */
export type Affinity = Readonly<Record<string, string>>;

/** The routes that may take a client's request from the model that it names. */
export type RequestRoute = "default" | "side" | "subagent";

/** Work that the gateway gives to a model only if the user has named one for it, under `routes`. */
export type Job = "search" | "vision" | "safety" | "notes" | "embeddings";

/** Whose content a call carries, which decides where it may go. */
export interface Permit {
  /** The models that the client's key may use; any, if absent. */
  readonly allowedModels?: readonly string[];
  /** The same for other keys that the content may have come with. */
  readonly alsoAllowed?: readonly (readonly string[])[];
  readonly project?: string | null;
}

export interface RouteQuery extends Permit {
  readonly model: string;
  /** Absent if no client is asking. */
  readonly protocol?: ClientProtocol;
  /** A compaction or a token count has the role of its thread: it must reach the model that holds the state. */
  readonly role: "main" | "subagent" | "side";
  readonly thread: string;
  readonly affinity: Affinity;
  readonly pin?: Pin | null;
  /** For a turn of a run: that run, the length of its history, and the `provider/model` that answered last. */
  readonly progress?: { readonly run: string; readonly items: number; readonly target: string | null };
  /** The client's headers. Any credential still among them is its own login, never a client key of ours. */
  readonly headers: Headers;
  /** The account that the client says its login belongs to, where the token itself does not tell. */
  readonly loginAccount?: string;
  /** Set for a token count, which goes where the next turn would go, and uses up nobody's turn in a round-robin. */
  readonly peeks?: boolean;
  /** The `provider/model` that the conversation is on, for a request whose route is not allowed. */
  threadModel?(): Promise<string | undefined>;
  /** A rough size of the request, to skip a candidate whose window cannot hold it. */
  estimateTokens(): number;
}
