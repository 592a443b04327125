import type { InboxEntry } from "../store/records/threads.ts";

/** An entry that names another run missed it, and waits for the next prompt. */
export const isDeferred = (entry: InboxEntry, run: string): boolean => entry.runId !== null && entry.runId !== run;

/** For a model call in the course of a run. */
export function dueAtCall(pending: readonly InboxEntry[], run: string): InboxEntry[] {
  return pending.filter((entry) => entry.delivery === "steer" && !isDeferred(entry, run));
}

/** For the first call of a run. To keep their order, all up to the last deferred entry go ahead of the prompt. */
export function dueAtPrompt(pending: readonly InboxEntry[], run: string): { ahead: InboxEntry[]; after: InboxEntry[] } {
  const due = pending.filter((entry) => entry.delivery === "steer" || isDeferred(entry, run));
  const split = due.findLastIndex((entry) => isDeferred(entry, run)) + 1;
  return { ahead: due.slice(0, split), after: due.slice(split) };
}

/** For when the model would stop: all that steer, else the first that is queued. */
export function dueAtStop(pending: readonly InboxEntry[], run: string): InboxEntry[] {
  const steering = dueAtCall(pending, run);
  return steering.length > 0 ? steering : pending.filter((entry) => !isDeferred(entry, run)).slice(0, 1);
}
