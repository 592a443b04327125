import type { Trace } from "../store/operations/traces.ts";
import { paced } from "../store/pacing.ts";
import type { Store } from "../store/store.ts";
import type { Selection } from "./upkeep.ts";

type TraceStore = Pick<Store, "findTraces" | "eraseTraces">;

/** Where a text that is to be forgotten stands outside memory: in titles, steering, recall queries and the like. */
export async function findTraces(store: TraceStore, tenant: string, selection: Selection): Promise<Trace[]> {
  if ("ids" in selection || !selection.containing?.trim()) return [];
  const { project, thread, containing } = selection;
  return store.findTraces({ scope: { tenant, project, thread }, containing });
}

/** Erases the traces that can be. The rest go only with their thread. */
export async function eraseTraces(store: TraceStore, tenant: string, selection: Selection) {
  const found = await findTraces(store, tenant, selection);
  if (found.length === 0 || "ids" in selection) return { erased: [], remaining: [] };
  const { containing = "" } = selection;
  for (const thread of new Set(found.map((trace) => trace.thread))) {
    await paced(() => store.eraseTraces({ tenant, thread, containing }));
  }
  const remaining = await findTraces(store, tenant, selection);
  const stays = new Set(remaining.map(({ thread, place }) => `${place} ${thread}`));
  return { erased: found.filter(({ thread, place }) => !stays.has(`${place} ${thread}`)), remaining };
}
