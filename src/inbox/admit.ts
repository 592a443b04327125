import { z } from "zod";
import { mintToken } from "../conversation/tokens.ts";
import { MAX_PENDING_ENTRIES } from "../store/operations/inbox.ts";
import type { InboxEntry, ThreadKey, ThreadRecord } from "../store/records/threads.ts";
import type { Store } from "../store/store.ts";

const MAX_TEXT_BYTES = 64 * 1024;

export const nameSchema = z.string().regex(/^[^\p{Cc}\p{Cs}]{1,200}$/u, "must be 1 to 200 printable characters");

export const postingSchema = z.strictObject({
  id: nameSchema.nullish(),
  text: z.string(),
  delivery: z.enum(["steer", "queue"]).nullish(),
  runId: nameSchema.nullish(),
});

export type Posting = z.output<typeof postingSchema>;

export class InboxRefusal extends Error {
  readonly status: 400 | 404 | 409 | 413 | 429;

  constructor(status: InboxRefusal["status"], message: string) {
    super(message);
    this.status = status;
  }
}

export const unknownThread = (thread: string) => new InboxRefusal(404, `There is no thread ${JSON.stringify(thread)}.`);

/** Resolves once the entry is on disk. Posting an id again gives the first entry, as it now stands. */
export async function admit(store: Store, key: ThreadKey, posting: Posting, now: number) {
  const { text } = posting;
  if (!/\S/.test(text)) throw new InboxRefusal(400, "The text is empty.");
  if (Buffer.byteLength(text) > MAX_TEXT_BYTES) throw new InboxRefusal(413, "The text is longer than 64 KiB.");
  const id = posting.id ?? `steer_${mintToken()}`;
  const entry = {
    id,
    text: text.toWellFormed(),
    delivery: posting.delivery ?? "steer",
    runId: posting.runId ?? null,
    createdAt: now,
  };
  const admission = await store.admitEntry({ ...key, entry });
  switch (admission.outcome) {
    case "admitted":
    case "repeated":
      return { entry: admission.entry, isNew: admission.outcome === "admitted" };
    case "unknown_thread":
      throw unknownThread(key.thread);
    case "conflict":
      throw new InboxRefusal(409, `The inbox already has an entry ${JSON.stringify(id)}, with other text.`);
    case "full":
      throw new InboxRefusal(
        429,
        `The inbox is full: it holds ${MAX_PENDING_ENTRIES} pending entries at most, and 10,000 in all.`,
      );
  }
}

export async function cancel(store: Store, key: ThreadKey, id: string, now: number): Promise<InboxEntry> {
  const entry = nameSchema.safeParse(id).success ? await store.cancelEntry({ ...key, id, at: now }) : undefined;
  if (entry === undefined) throw new InboxRefusal(404, `The thread's inbox has no entry ${JSON.stringify(id)}.`);
  if (entry.state === "adopted") throw new InboxRefusal(409, "The model has already read that entry.");
  return entry;
}

/** An entry as users see it. A deferred one missed the run that it names, and waits for the next prompt. */
export function entryView(entry: InboxEntry, { runId, running }: ThreadRecord) {
  return {
    ...entry,
    deferred: entry.state === "pending" && entry.runId !== null && (entry.runId !== runId || !running),
  };
}
