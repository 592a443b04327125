import { setTimeout as sleep } from "node:timers/promises";

/** SQLite tries a lock again after 100 ms at most. */
const LONGEST_PAUSE_MS = 110;

/**
 * Runs one batch of a long job, and then leaves the store alone for about as long. Another process gets SQLite's lock
 * only by trying again now and then, and would never find it free between batches that follow each other at once.
 */
export async function paced<Result>(batch: () => Promise<Result>): Promise<Result> {
  const startedAt = performance.now();
  const result = await batch();
  await sleep(Math.min(performance.now() - startedAt, LONGEST_PAUSE_MS));
  return result;
}

/** Runs batches until one resolves to 0. */
export async function drain(batch: () => Promise<number>, signal?: AbortSignal): Promise<void> {
  while (!signal?.aborted && (await paced(batch)) > 0);
}
