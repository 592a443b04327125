import { pruneMemory } from "../memory/upkeep.ts";
import { drain } from "../store/pacing.ts";
import { captureLimits } from "../store/records/capture.ts";
import { DAY_MS } from "../store/records/usage.ts";
import { RESPONSE_LIFETIME_MS } from "./responses/stored.ts";
import type { Services } from "./services.ts";

const LEDGER_DAYS = 90;
const FIRST_AFTER_MS = 30_000;
const EVERY_MS = 3_600_000;

type Parts = Pick<Services, "store" | "config" | "observer" | "now">;

/** Each does a batch of upkeep, small enough not to hold up commits, and resolves to its size. */
const PRUNERS: readonly ((parts: Parts, now: number) => Promise<number>)[] = [
  ({ store }, now) => store.pruneLedger({ before: now - LEDGER_DAYS * DAY_MS }),
  ({ store }, now) => store.pruneThreads({ before: now - LEDGER_DAYS * DAY_MS }),
  ({ store }, now) => store.pruneResponses({ before: now - RESPONSE_LIFETIME_MS }),
  ({ store }, now) => store.pruneResponseIds({ before: now - LEDGER_DAYS * DAY_MS }),
  ({ store, config }, now) => store.pruneCaptures(captureLimits(config.current().capture, now)),
  ({ store }) => store.indexMemories(),
  ({ store, config }, now) => pruneMemory(store, config.current().memory, now),
];

/** Never rejects. Several nodes may do it at once. */
export async function prune(parts: Parts, signal?: AbortSignal): Promise<void> {
  for (const pruner of PRUNERS) {
    try {
      await drain(() => pruner(parts, parts.now()), signal);
    } catch (error) {
      if (!signal?.aborted) parts.observer.log.warn("Expired rows could not be removed.", { error });
    }
  }
}

/** Prunes soon, since a gateway may never run for an hour, and then hourly, until the result is called. */
export function startPruning(parts: Parts): () => void {
  const stopped = new AbortController();
  let timer = setTimeout(round, FIRST_AFTER_MS).unref();
  async function round(): Promise<void> {
    await prune(parts, stopped.signal);
    if (!stopped.signal.aborted) timer = setTimeout(round, EVERY_MS).unref();
  }
  return () => {
    stopped.abort();
    clearTimeout(timer);
  };
}
