import type { Config } from "../config/schema.ts";
import type { Search, ToolCall } from "../conversation/items.ts";
import type { ModelRequest } from "../conversation/request.ts";
import type { FunctionTool } from "../conversation/tools.ts";
import type { Lend } from "../model/jobs.ts";
import type { OpenRecord } from "../model/open-record.ts";
import type { Proposal } from "../store/records/notes.ts";
import type { ThreadRecord } from "../store/records/threads.ts";
import type { AttemptRecord, RecallFailure } from "../store/records/turn.ts";
import type { Store } from "../store/store.ts";
import type { Headers } from "../wire/headers.ts";

/** A tool that the gateway answers itself. The client sees neither its calls nor its results. */
export interface GatewayTool {
  /** For threads that begin from now on. Each thread keeps the definition that it began with. */
  readonly definition: FunctionTool;
  /** How records name a follow-up that carries its results, if not as `tool`. */
  readonly cause?: AttemptRecord["cause"];
  /** Whether a thread that begins now gets it. Once a thread has it, it stays, and `run` must say if it is off. */
  isOffered(config: Config): boolean;
  /** Called once in a turn, at the tool's first call. */
  start(scope: Scope): ToolSession;
}

/** The turn that a tool works for. */
export interface Scope {
  readonly config: Config;
  readonly store: Store;
  readonly thread: ThreadRecord;
  readonly record: OpenRecord;
  readonly lend: Lend;
  /** The client's. */
  readonly request: ModelRequest;
  readonly headers: Headers;
  readonly now: () => number;
  readonly isSubAgent: boolean;
}

export interface ToolSession {
  /** Bad arguments are an outcome. If it rejects, the turn fails. */
  run(call: ToolCall, signal: AbortSignal): Promise<ToolOutcome>;
  /** For a tool with limits of its own. Without any, only the number of rounds in a turn is bounded. */
  readonly allowance?: {
    /** Whether `run` now only tells the model to finish. */
    isSpent(): boolean;
    /** How long a follow-up may take to begin its answer. */
    remainingMs(): number;
    /** Takes each follow-up's tokens. */
    spend(tokens: number): void;
  };
  /** Told after each round and follow-up, with what went wrong if anything did. */
  report?(failure?: RoundFailure): void;
}

export interface ToolOutcome {
  readonly text: string;
  readonly isError?: boolean;
  /** What the client is shown in place of the call. */
  readonly shown?: Search;
  /** The memories that the text shows, so that forgetting one can find it. */
  readonly memoryIds?: readonly string[];
  /** A note to store. It commits with the round, or never. */
  readonly proposal?: Proposal;
}

export type RoundFailure = Exclude<RecallFailure, "recall_execution"> | "execution";
