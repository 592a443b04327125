import type { MemorySearch } from "../store/operations/memory-search.ts";
import type { Store } from "../store/store.ts";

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
