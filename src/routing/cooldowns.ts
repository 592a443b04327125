import type { Failure, Reopening } from "../conversation/failure.ts";
import { MODEL_NOT_ON_ACCOUNT } from "../protocols/refusal-words.ts";
import type { Account } from "../providers/credentials.ts";
import { LOGIN_FAILED } from "../providers/logins.ts";
import { vendorOf } from "../providers/vendors.ts";
import type { Cooldown, CooldownKey } from "../store/records/accounts.ts";
import type { ModelRoute } from "./names.ts";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
/** A monthly budget is the longest that any provider means. */
const LONGEST_MS = 32 * 24 * 60 * MINUTE;

/** Whose fault a failure is, which decides who is tried next. */
export type Blame = "request" | "account" | "target";

export function blameFor(failure: Failure): Blame {
  if (failure.code === LOGIN_FAILED || failure.code === MODEL_NOT_ON_ACCOUNT) return "account";
  switch (failure.kind) {
    case "rate_limited":
    case "quota_exhausted":
    case "unauthenticated":
    case "forbidden":
      return "account";
    case "overloaded":
    case "provider_error":
    case "unreachable":
    case "cut":
    case "timeout":
    case "malformed_reply":
      return "target";
    case "invalid_request":
    case "not_found":
    case "too_large":
    case "context_overflow":
    case "state_refused":
    case "unavailable":
    case "cancelled":
    case "internal":
      return "request";
  }
}

export function isLimit({ kind }: Pick<Failure, "kind">): boolean {
  return kind === "rate_limited" || kind === "quota_exhausted";
}

/** The cooldown that a failure earns, if any. `earlier` are those in force, of which it may renew one. */
export function cooldownAfter(
  failure: Failure,
  route: ModelRoute,
  account: Account,
  earlier: readonly Cooldown[],
  now: number,
): Cooldown | undefined {
  const terms = termsFor(failure, route, account);
  if (terms === undefined) return undefined;
  const key = { provider: route.provider.name, account: terms.account, model: terms.model };
  const startedAt =
    earlier.find((other) => other.account === key.account && other.model === key.model)?.startedAt ?? now;
  return {
    ...key,
    reason: failure.kind,
    // A client's own account is the client's business: with nowhere else to go, it hears its vendor's own answer.
    firm: terms.firm && account.kind !== "forwarded",
    stated: failure.retryAfterMs !== undefined,
    startedAt,
    checkAt: nextCheck(startedAt, now),
    until: now + Math.ceil(Math.min(failure.retryAfterMs ?? terms.ms, LONGEST_MS)),
  };
}

/** When a limit ends by itself. A quota that names no time is a balance, which does not. */
export function reopeningOf({ reason, stated, until }: Cooldown, target: string): Reopening | undefined {
  const reopens = reason === "rate_limited" || (reason === "quota_exhausted" && stated);
  return reopens ? { at: until, target, reason } : undefined;
}

/** Limits are often lifted early. Each check waits as long as the cooldown has lasted, from 1 to 15 minutes. */
export function nextCheck(startedAt: number, now: number): number {
  return now + Math.min(Math.max(now - startedAt, MINUTE), 15 * MINUTE);
}

export function covers(cooldown: CooldownKey, { provider, model }: ModelRoute, account: Account): boolean {
  return (
    cooldown.provider === provider.name &&
    (cooldown.account === "" || cooldown.account === account.id) &&
    (cooldown.model === "" || cooldown.model === model)
  );
}

/** `ms` holds where the provider names no time. */
function termsFor(failure: Failure, { provider, model }: ModelRoute, { id, kind }: Account) {
  if (failure.code === LOGIN_FAILED) return { account: id, model: "", firm: false, ms: MINUTE };
  if (blameFor(failure) === "target") return { account: "", model, firm: false, ms: 30 * SECOND };
  switch (failure.kind) {
    case "rate_limited":
      return { account: id, model, firm: failure.retryAfterMs !== undefined, ms: 10 * SECOND };
    case "quota_exhausted":
      return { account: id, model: vendorOf(provider).quotaPerModel ? model : "", firm: true, ms: 60 * MINUTE };
    case "unauthenticated":
      return kind === "forwarded" ? undefined : { account: id, model: "", firm: false, ms: 5 * MINUTE };
    default:
      // A 403 may be about this one request, and a client's mistake never benches an account.
      return undefined;
  }
}
