import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { holdSecrets } from "../config/held-secrets.ts";
import type { ProviderConfig } from "../config/schema.ts";
import { FailureError } from "../conversation/failure.ts";
import type { AccountKey, StoredAccount } from "../store/records/accounts.ts";
import type { Store } from "../store/store.ts";
import { type Credential, readClaims } from "./credentials.ts";
import { REFRESH_TIMEOUT_MS, spendRefreshToken, type Tokens } from "./oauth.ts";
import type { Transport } from "./transport.ts";

/** The `code` of a failure to get an account's token. It says nothing of the provider's other accounts. */
export const LOGIN_FAILED = "login_failed";

const LEASE_MS = REFRESH_TIMEOUT_MS + 10_000;
const EARLY_MS = 5 * 60_000;
const POLL_MS = 100;

interface Dependencies {
  readonly store: Store;
  readonly transport: Transport;
  now(): number;
}

interface Held {
  readonly account: StoredAccount;
  readonly tokens: Tokens;
}

/** The ChatGPT logins in the store. A refresh token works once, so it is spent only under a lease. */
export class Logins {
  readonly #deps: Dependencies;
  readonly #refreshing = new Map<string, Promise<Held>>();
  /** Access tokens that the provider refused before their time. */
  readonly #refused = new LRUCache<string, true>({ max: 256 });
  /** Successors that the store could not take, by the version that they replace. They are the only copy. */
  readonly #unsaved = new Map<string, () => Promise<void>>();
  #closed = false;

  constructor(dependencies: Dependencies) {
    this.#deps = dependencies;
  }

  async add(key: AccountKey, label: string, tokens: Tokens): Promise<void> {
    const secret = this.#encrypt(key, tokens);
    await this.#deps.store.saveAccount({ ...key, label, secret, version: randomUUID(), now: this.#deps.now() });
  }

  /** The signal ends the wait, never the refresh: its answer is the account's only way on. */
  async credential(provider: ProviderConfig, id: string, signal: AbortSignal): Promise<Credential> {
    let held = await this.#read({ provider: provider.name, id });
    if (!this.#lasts(held, EARLY_MS)) {
      const refreshed = this.#refreshOnce(provider, held);
      if (this.#lasts(held, LEASE_MS)) refreshed.catch(() => {});
      else held = await unlessAborted(refreshed, signal);
    }
    const { accessToken } = held.tokens;
    return { headers: { authorization: `Bearer ${accessToken}`, "chatgpt-account-id": id }, secret: accessToken };
  }

  refused(accessToken: string): void {
    this.#refused.set(accessToken, true);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#refreshing.values());
    await Promise.allSettled([...this.#unsaved.values()].map((save) => save()));
  }

  #lasts({ tokens }: Held, ms: number): boolean {
    const { expiresAt = Number.POSITIVE_INFINITY } = readClaims(tokens.accessToken);
    return expiresAt - this.#deps.now() > ms && !this.#refused.has(tokens.accessToken);
  }

  #refreshOnce(provider: ProviderConfig, held: Held): Promise<Held> {
    const { version } = held.account;
    const running = this.#refreshing.get(version);
    if (running) return running;
    const refresh = this.#refresh(provider, held).finally(() => this.#refreshing.delete(version));
    this.#refreshing.set(version, refresh);
    return refresh;
  }

  async #refresh(provider: ProviderConfig, stale: Held): Promise<Held> {
    const { store, now } = this.#deps;
    const { id, version } = stale.account;
    const key = { provider: provider.name, id };
    await this.#unsaved.get(version)?.();
    for (let waited = 0; waited <= 2 * LEASE_MS && !this.#closed; waited += POLL_MS) {
      const until = now() + LEASE_MS;
      if (await store.leaseRefresh({ ...key, version, now: now(), until })) await this.#spend(provider, stale, until);
      const held = await this.#read(key);
      if (held.account.version !== version) return held;
      await sleep(POLL_MS);
    }
    const message = `Another process is still refreshing the login of ${stale.account.label}.`;
    throw new FailureError({ kind: "overloaded", code: LOGIN_FAILED, message });
  }

  async #spend(provider: ProviderConfig, { account, tokens }: Held, until: number): Promise<void> {
    const { store, transport } = this.#deps;
    const spent = { provider: account.provider, id: account.id, version: account.version };
    const result = await spendRefreshToken(transport, provider, tokens.refreshToken);
    if (result.outcome !== "refreshed") {
      await store.releaseRefresh({ ...spent, until, outcome: result.outcome });
      if (result.outcome === "refused") throw loginNeeded(account);
      const message = `The login of ${account.label} could not be refreshed. ${result.cause}`;
      throw new FailureError({ kind: "unreachable", code: LOGIN_FAILED, message });
    }
    const successor = { ...spent, secret: this.#encrypt(account, result.tokens), nextVersion: randomUUID() };
    const save = async () => {
      await store.finishRefresh(successor);
      this.#unsaved.delete(spent.version);
    };
    this.#unsaved.set(spent.version, save);
    await save().catch((error) => {
      void this.#keepSaving(spent.version);
      throw error;
    });
  }

  /** The successor should be in the store before another node takes the lease for abandoned. */
  async #keepSaving(version: string): Promise<void> {
    while (this.#unsaved.has(version) && !this.#closed) {
      await sleep(5 * POLL_MS, undefined, { ref: false });
      await this.#unsaved
        .get(version)?.()
        .catch(() => {});
    }
  }

  async #read(key: AccountKey): Promise<Held> {
    const account = await this.#deps.store.readAccount(key);
    if (account === undefined || account.needsLogin) throw loginNeeded(account ?? { ...key, label: key.id });
    try {
      return { account, tokens: tokensOf(this.#deps.store, account) };
    } catch (error) {
      throw new FailureError({ kind: "unauthenticated", code: LOGIN_FAILED, message: (error as Error).message });
    }
  }

  #encrypt(key: AccountKey, tokens: Tokens): string {
    holdSecrets(tokens.accessToken, tokens.refreshToken);
    return this.#deps.store.secrets.encrypt(JSON.stringify(tokens), purposeOf(key));
  }
}

function tokensOf({ secrets }: Pick<Store, "secrets">, account: StoredAccount): Tokens {
  const tokens: Tokens = JSON.parse(secrets.decrypt(account.secret, purposeOf(account)));
  holdSecrets(tokens.accessToken, tokens.refreshToken);
  return tokens;
}

/** So that a login is redacted before it has been used. One that cannot be read is reported when it is. */
export async function holdStoredLogins(store: Store): Promise<void> {
  const pools = await store.readPools({ now: Date.now() }).catch(() => undefined);
  await Promise.allSettled(pools?.accounts.map(async (account) => tokensOf(store, account)) ?? []);
}

export function loginNeeded({ provider, label }: { provider: string; label: string }): FailureError {
  const message = `The account ${label} needs a new login. Run: throughline accounts add --provider ${provider}`;
  return new FailureError({ kind: "unauthenticated", code: LOGIN_FAILED, message });
}

function purposeOf({ provider, id }: AccountKey): string {
  return `login ${provider}/${id}`;
}

function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const cancelled = new FailureError({ kind: "cancelled", message: "The request was cancelled." });
    const abort = () => reject(signal.reason instanceof FailureError ? signal.reason : cancelled);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
