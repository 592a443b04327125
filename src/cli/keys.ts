import { openHome } from "../config/home.ts";
import { loadConfig } from "../config/source.ts";
import { capWarning } from "../routing/unpriced.ts";
import { createKey, KEY_PREFIX, type KeyTerms, keyDigest } from "../server/access/keys.ts";
import { openConfiguredStore } from "../server/open-store.ts";
import type { ClientKey } from "../store/records/keys.ts";
import type { Store } from "../store/store.ts";
import { byIdOrStart } from "./ids.ts";
import { type Column, notify, print, printJson, printListing } from "./output.ts";

/** Not through the API: a gateway that listens off loopback cannot start until its first key exists. */
async function withStore<Result>(work: (store: Store) => Promise<Result>): Promise<Result> {
  const home = openHome();
  const store = await openConfiguredStore(home, loadConfig(home));
  return work(store).finally(store.close);
}

export function create({ json, ...terms }: KeyTerms & { json?: boolean }): Promise<void> {
  return withStore(async (store) => {
    const first = !(await store.hasKeys());
    const key = await createKey(store, terms, Date.now());
    if (json) printJson(key);
    else print(key.secret);
    notify(`Made ${key.id} for the tenant ${key.tenant}. The key cannot be shown again.`);
    const isCapped = key.dailyCapUsd !== null;
    const warning = isCapped && (await capWarning(loadConfig(openHome()), { allowedModels: key.models }));
    if (warning) notify(warning);
    if (first) notify("From now on, every request to this gateway needs a key.");
  });
}

const COLUMNS: Column<ClientKey>[] = [
  { title: "id", value: (key) => key.id, fit: "id" },
  { title: "tenant", value: (key) => key.tenant },
  { title: "name", value: (key) => key.name },
  { title: "models", value: (key) => key.models?.join(",") },
  { title: "per minute", value: (key) => key.requestsPerMinute, align: "right" },
  { title: "at once", value: (key) => key.concurrency, align: "right" },
  { title: "usd a day", value: (key) => key.dailyCapUsd, align: "right" },
  { title: "created", value: (key) => new Date(key.createdAt).toISOString().slice(0, 10), fit: "minor" },
  { title: "state", value: (key) => (key.revokedAt === null ? "active" : "revoked") },
];

export async function list({ json }: { json?: boolean }): Promise<void> {
  const keys = await withStore((store) => store.listKeys());
  printListing(keys, { columns: COLUMNS, json, empty: "No client keys. `throughline keys create` makes one." });
}

/** Whoever finds a leaked key has the key and not its id, so either will do. */
export function revoke(named: string, { erase }: { erase?: boolean }): Promise<void> {
  return withStore(async (store) => {
    const key = named.startsWith(KEY_PREFIX)
      ? await store.findKey(keyDigest(named))
      : byIdOrStart(await store.listKeys(), named, "keys");
    const id = key?.id;
    const found = id !== undefined && (await (erase ? store.eraseKey(id) : store.revokeKey({ id, at: Date.now() })));
    if (!found) throw new Error("There is no such key. `throughline keys list` shows their ids.");
    print(`${erase ? "Erased" : "Revoked"} ${id}.`);
    if (!(await store.hasKeys())) notify("No key is on record, so a gateway on loopback needs none again.");
  });
}
