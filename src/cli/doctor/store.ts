import { once } from "node:events";
import { existsSync } from "node:fs";
import type { Home } from "../../config/home.ts";
import type { Config } from "../../config/schema.ts";
import { secretKey } from "../../config/secret-key.ts";
import { openConfigSource } from "../../config/source.ts";
import { sharedChanges } from "../../providers/shared-settings.ts";
import type { ClientKey } from "../../store/records/keys.ts";
import { sqliteFile } from "../../store/sqlite/database.ts";
import { openHandle } from "../../store/sqlite/driver.ts";
import { explain } from "../../store/sqlite/failures.ts";
import { openStore } from "../../store/store.ts";
import { fault, messageOf, ok, type Verdict } from "./finding.ts";

interface StoreCheck {
  readonly verdict: Verdict;
  /** The config with the settings that nodes share through PostgreSQL laid over it. */
  readonly shared?: Config;
  readonly keys?: readonly ClientKey[];
}

/** The store's own errors say what to do. */
export function checkStore(home: Home, { store: { url } }: Config, signal: AbortSignal): Promise<StoreCheck> {
  const failed = (error: unknown) => ({ verdict: fault(messageOf(error)) });
  if (url === undefined) return checkSqlite(home).catch(failed);
  const late = fault("PostgreSQL did not answer in time.", "Check `store.url`, and that the server is up.");
  return Promise.race([checkPostgres(home, url).catch(failed), once(signal, "abort").then(() => ({ verdict: late }))]);
}

async function checkSqlite(home: Home): Promise<StoreCheck> {
  const file = sqliteFile(home.dir);
  if (!existsSync(file)) {
    openHandle(":memory:", false).close();
    return { verdict: ok(`SQLite works. ${file} will be made at the first start.`) };
  }
  // Opening reads a few pages only, and damage may lie in any.
  if (!isIntact(file)) {
    return { verdict: fault(`${file} is damaged.`, "Restore a backup, or move the file away to start afresh.") };
  }
  const store = await openStore({ dir: home.dir, secretKey: () => secretKey(home) });
  return { verdict: ok(`${file} opens.`), keys: await store.listKeys().finally(store.close) };
}

function isIntact(file: string): boolean {
  const handle = openHandle(file, true);
  try {
    const [row] = handle.prepare("PRAGMA quick_check(1)").all() as { quick_check: string }[];
    return row?.quick_check === "ok";
  } catch (error) {
    throw explain(error, file);
  } finally {
    handle.close();
  }
}

async function checkPostgres(home: Home, url: string): Promise<StoreCheck> {
  const store = await openStore({ dir: home.dir, url, secretKey: () => secretKey(home) });
  const config = openConfigSource({ home });
  try {
    await config.share(sharedChanges(store));
    return { verdict: ok(`${store.location} opens.`), shared: config.current(), keys: await store.listKeys() };
  } finally {
    config.close();
    await store.close();
  }
}
