import type { Config } from "../config/schema.ts";
import type { Joined } from "../continuity/threads.ts";
import type { CallOptions } from "../model/call.ts";
import type { Lend } from "../model/jobs.ts";
import type { Plan } from "../routing/plan.ts";
import type { Store } from "../store/store.ts";
import type { TurnInput } from "./ports.ts";

/** What every part of one turn works with. The config is read once, so that a reload cannot split a turn. */
export interface TurnContext extends Joined {
  readonly input: TurnInput;
  readonly config: Config;
  readonly store: Store;
  readonly plan: Plan;
  /** Shared by all its model calls. The signal is aborted, with a `FailureError`, if the client leaves or time is up. */
  readonly calls: CallOptions;
  readonly lend: Lend;
}
