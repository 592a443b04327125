import type { End } from "./events.ts";
import type { ClientProtocol, Item } from "./items.ts";
import type { RawJson, Text } from "./text.ts";
import type { FunctionTool, Tool, ToolChoice } from "./tools.ts";

export const EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

export type OutputFormat =
  | { readonly type: "json" }
  | { readonly type: "schema"; readonly schema: RawJson; readonly name?: string; readonly strict?: boolean };

export interface Settings {
  readonly maxOutputTokens?: number;
  readonly temperature?: number;
  readonly topP?: number;
  readonly topK?: number;
  readonly stop?: readonly string[];
  readonly toolChoice?: ToolChoice;
  readonly parallelToolCalls?: boolean;
  /** Absent if the client said nothing about reasoning; effort `none` if it turned reasoning off. */
  readonly reasoning?: { readonly effort?: Effort; readonly budgetTokens?: number; readonly summary?: boolean };
  readonly format?: OutputFormat;
  readonly verbosity?: string;
  /** The client's own prompt cache key, else one that is stable for the thread. */
  readonly cacheKey?: string;
}

/** One call to a model, in no protocol's terms. */
export interface ModelRequest {
  /** Instructions given outside the history. System messages inside it stay among the items. */
  readonly system: readonly Text[];
  readonly items: readonly Item[];
  readonly tools: readonly Tool[];
  readonly settings: Settings;
  /** Asks for a compaction item instead of a reply, through a trigger item or through the endpoint made for it. */
  readonly compaction?: "trigger" | "endpoint";
  /** The target has none of OpenAI's rules for the ids and fields of Responses items, so they go as they came. */
  readonly verbatim?: boolean;
  /**
   * Present only on the way to a target of the client's own protocol. The encoder then sends `members` in place of
   * `system`, `tools` and `settings`, so that fields which we have never heard of pass through.
   */
  readonly wire?: {
    readonly protocol: ClientProtocol;
    /** The body's top-level members in their order, without the history. */
    readonly members: ReadonlyMap<string, RawJson>;
    /** Tools of the gateway's own, to be appended to the client's. */
    readonly addedTools?: readonly FunctionTool[];
  };
}

/** What a client says about the conversation that a request belongs to. */
export interface ThreadHints {
  /** The client's id for the conversation. For a sub-agent, that of the conversation it was started from. */
  readonly thread?: string;
  /** Set for a sub-agent: its own id. */
  readonly agent?: string;
  readonly run?: string;
  /** The account that the client says its login belongs to. */
  readonly account?: string;
  /** `compaction` is any request for a summary of the thread; `side` is a title, a classifier and the like. */
  readonly purpose: "turn" | "compaction" | "side";
  /** Set for a side request that a cheap model must not get: it needs a search engine, or decides what may run. */
  readonly job?: "search" | "safety";
  readonly workingDirectory?: string;
}

/** Whether a call may run without the user's being asked. `unavailable` means that nobody has checked it. */
export type Verdict =
  { readonly type: "allowed" | "unavailable" } | { readonly type: "blocked"; readonly reason: string };

/** A client's demand that each call of the reply be checked before it runs. */
export interface Review {
  /** The user's rules and where the agent works, in the client's own form. */
  readonly context: RawJson | undefined;
  /** Whether the provider has given its own verdicts. */
  isDone(end: End): boolean;
  /** The ending with these verdicts in it. They are by the call ids that the client sees. */
  complete(end: End, verdicts: ReadonlyMap<string, Verdict>): End;
}

export interface ClientRequest {
  readonly protocol: ClientProtocol;
  /** As the client wrote it. */
  readonly model: string;
  readonly stream: boolean;
  readonly hints: ThreadHints;
  readonly request: ModelRequest;
  /** Fields that only a target of the client's protocol can take, by name. For other targets they are recorded as lost. */
  readonly untranslated: readonly string[];
  /** The untranslated fields that the answer depends on. A target of another protocol is refused if there are any. */
  readonly essential: readonly string[];
  readonly review?: Review;
  /** Set if the provider is to hold the conversation. `after` is the id of the reply that this request goes on from. */
  readonly held?: { readonly after?: string };
}
