import type { ProviderConfig } from "../config/schema.ts";
import type { Failure } from "../conversation/failure.ts";
import { type Account, type ClientCredential, keyAccountId } from "../providers/credentials.ts";
import { vendorOf } from "../providers/vendors.ts";
import { DAY_MS } from "../store/records/usage.ts";
import type { Obstacle } from "./exhaustion.ts";
import type { RouteQuery } from "./query.ts";

/** What a provider has cost since midnight UTC, in US dollars. */
export type SpentToday = (provider: string) => Promise<number>;

/** The account behind a client's credential. A login's stays the same when its token is refreshed. */
export function clientAccount(credential: ClientCredential, query: RouteQuery, salt: string): Account {
  const subscription = credential.login !== undefined;
  const named = credential.accountId ?? (subscription ? query.loginAccount : undefined);
  return { kind: "forwarded", id: named?.slice(0, 128) || keyAccountId(salt, credential.secret), subscription };
}

/** Why a provider that forwards cannot take this request, if it cannot. */
export function forwardingObstacle(
  provider: ProviderConfig,
  { protocol }: Pick<RouteQuery, "protocol">,
  credential: ClientCredential | undefined,
): Failure | undefined {
  const remedy =
    provider.auth === "accounts" ? "Add an account with `throughline accounts add`" : 'Give it an "apiKey"';
  const start = `Provider "${provider.name}" forwards the client's own login`;
  if (vendorOf(provider).protocol !== protocol || (credential?.login ?? protocol) !== protocol) {
    const message = `${start}, and this client's is for another vendor. ${remedy}.`;
    return { kind: "invalid_request", message, param: "model" };
  }
  if (credential === undefined) {
    return {
      kind: "unauthenticated",
      message: `${start}, and this request has none. ${remedy}, or sign the client in.`,
    };
  }
  return undefined;
}

/** What keeps a provider from every request for now. */
export async function providerObstacle(
  { name, unusable, dailyCapUsd }: ProviderConfig,
  spentToday: SpentToday,
  now: number,
): Promise<Obstacle | undefined> {
  if (unusable) {
    return { failure: { kind: "invalid_request", message: `Provider "${name}" cannot be used: ${unusable}.` } };
  }
  if (dailyCapUsd === undefined || (await spentToday(name)) < dailyCapUsd) return undefined;
  const message = `Provider "${name}" has reached its daily cap of $${dailyCapUsd}, which starts anew at midnight UTC.`;
  return { failure: { kind: "quota_exhausted", code: "daily_cap", message }, until: now - (now % DAY_MS) + DAY_MS };
}
