import { setTimeout as sleep } from "node:timers/promises";
import { failureOf } from "../conversation/failure.ts";

/** Long enough for a database to restart or fail over. */
const PATIENCE_MS = 60_000;
const GAP_MS = 250;

/**
 * For the steps between a job's answer and its commit: if they failed, the model would be paid again for the same work.
 * So `step` is repeated while the store is briefly away. A repeat may follow a commit, if the connection broke just then.
 */
export async function patiently<Result>(
  step: (isRepeat: boolean) => Promise<Result>,
  signal: AbortSignal,
): Promise<Result> {
  const deadline = Date.now() + PATIENCE_MS;
  for (let isRepeat = false; ; isRepeat = true) {
    try {
      return await step(isRepeat);
    } catch (error) {
      const { code } = failureOf(error);
      if ((code !== "store_down" && code !== "store_busy") || signal.aborted || Date.now() > deadline) throw error;
    }
    await sleep(GAP_MS);
  }
}
