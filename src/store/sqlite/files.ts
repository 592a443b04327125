import { randomUUID } from "node:crypto";
import { closeSync, existsSync, linkSync, openSync, rmSync, statSync } from "node:fs";
import { errorCode, storeFailure } from "../failures.ts";
import { Connection } from "./connection.ts";

/** The store, its write-ahead log, and the log's index. */
const SUFFIXES = ["", "-wal", "-shm"];

/** Which file each of the store's names stood for when it was opened. */
export type FileIds = readonly (bigint | undefined)[];

const statOf = (path: string) => statSync(path, { bigint: true, throwIfNoEntry: false });

export const identifyFiles = (file: string): FileIds => SUFFIXES.map((suffix) => statOf(file + suffix)?.ino);

/** SQLite goes on using a file that has been deleted, and all that it writes there is lost with the process. */
export function checkFiles(file: string, ids: FileIds): void {
  SUFFIXES.forEach((suffix, at) => {
    const stat = statOf(file + suffix);
    if (suffix === "" && stat?.size === 0n) throw emptied(file);
    if (stat?.ino === ids[at]) return;
    const message = `${file + suffix} was deleted, moved or replaced while in use. Put it back, or restart the gateway.`;
    throw storeFailure("store_lost", message);
  });
}

/** Makes the file if there is none, and refuses the remains of a store, which would otherwise pass for a new one. */
export function ensureFile(file: string): void {
  // The log is looked at first: a process that is creating the store makes the log last.
  const hasLog = existsSync(`${file}-wal`);
  const stat = statOf(file);
  if (stat?.size === 0n) throw emptied(file);
  if (stat !== undefined) return;
  if (hasLog) {
    throw storeFailure(
      "store_lost",
      `${file} is missing, but its log is still there. Put the file back. To start afresh instead, stop every ` +
        `gateway of this home and delete ${file}-wal and ${file}-shm.`,
    );
  }
  createWithHeader(file);
}

/** The file appears with its first page in it, so that an empty one can only be one that has lost its content. */
function createWithHeader(file: string): void {
  const draft = `${file}.${randomUUID()}.tmp`;
  try {
    createPrivately(draft);
    const connection = new Connection(draft, "write");
    try {
      connection.pragma("auto_vacuum = INCREMENTAL");
    } finally {
      connection.close();
    }
    linkSync(draft, file);
  } catch (error) {
    if (errorCode(error) !== "EEXIST") throw error;
  } finally {
    if (existsSync(draft)) rmSync(draft);
  }
}

/** SQLite gives the log the mode of the file. */
export function createPrivately(file: string): void {
  closeSync(openSync(file, "wx", 0o600));
}

function emptied(file: string) {
  const message = `The store at ${file} has been cut to 0 bytes. Restore a backup, or delete the file to start afresh.`;
  return storeFailure("store_damaged", message);
}
