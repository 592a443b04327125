import type { Config } from "../config/schema.ts";
import type { Joined } from "../continuity/threads.ts";
import type { CallOptions } from "../model/call.ts";
import type { Lend } from "../model/jobs.ts";
import type { Plan } from "../routing/plan.ts";
import type { Store } from "../store/store.ts";
import type { Scope } from "../tools/tool.ts";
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
  readonly now: () => number;
}

/** As much of a turn as a gateway tool may see. */
export function toolScopeOf({
  input: { client, caller },
  config,
  store,
  transaction,
  calls,
  lend,
  now,
}: TurnContext): Scope {
  return {
    config,
    store,
    lend,
    now,
    request: client.request,
    headers: caller.headers,
    isSubAgent: client.hints.agent !== undefined,
    thread: transaction.state.record,
    record: calls.record,
  };
}
