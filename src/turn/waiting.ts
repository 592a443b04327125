import type { Config } from "../config/schema.ts";
import type { Joined } from "../continuity/threads.ts";
import { FailureError } from "../conversation/failure.ts";
import { waitOut } from "../routing/waiting.ts";
import type { Store } from "../store/store.ts";
import type { TurnInput } from "./ports.ts";

interface Failed {
  readonly input: TurnInput;
  readonly config: Config;
  readonly store: Store;
  readonly joined: Joined | undefined;
  readonly now: number;
}

/** What a failed turn ends with. If the agent is told to wait, that is noted on its thread first. */
export async function afterWaiting(error: unknown, { input, config, store, joined, now }: Failed): Promise<unknown> {
  if (!(error instanceof FailureError) || joined === undefined) return error;
  const { waitMs = config.limits.waitMs, retries } = input.caller.launch ?? {};
  const { tenant, id: thread, epoch, waiting } = joined.transaction.state.record;
  // A side request waits too, but the thread's run may be going on beside it.
  const isOwn = input.client.hints.purpose !== "side";
  const { failure, wait } = waitOut(error.failure, { waitMs, retries, earlier: isOwn ? waiting : null }, now);
  // The agent can wait without the note, so a store that is down must not end its night.
  if (wait && isOwn) await store.startWaiting({ tenant, thread, epoch, at: now, wait }).catch(() => undefined);
  return failure === error.failure ? error : new FailureError(failure);
}
