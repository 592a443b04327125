import { hash, randomBytes } from "node:crypto";
import type { ClientKey } from "../../store/records/keys.ts";
import type { Store } from "../../store/store.ts";
import { DEFAULT_TENANT } from "./tenant.ts";

/** Tells a key of ours from a client's own login, so that even a mistyped one is never forwarded. */
export const KEY_PREFIX = "tlk_";

/** A secret has 256 random bits, so a fast hash is as good as a slow one. */
export const keyDigest = (secret: string): string => hash("sha256", secret, "base64url");

export type KeyTerms = Partial<Omit<ClientKey, "id" | "createdAt" | "revokedAt">>;

/** The secret is returned this once. Only its digest is stored. */
export async function createKey(store: Store, terms: KeyTerms, now: number): Promise<ClientKey & { secret: string }> {
  const secret = KEY_PREFIX + randomBytes(32).toString("base64url");
  const key: ClientKey = {
    id: `key_${randomBytes(6).toString("hex")}`,
    tenant: terms.tenant ?? DEFAULT_TENANT,
    name: terms.name ?? null,
    models: terms.models ?? null,
    requestsPerMinute: terms.requestsPerMinute ?? null,
    concurrency: terms.concurrency ?? null,
    dailyCapUsd: terms.dailyCapUsd ?? null,
    createdAt: now,
    revokedAt: null,
  };
  await store.addKey({ key, digest: keyDigest(secret) });
  return { ...key, secret };
}
