import type { ThreadKey, ThreadRecord } from "../store/records/threads.ts";
import type { Store } from "../store/store.ts";
import { entryView, unknownThread } from "./admit.ts";

/** A thread as users see it. */
export function threadView<Thread extends ThreadRecord>({ epoch, revision, affinity, ...shown }: Thread) {
  return shown;
}

export async function requireThread(store: Store, key: ThreadKey): Promise<ThreadRecord> {
  const record = key.thread.includes("\0") ? undefined : await store.getThread(key);
  if (record === undefined) throw unknownThread(key.thread);
  return record;
}

export async function describeThread(store: Store, key: ThreadKey) {
  const record = await requireThread(store, key);
  const inbox = (await store.listEntries(key)).map((entry) => entryView(entry, record));
  return { ...threadView(record), pending: inbox.filter(({ state }) => state === "pending").length, inbox };
}
