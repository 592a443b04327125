import { timingSafeEqual } from "node:crypto";
import type { Launch } from "../../config/launch.ts";
import { FailureError } from "../../conversation/failure.ts";
import type { ClientKey } from "../../store/records/keys.ts";
import type { Store } from "../../store/store.ts";
import type { Caller } from "../../turn/ports.ts";
import type { Headers } from "../../wire/headers.ts";
import { splitCredentials } from "./credentials.ts";
import { keyDigest } from "./keys.ts";
import { checkHost, checkOrigin } from "./origin.ts";
import { DEFAULT_TENANT } from "./tenant.ts";

export interface Identity extends Caller {
  /** `local` is a program on this machine, while there are no client keys. */
  readonly role: "admin" | "key" | "local";
}

export interface Access {
  /** Whether other machines can connect. */
  readonly exposed: boolean;
  /** Who sent these headers. Throws the failure to answer with if they may not use the gateway. */
  identify(headers: Headers, launch?: Launch): Promise<Identity>;
  /** For what needs no credential: throws if a foreign name for this machine was used to reach it. */
  checkHost(headers: Headers): Promise<void>;
}

export interface AccessOptions {
  readonly store: Store;
  readonly adminToken: string;
  readonly exposed: boolean;
}

export const unauthenticated = (message: string): FailureError =>
  new FailureError({ kind: "unauthenticated", code: "invalid_api_key", message });

export function requireValid(key: ClientKey | undefined): ClientKey {
  if (key === undefined) throw unauthenticated("This gateway does not know that client key.");
  if (key.revokedAt !== null) throw unauthenticated("This client key has been revoked.");
  return key;
}

/** Nothing is cached, so a key that is made or revoked anywhere counts on every node at once. */
export function createAccess({ store, adminToken, exposed }: AccessOptions): Access {
  const adminDigest = Buffer.from(keyDigest(adminToken));
  const isAdminToken = (token: string) => timingSafeEqual(Buffer.from(keyDigest(token)), adminDigest);
  const needsKey = async () => exposed || (await store.hasKeys());

  async function checkForeignHost(headers: Headers): Promise<void> {
    try {
      checkHost(headers);
    } catch (error) {
      if (!(await needsKey())) throw error;
    }
  }

  return {
    exposed,
    checkHost: checkForeignHost,
    async identify(all, launch) {
      checkOrigin(all);
      await checkForeignHost(all);
      const { ours, headers } = splitCredentials(all, isAdminToken);
      if (ours === undefined) {
        if (!(await needsKey())) return { role: "local", tenant: DEFAULT_TENANT, headers, launch };
        throw unauthenticated(
          "This gateway needs a client key: as the API key or, beside a login, in x-throughline-key.",
        );
      }
      if (isAdminToken(ours)) return { role: "admin", tenant: DEFAULT_TENANT, headers, launch };
      const key = requireValid(await store.findKey(keyDigest(ours)));
      return {
        role: "key",
        tenant: key.tenant,
        keyId: key.id,
        allowedModels: key.models ?? undefined,
        headers,
        launch,
      };
    },
  };
}
