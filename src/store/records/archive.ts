import type { NewMemory } from "./memory.ts";
import type { InboxEntry, LedgerRow, SpliceRow, ThreadRecord, WithheldRow } from "./threads.ts";

export type ArchivedThread = Pick<
  ThreadRecord,
  | "id"
  | "parent"
  | "protocol"
  | "project"
  | "directory"
  | "prompt"
  | "runId"
  | "recall"
  | "noStore"
  | "target"
  | "createdAt"
  | "updatedAt"
> & { readonly tools?: string | null };

/** All that a thread needs to go on in another store. */
export interface ThreadArchive {
  readonly thread: ArchivedThread;
  /** `digest` stands for the text as it was posted, and `splice` is the receipt of an adopted entry. */
  readonly inbox: (InboxEntry & { readonly digest: string; readonly splice: string | null })[];
  readonly splice: (SpliceRow & { readonly memoryIds: readonly string[] })[];
  readonly ledger: LedgerRow[];
  readonly withheld: WithheldRow[];
  readonly compacted: { readonly key: string; readonly earlier: string | null; readonly transcript: string }[];
  readonly memory: NewMemory[];
}
