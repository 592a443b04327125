import type { Home } from "../config/home.ts";
import type { Config } from "../config/schema.ts";
import { secretKey } from "../config/secret-key.ts";
import { openStore, type Store } from "../store/store.ts";

/** The store that a home's config names. */
export function openConfiguredStore(home: Home, config: Config, env: NodeJS.ProcessEnv = process.env): Promise<Store> {
  // A malformed key should stop the start, not the first turn that needs a credential.
  if (env.THROUGHLINE_SECRET_KEY?.trim()) secretKey(home, env);
  return openStore({ dir: home.dir, url: config.store.url, secretKey: () => secretKey(home, env) });
}
