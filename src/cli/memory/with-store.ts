import { openHome } from "../../config/home.ts";
import type { Config } from "../../config/schema.ts";
import { secretKey } from "../../config/secret-key.ts";
import { loadConfig } from "../../config/source.ts";
import { openStore, type Store } from "../../store/store.ts";

/** Works on the store as one more node would, so that it makes no difference whether a gateway is running. */
export async function withStore<Result>(work: (store: Store, config: Config) => Promise<Result>): Promise<Result> {
  const home = openHome();
  const config = loadConfig(home);
  const store = await openStore({ dir: home.dir, url: config.store.url, secretKey: () => secretKey(home) });
  return work(store, config).finally(() => store.close());
}
