import type { ThreadKey, ThreadRecord } from "../store/records/threads.ts";
import type { Store } from "../store/store.ts";
import { entryView, unknownThread } from "./admit.ts";

/** An agent that is killed, or interrupted in a tool, never says that its run is over, unless `run` launched it. */
export const ABANDONED_AFTER_MS = 3_600_000;

export type ThreadActivity = "running" | "waiting" | "idle";

/** The one rule for whether a thread is running. A waiting agent is not overdue before the time that it was told. */
export function activityOf({ running, waiting, updatedAt }: ThreadRecord, now: number): ThreadActivity {
  if (!running || now - (waiting?.retryAt ?? updatedAt) >= ABANDONED_AFTER_MS) return "idle";
  return waiting === null ? "running" : "waiting";
}

/** A thread as users see it. */
export function threadView<Thread extends ThreadRecord>(thread: Thread, now: number) {
  const { epoch, revision, affinity, tools, keyId, pin, waiting: wait, ...shown } = thread;
  const state = activityOf(thread, now);
  const waiting =
    wait && state === "waiting"
      ? { since: wait.since, until: wait.until, reason: wait.reason, target: wait.target }
      : null;
  return { ...shown, running: state !== "idle", state, waiting, movedTo: pin?.model ?? null };
}

export type ThreadView = ReturnType<typeof threadView<ThreadRecord & { pending: number }>>;
export type ThreadDescription = Awaited<ReturnType<typeof describeThread>>;

export async function requireThread(store: Store, key: ThreadKey): Promise<ThreadRecord> {
  const record = key.thread.includes("\0") ? undefined : await store.getThread(key);
  if (record === undefined) throw unknownThread(key.thread);
  return record;
}

export async function describeThread(store: Store, key: ThreadKey, now: number) {
  const record = await requireThread(store, key);
  const inbox = (await store.listEntries(key)).map((entry) => entryView(entry, record));
  const pending = inbox.filter(({ state }) => state === "pending").length;
  return { ...threadView(record, now), pending, inbox, moves: await store.listMoves(key) };
}
