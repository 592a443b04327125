import { openHome } from "../../config/home.ts";
import { type ConfigSource, openConfigSource } from "../../config/source.ts";
import { sharedChanges } from "../../providers/shared-settings.ts";
import { openConfiguredStore } from "../../server/open-store.ts";
import type { Store } from "../../store/store.ts";

/** Works on the store and the settings as one more node would, so that it makes no difference whether one is running. */
export async function withStore<Result>(work: (store: Store, config: ConfigSource) => Promise<Result>) {
  const home = openHome();
  const config = openConfigSource({ home });
  const store = await openConfiguredStore(home, config.current());
  try {
    if (store.dialect === "postgres") await config.share(sharedChanges(store));
    return await work(store, config);
  } finally {
    config.close();
    await store.close();
  }
}
