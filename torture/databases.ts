import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openHandle } from "../src/store/sqlite/driver.ts";
import { startPostgres } from "../test/support/postgres.ts";

export const STORES = ["sqlite", "postgres"] as const;
export type StoreName = (typeof STORES)[number];

export interface Database {
  /** Absent for SQLite, which is in the home. */
  readonly url?: string;
  /** Takes it out of service for about that long. */
  interrupt(home: string, ms: number): Promise<void>;
  close(): Promise<void>;
}

export async function startDatabase(store: StoreName): Promise<Database> {
  if (store === "sqlite") return { interrupt: lockSqlite, close: async () => {} };
  const server = await startPostgres();
  return {
    url: await server.createDatabase(),
    async interrupt(_home, ms) {
      await server.stop();
      await sleep(ms);
      await server.start();
    },
    close: server.close,
  };
}

/** SQLite has no server to restart. Another program that holds its write lock stalls every commit just the same. */
async function lockSqlite(home: string, ms: number): Promise<void> {
  const handle = openHandle(join(home, "store.db"), false);
  try {
    handle.exec("PRAGMA busy_timeout = 30000; BEGIN IMMEDIATE");
    await sleep(ms);
  } finally {
    handle.close();
  }
}
