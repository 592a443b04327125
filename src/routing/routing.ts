import type { Config } from "../config/schema.ts";
import { memoize } from "../memo/memoize.ts";
import { KeySources } from "../providers/key-sources/key-sources.ts";
import { Logins } from "../providers/logins.ts";
import type { Tokens } from "../providers/oauth.ts";
import type { OnPayload } from "../providers/send.ts";
import { createTransport } from "../providers/transport.ts";
import type { AccountKey } from "../store/records/accounts.ts";
import type { Store } from "../store/store.ts";
import type { SpentToday } from "./eligibility.ts";
import { type ListedModel, type ListQuery, type ModelDescription, ModelList } from "./model-list.ts";
import { Pools } from "./pools.ts";
import { Router } from "./router.ts";
import { type ProviderStatus, providerStatus } from "./status.ts";

export interface RoutingOptions {
  readonly store: Store;
  readonly spentToday: SpentToday;
  /** For the proxy variables, the clouds' credentials and `apiKeyCommand`. */
  readonly env?: NodeJS.ProcessEnv;
  readonly now?: () => number;
  readonly onPayload?: OnPayload;
}

/** All that a gateway knows of its providers and that outlives a change of config. */
export interface Routing {
  /** The same router for the same config. */
  routerFor(config: Config): Router;
  models(config: Config, query?: ListQuery): Promise<ListedModel[]>;
  describe(config: Config, name: string): Promise<ModelDescription>;
  providers(config: Config): Promise<ProviderStatus[]>;
  /** The ids of the logins stored under a name, whatever the config now says of it. */
  accountsOf(provider: string): Promise<string[]>;
  addAccount(key: AccountKey, label: string, tokens: Tokens): Promise<void>;
  removeAccount(key: AccountKey): Promise<boolean>;
  /** Ends cooldowns, and resolves to how many. */
  reset(scope: { provider?: string; account?: string }): Promise<number>;
  /** Waits for refreshes under way, so it must come before the store's own. */
  close(): Promise<void>;
}

export function createRouting({ store, spentToday, env, onPayload, now: clock = Date.now }: RoutingOptions): Routing {
  const now = () => Math.floor(clock());
  const transport = createTransport(env);
  const logins = new Logins({ store, transport, now });
  const keySources = new KeySources(env, now);
  const pools = new Pools(store, now);
  const shared = { transport, logins, keySources, pools, salt: store.salt };
  const list = new ModelList(shared);
  const listed = (config: Config) => list.names(config);
  const context = { ...shared, onPayload, spentToday, now, listed };

  return {
    routerFor: memoize((config: Config) => new Router(config, context)),
    models: (config, query = {}) => list.list(config, query),
    describe: (config, name) => list.describe(config, name),
    async providers(config) {
      pools.invalidate();
      const records = await pools.read();
      const providers = [...config.providers.values()];
      return Promise.all(providers.map(async (one) => providerStatus(one, pools, records, await spentToday(one.name))));
    },
    async accountsOf(provider) {
      const { accounts } = await store.readPools({ now: now() });
      return accounts.filter((account) => account.provider === provider).map(({ id }) => id);
    },
    addAccount: (key, label, tokens) => logins.add(key, label, tokens).finally(() => pools.invalidate()),
    removeAccount: (key) => store.removeAccount(key).finally(() => pools.invalidate()),
    reset: (scope) => pools.reset(scope),
    async close() {
      keySources.close();
      await logins.close();
      await Promise.all([pools.close(), transport.close()]);
    },
  };
}
