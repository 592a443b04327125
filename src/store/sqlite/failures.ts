import { errorCode, storeFailure } from "../failures.ts";

/** `node:sqlite` gives result codes as numbers, and better-sqlite3 as names: https://sqlite.org/rescode.html */
const NAMES: Readonly<Record<number, string>> = {
  3: "PERM",
  5: "BUSY",
  8: "READONLY",
  10: "IOERR",
  11: "CORRUPT",
  13: "FULL",
  14: "CANTOPEN",
  15: "PROTOCOL",
  26: "NOTADB",
};

export function resultCode(error: unknown): string | undefined {
  if (error instanceof Error && "errcode" in error) return NAMES[Number(error.errcode) & 0xff];
  return /^SQLITE_([A-Z]+)/.exec(errorCode(error))?.[1];
}

/** An error that is the store's fault, as a failure that says what to do. Any other stays as it is. */
export function explain(error: unknown, file: string): unknown {
  switch (resultCode(error) ?? errorCode(error)) {
    case "FULL":
    case "ENOSPC":
    case "EDQUOT":
      return storeFailure(
        "store_full",
        `The disk that holds ${file} is full. Free some space; nothing was lost.`,
        error,
      );
    case "CORRUPT":
    case "NOTADB":
      return storeFailure(
        "store_damaged",
        `The store at ${file} is damaged, and was left as it is. Restore a backup, or move the file and its log away to start afresh.`,
        error,
      );
    case "BUSY":
    case "PROTOCOL":
      return storeFailure("store_busy", `Another process keeps the store at ${file} locked.`, error);
    case "IOERR":
      return storeFailure(
        "store_down",
        `The store at ${file} met a disk error. The disk may be full or failing.`,
        error,
      );
    case "PERM":
    case "READONLY":
    case "CANTOPEN":
    case "EACCES":
      return storeFailure("store_unwritable", `The store at ${file} cannot be written. Check its permissions.`, error);
    case "EROFS":
      return storeFailure("store_unwritable", `The store at ${file} is on a read-only file system.`, error);
    default:
      return error;
  }
}
