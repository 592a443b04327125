import { BUSY_TIMEOUT_MS, type Connection } from "./connection.ts";

const INCREMENTAL = 2;
/** This many free pages stay, since the next writes would only have to add them again. */
const SPARE_PAGES = 256;
/** Few enough that a commit which arrives meanwhile hardly waits. */
const PAGES_AT_ONCE = 256;

/** A store from schema 1, or from a backup of PostgreSQL, has to be rewritten once before it can give space back. */
export async function allowShrinking(connection: Connection): Promise<void> {
  if ((await readPragma(connection, "auto_vacuum")) === INCREMENTAL) return;
  try {
    connection.pragma("auto_vacuum = INCREMENTAL");
    connection.command("VACUUM");
  } catch {
    // It takes room for a second copy. The store works without it, and the next start tries again.
  }
}

/**
 * For a quiet moment. It gives some free pages back to the disk, and resolves to true if there may be more. Otherwise
 * it empties the write-ahead log, where deleted text would stay. It never waits for a lock, as a commit would then too.
 */
export async function tidy(connection: Connection): Promise<boolean> {
  try {
    connection.pragma("busy_timeout = 0");
    if (await shrink(connection)) return true;
    connection.pragma("wal_checkpoint(TRUNCATE)");
  } catch {
    // The log is still whole, and the next quiet moment tries again.
  } finally {
    connection.pragma(`busy_timeout = ${BUSY_TIMEOUT_MS}`);
  }
  return false;
}

async function shrink(connection: Connection): Promise<boolean> {
  const free = await readPragma(connection, "freelist_count");
  if (free <= SPARE_PAGES) return false;
  try {
    connection.pragma(`incremental_vacuum(${PAGES_AT_ONCE})`);
  } catch {
    // Another process is writing, or the disk is full. Emptying the log is still worth a try.
  }
  return (await readPragma(connection, "freelist_count")) < free;
}

async function readPragma(connection: Connection, name: string): Promise<number> {
  const [row] = await connection.all<Record<string, number>>(`SELECT * FROM pragma_${name}`);
  return row?.[name] ?? 0;
}
