import { statfsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Database, type OperationName, operationNamed } from "../database.ts";
import { storeClosed } from "../failures.ts";
import { isOutdated, migrate } from "../migrate.ts";
import { BUSY_TIMEOUT_MS, Connection } from "./connection.ts";
import { explain, resultCode } from "./failures.ts";
import { checkFiles, ensureFile, identifyFiles } from "./files.ts";
import { StoreThread } from "./thread.ts";
import { allowShrinking } from "./tidy.ts";

const SCANNER_IDLE_MS = 30_000;
const RETRY_MS = 20;
/** How often reads look whether the files are still there. Writes look every time. */
const CHECK_FILES_MS = 1_000;

export const sqliteFile = (dir: string): string => join(dir, "store.db");

/**
 * Three connections to one WAL file. Reads are index look-ups that cost less than a message to another thread, so they
 * run here. Writes wait for the disk, on a thread of their own. Scans get a third, which goes away when it is idle.
 */
export async function openSqlite(dir: string): Promise<Database> {
  const file = sqliteFile(dir);
  const reader = await prepareSqlite(file).catch((error) => Promise.reject(explain(error, file)));
  const ids = identifyFiles(file);
  const writer = new StoreThread({ file, ids, access: "write" });
  const scanner = new StoreThread({ file, ids, access: "read" });
  const scannerIdle = setTimeout(() => scanner.stop(), SCANNER_IDLE_MS).unref();
  let reads: Promise<unknown> = Promise.resolve();
  let closing: Promise<void> | undefined;
  let filesSeenAt = performance.now();
  writer.start();

  function lookAtFiles(): void {
    filesSeenAt = Number.NEGATIVE_INFINITY;
    checkFiles(file, ids);
    filesSeenAt = performance.now();
  }

  async function read(name: OperationName, input: unknown): Promise<unknown> {
    try {
      if (performance.now() - filesSeenAt >= CHECK_FILES_MS) lookAtFiles();
      return await reader.transaction("DEFERRED", () => operationNamed(name).run(reader, input));
    } catch (error) {
      throw explain(error, file);
    }
  }

  async function close(): Promise<void> {
    clearTimeout(scannerIdle);
    await Promise.all([reads, scanner.stop(), writer.stop()]);
    // Last, since the last connection to close folds the log into the file, and the threads open theirs late.
    reader.close();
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
    checkFiles() {
      if (closing) throw storeClosed();
      lookAtFiles();
    },
    freeBytes() {
      const { bavail, bsize } = statfsSync(dir);
      return bavail * bsize;
    },
    close: () => (closing ??= close()),
  };
}

/** Creates or migrates the file, and returns a connection that reads it. Until its version is known, it is only read. */
export async function prepareSqlite(file: string): Promise<Connection> {
  ensureFile(file);
  const probe = new Connection(file, "read");
  const outdated = await isOutdated(probe, file).finally(() => probe.close());
  const connection = new Connection(file, "write");
  try {
    await enableLog(connection);
    await upgradeAlone(connection, file, outdated);
    connection.pragma("query_only = ON");
    return connection;
  } catch (error) {
    connection.close();
    throw error;
  }
}

let migrating: Promise<unknown> = Promise.resolve();

/** Two stores opened by one thread would otherwise wait for each other's lock, with nobody left to release it. */
function upgradeAlone(connection: Connection, file: string, outdated: boolean): Promise<void> {
  const done = migrating.then(async () => {
    if (outdated) await connection.transaction("IMMEDIATE", () => migrate(connection, file));
    await allowShrinking(connection);
  });
  migrating = done.catch(() => {});
  return done;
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
