import { batchesOf } from "../store/operations/memory-rows.ts";
import { paced } from "../store/pacing.ts";
import type { MemoryScope } from "../store/records/memory.ts";
import { DAY_MS } from "../store/records/usage.ts";

/** What to forget: memories and notes by id, or those that match every one of the other fields. */
export type Selection =
  | { readonly ids: readonly string[] }
  | {
      readonly project?: string | null | undefined;
      readonly thread?: string | undefined;
      readonly containing?: string | undefined;
    };

interface UpkeepStore {
  listMemoryIds(input: { scope: MemoryScope; containing?: string | undefined }): Promise<string[]>;
  listNoteIds(input: { scope: MemoryScope; containing?: string | undefined }): Promise<string[]>;
  pruneNotes(input: { before: number }): Promise<number>;
  forgetMemories(input: { tenant: string; ids: readonly string[]; everywhere: boolean }): Promise<number>;
  capturedThreads(scope: MemoryScope): Promise<string[]>;
  forgetCaptures(key: { tenant: string; thread: string }): Promise<void>;
  pruneMemories(input: { before: number; maxBytes: number }): Promise<number>;
}

/** Small enough that a turn's commit never waits long behind it. */
const BATCH = 10;

/** Resolves to how many memories went. Text that is named, by id or by its words, goes from every thread. */
export async function forget(store: UpkeepStore, tenant: string, selection: Selection): Promise<number> {
  const everywhere = "ids" in selection || selection.containing !== undefined;
  let forgotten = 0;
  for (const ids of batchesOf(await select(store, tenant, selection), BATCH)) {
    forgotten += await paced(() => store.forgetMemories({ tenant, ids, everywhere }));
  }
  // Memory may have been off. A text's captures are among its traces.
  if (!("ids" in selection) && selection.containing === undefined) {
    for (const thread of await store.capturedThreads({ ...selection, tenant })) {
      await paced(() => store.forgetCaptures({ tenant, thread }));
    }
  }
  return forgotten;
}

export async function select(store: UpkeepStore, tenant: string, selection: Selection): Promise<readonly string[]> {
  if ("ids" in selection) return selection.ids;
  const { project, thread, containing } = selection;
  const given = [project, thread, containing].filter((field) => field !== undefined);
  // An empty field, as from an unset shell variable, must not widen to everything.
  if (given.length === 0 || given.some((field) => field?.trim() === "")) {
    throw new Error("Say what to forget: ids, or a project, a thread or a text, none of them empty.");
  }
  const matching = { scope: { tenant, project, thread }, containing };
  // Notes first, so that they are counted before their sources take them along.
  return [...(await store.listNoteIds(matching)), ...(await store.listMemoryIds(matching))];
}

export function oldestKept({ maxAgeDays }: { maxAgeDays: number }, now: number): number {
  return Math.max(0, Math.floor(now - maxAgeDays * DAY_MS));
}

/** Drops the oldest memories until the rest are within both caps. */
export async function pruneMemory(store: UpkeepStore, caps: { maxBytes: number; maxAgeDays: number }, now: number) {
  const limits = { before: oldestKept(caps, now), maxBytes: caps.maxBytes };
  let pruned = 0;
  for (let batch = 1; batch > 0; pruned += batch) batch = await paced(() => store.pruneMemories(limits));
  while ((await store.pruneNotes({ before: limits.before })) > 0);
  return pruned;
}
