import { once } from "node:events";
import { existsSync } from "node:fs";
import type { Home } from "../../config/home.ts";
import type { Config } from "../../config/schema.ts";
import { secretKey } from "../../config/secret-key.ts";
import { sqliteFile } from "../../store/sqlite/database.ts";
import { openHandle } from "../../store/sqlite/driver.ts";
import { explain } from "../../store/sqlite/failures.ts";
import { openStore } from "../../store/store.ts";
import { fault, messageOf, ok, type Verdict } from "./finding.ts";

/** The store's own errors say what to do. */
export function checkStore(home: Home, { store: { url } }: Config, signal: AbortSignal): Promise<Verdict> {
  const failed = (error: unknown) => fault(messageOf(error));
  if (url === undefined) return checkSqlite(home).catch(failed);
  const late = fault("PostgreSQL did not answer in time.", "Check `store.url`, and that the server is up.");
  return Promise.race([open(home, url).catch(failed), once(signal, "abort").then(() => late)]);
}

async function checkSqlite(home: Home): Promise<Verdict> {
  const file = sqliteFile(home.dir);
  if (!existsSync(file)) {
    openHandle(":memory:", false).close();
    return ok(`SQLite works. ${file} will be made at the first start.`);
  }
  // Opening reads a few pages only, and damage may lie in any.
  if (!isIntact(file)) return fault(`${file} is damaged.`, "Restore a backup, or move the file away to start afresh.");
  return open(home);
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

async function open(home: Home, url?: string): Promise<Verdict> {
  const store = await openStore({ dir: home.dir, url, secretKey: () => secretKey(home) });
  await store.close();
  return ok(`${store.location} opens.`);
}
