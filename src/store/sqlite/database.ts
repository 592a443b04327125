import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Database, type OperationName, operationNamed } from "../database.ts";
import { errorCode, storeClosed } from "../failures.ts";
import { isOutdated, migrate } from "../migrate.ts";
import { BUSY_TIMEOUT_MS, Connection } from "./connection.ts";
import { explain, resultCode } from "./failures.ts";
import { StoreThread } from "./thread.ts";

const SCANNER_IDLE_MS = 30_000;
const RETRY_MS = 20;

export const sqliteFile = (dir: string): string => join(dir, "store.db");

/**
 * Three connections to one WAL file. Reads are index look-ups that cost less than a message to another thread, so they
 * run here. Writes wait for the disk, on a thread of their own. Scans get a third, which goes away when it is idle.
 */
export async function openSqlite(dir: string): Promise<Database> {
  const file = sqliteFile(dir);
  const reader = await prepareSqlite(file).catch((error) => Promise.reject(explain(error, file)));
  const writer = new StoreThread({ file, access: "write" });
  const scanner = new StoreThread({ file, access: "read" });
  const scannerIdle = setTimeout(() => scanner.stop(), SCANNER_IDLE_MS).unref();
  let reads: Promise<unknown> = Promise.resolve();
  let closing: Promise<void> | undefined;
  writer.start();

  async function read(name: OperationName, input: unknown): Promise<unknown> {
    try {
      return await reader.transaction("DEFERRED", () => operationNamed(name).run(reader, input));
    } catch (error) {
      throw explain(error, file);
    }
  }

  async function close(): Promise<void> {
    clearTimeout(scannerIdle);
    await Promise.all([reads, scanner.stop()]);
    reader.close();
    // Last, since the last connection to close folds the log into the file.
    await writer.stop();
  }

  return {
    dialect: "sqlite",
    location: file,
    execute(name, input) {
      if (closing) return Promise.reject(storeClosed());
      switch (operationNamed(name).mode) {
        case "write":
          return writer.call(name, input);
        case "scan":
          scannerIdle.refresh();
          return scanner.call(name, input);
        case "read": {
          const result = reads.then(() => read(name, input));
          reads = result.catch(() => {});
          return result;
        }
      }
    },
    close: () => (closing ??= close()),
  };
}

/** Creates or migrates the file, and returns a connection that reads it. Until its version is known, it is only read. */
export async function prepareSqlite(file: string): Promise<Connection> {
  createPrivately(file);
  const probe = new Connection(file, "read");
  const outdated = await isOutdated(probe, file).finally(() => probe.close());
  const connection = new Connection(file, "write");
  try {
    await enableLog(connection);
    if (outdated) await migrateAlone(connection, file);
    connection.pragma("query_only = ON");
    return connection;
  } catch (error) {
    connection.close();
    throw error;
  }
}

let migrating: Promise<unknown> = Promise.resolve();

/** Two stores opened by one thread would otherwise wait for each other's lock, with nobody left to release it. */
function migrateAlone(connection: Connection, file: string): Promise<void> {
  const done = migrating.then(() => connection.transaction("IMMEDIATE", () => migrate(connection, file)));
  migrating = done.catch(() => {});
  return done;
}

/** SQLite gives the log the mode of the file. An existing file is never opened here: closing it would drop its locks. */
export function createPrivately(file: string): void {
  try {
    closeSync(openSync(file, "wx", 0o600));
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  }
}

/** SQLite does not wait for its lock when it changes the journal mode, and processes may start together. */
async function enableLog(connection: Connection): Promise<void> {
  for (let waited = 0; ; waited += RETRY_MS) {
    try {
      return connection.pragma("journal_mode = WAL");
    } catch (error) {
      if (resultCode(error) !== "BUSY" || waited >= BUSY_TIMEOUT_MS) throw error;
      await sleep(RETRY_MS);
    }
  }
}
