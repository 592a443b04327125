import { createRequire } from "node:module";

/** Before this release, a checkpoint that races a commit can corrupt a WAL database: https://sqlite.org/wal.html#walresetbug */
const FIRST_SAFE_SQLITE = "3.51.3";

export type Binding = string | number | bigint | Uint8Array | null;

export interface Statement {
  all(...values: Binding[]): unknown[];
  run(...values: Binding[]): { changes: number | bigint };
}

/** What `node:sqlite` and better-sqlite3 have in common. */
export interface Handle {
  prepare(statement: string): Statement;
  exec(statements: string): unknown;
  close(): unknown;
}

type Driver = new (file: string, options: object) => Handle;

const require = createRequire(import.meta.url);

export function openHandle(file: string, readOnly: boolean): Handle {
  const builtIn = builtInDriver();
  if (builtIn !== undefined) return new builtIn(file, { readOnly });
  try {
    const BetterSqlite: Driver = require("better-sqlite3");
    return new BetterSqlite(file, { readonly: readOnly });
  } catch (cause) {
    if (cause instanceof Error && cause.name === "SqliteError") throw cause;
    throw new Error(
      `Node ${process.versions.node} has no SQLite ${FIRST_SAFE_SQLITE} or later, and better-sqlite3 did not load. ` +
        "Use the newest Node 24, or run `npm rebuild better-sqlite3` where Throughline is installed.",
      { cause },
    );
  }
}

function builtInDriver(): Driver | undefined {
  const version = process.versions.sqlite;
  if (version === undefined || isOlder(version, FIRST_SAFE_SQLITE)) return undefined;
  // Some releases of Node call the module experimental on loading it, which a user can do nothing about.
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return require("node:sqlite").DatabaseSync;
  } catch {
    return undefined;
  } finally {
    process.emitWarning = emitWarning;
  }
}

function isOlder(version: string, than: string): boolean {
  const rank = (text: string) => text.split(".", 3).reduce((sum, part) => sum * 1_000 + Number(part), 0);
  return rank(version) < rank(than);
}
