import type { MemorySearch } from "../store/operations/memory-search.ts";
import type { Store } from "../store/store.ts";
import { BYTES_PER_TOKEN, briefFor } from "./brief.ts";

// What the API and the CLI's `--json` both answer.

export async function searchReport(store: Store, search: MemorySearch) {
  const hits = await store.searchMemories(search);
  return { hits: hits.map(({ previous, next, ...hit }) => hit) };
}

export async function statsReport(store: Store, tenant: string, enabled: boolean) {
  const projects = await store.memoryStats({ tenant });
  const sum = (field: "items" | "bytes") => projects.reduce((total, project) => total + project[field], 0);
  return { enabled, items: sum("items"), bytes: sum("bytes"), projects };
}

/** The brief that a new thread of the project would get. `enabled` says whether it does get it. */
export async function briefReport(
  store: Store,
  memory: { enabled: boolean; brief: boolean },
  place: { tenant: string; project: string },
) {
  const { text } = await briefFor(store, { ...place, thread: "" });
  return {
    enabled: memory.enabled && memory.brief,
    tokens: Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN),
    text,
  };
}
