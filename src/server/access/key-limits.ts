import { setTimeout as sleep } from "node:timers/promises";
import { FailureError } from "../../conversation/failure.ts";
import type { Observer } from "../../observe/observer.ts";
import type { ClientKey } from "../../store/records/keys.ts";
import { DAY_MS } from "../../store/records/usage.ts";
import type { Store } from "../../store/store.ts";
import { requireValid } from "./access.ts";

const LEASE_MS = 30_000;
/** A client's next request can overtake the release of its last one, above all on another node. */
const OVERTAKE_WAITS_MS = [20, 80, 200];

export interface KeyLimitParts {
  readonly store: Store;
  readonly observer: Pick<Observer, "spentToday">;
  now(): number;
}

/**
 * Lets one turn of a key begin, or throws. Call the result when the turn is over; it never rejects. The key is read
 * afresh, since a WebSocket may have been open since before it was revoked.
 */
export async function admitKey(parts: KeyLimitParts, keyId: string, turn: string): Promise<() => Promise<void>> {
  const { store, now } = parts;
  const key = requireValid(await store.getKey(keyId));
  await checkSpend(parts, key);
  if (key.requestsPerMinute !== null || key.concurrency !== null) await count(parts, key, turn);
  if (key.concurrency === null) return async () => {};

  // While the store is down neither call can succeed, and the lease runs out by itself.
  const renew = () => store.renewKeyLease({ keyId, turn, expiresAt: now() + LEASE_MS }).catch(() => {});
  const renewing = setInterval(renew, LEASE_MS / 3).unref();
  return () => {
    clearInterval(renewing);
    return store.releaseKeyLease({ keyId, turn }).catch(() => {});
  };
}

async function checkSpend({ observer, now }: KeyLimitParts, { id, dailyCapUsd }: ClientKey): Promise<void> {
  if (dailyCapUsd === null || (await observer.spentToday("key", id)) < dailyCapUsd) return;
  throw new FailureError({
    kind: "quota_exhausted",
    message: `This client key has reached its cap of $${dailyCapUsd} a day. The count starts again at midnight UTC.`,
    retryAfterMs: DAY_MS - (now() % DAY_MS),
  });
}

async function count({ store, now }: KeyLimitParts, key: ClientKey, turn: string): Promise<void> {
  const limited = (limit: string, retryAfterMs: number) =>
    new FailureError({ kind: "rate_limited", message: `This client key is limited to ${limit}.`, retryAfterMs });
  for (let tries = 0; ; tries++) {
    const admission = await store.admitKeyTurn({ keyId: key.id, turn, at: now(), expiresAt: now() + LEASE_MS });
    if (admission.outcome === "admitted") return;
    if (admission.outcome === "unknown") requireValid(undefined);
    if (admission.outcome === "rate")
      throw limited(`${key.requestsPerMinute} requests a minute`, admission.retryAfterMs);
    const wait = OVERTAKE_WAITS_MS[tries];
    if (wait === undefined) throw limited(`${key.concurrency} requests at once`, 2_000);
    await sleep(wait);
  }
}
