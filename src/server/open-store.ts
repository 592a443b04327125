import { holdSecrets } from "../config/held-secrets.ts";
import type { Home } from "../config/home.ts";
import type { Config } from "../config/schema.ts";
import { secretKey, secretKeyFile } from "../config/secret-key.ts";
import { readFileIfPresent } from "../config/write-file.ts";
import { holdStoredLogins } from "../providers/logins.ts";
import { openStore, type Store } from "../store/store.ts";

/** The store that a home's config names. From here on, the home's secrets are redacted wherever they turn up. */
export async function openConfiguredStore(
  home: Home,
  config: Config,
  env: NodeJS.ProcessEnv = process.env,
): Promise<Store> {
  // A malformed key should stop the start, not the first turn that needs a credential.
  if (env.THROUGHLINE_SECRET_KEY?.trim()) secretKey(home, env);
  const kept = [home.adminTokenFile, secretKeyFile(home)].map(readFileIfPresent);
  holdSecrets(...[...kept, env.THROUGHLINE_ADMIN_TOKEN, env.THROUGHLINE_SECRET_KEY].map((secret) => secret?.trim()));
  const store = await openStore({ dir: home.dir, url: config.store.url, secretKey: () => secretKey(home, env) });
  await holdStoredLogins(store);
  return store;
}
