import type { Caller } from "../turn/ports.ts";
import { admitKey } from "./access/key-limits.ts";
import type { Claim } from "./capacity.ts";
import type { Services } from "./services.ts";

/**
 * Runs one request's work within the node's capacity and its key's limits, and while the store can commit, or throws
 * the failure to answer with. Whatever reaches a provider goes through here, and a node that is stopping waits for all that did.
 */
export async function admitted<Result>(
  services: Services,
  { id, caller }: { readonly id: string; readonly caller: Caller },
  work: (claim: Claim) => Promise<Result>,
): Promise<Result> {
  const claim = services.capacity.claim();
  let release: (() => Promise<void>) | undefined;
  try {
    await services.store.requireReady();
    if (caller.keyId !== undefined) release = await admitKey(services, caller.keyId, id);
    return await work(claim);
  } finally {
    await release?.();
    claim.release();
  }
}
