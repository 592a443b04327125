import type { SharedChanges } from "../config/source.ts";
import type { Store } from "../store/store.ts";

const NAME = "config";

/** Keeps the API's changes to the config in the store. They may hold keys, so the whole list is encrypted. */
export function sharedChanges(store: Store): SharedChanges {
  return {
    async read() {
      const saved = await store.readSetting({ name: NAME });
      if (saved === undefined) return { revision: 0, changes: [] };
      return { revision: saved.revision, changes: JSON.parse(store.secrets.decrypt(saved.value, NAME)) };
    },
    write: (revision, changes) =>
      store.writeSetting({ name: NAME, revision, value: store.secrets.encrypt(JSON.stringify(changes), NAME) }),
  };
}
