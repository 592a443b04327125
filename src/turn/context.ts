import type { Config } from "../config/schema.ts";
import type { Joined } from "../continuity/threads.ts";
import type { Store } from "../store/store.ts";
import type { TurnInput } from "./ports.ts";
import type { Recorder } from "./recorder.ts";

/** What every part of one turn works with. The config is read once, so that a reload cannot split a turn. */
export interface TurnContext extends Joined {
  readonly input: TurnInput;
  readonly config: Config;
  readonly store: Store;
  readonly recorder: Recorder;
  /** Aborted, with a `FailureError`, when the client leaves or the deadline passes. */
  readonly signal: AbortSignal;
  readonly now: () => number;
}
