import type { Sql } from "../../sql.ts";

export type Dialect = Sql["dialect"];

/** The type of a column that is written and read as a `Uint8Array`. */
export const bytesType = (dialect: Dialect): string => (dialect === "sqlite" ? "BLOB" : "BYTEA");

/** Follows the closing bracket of a table with small rows, so that SQLite keeps them in the order of their key. */
export const clustered = (dialect: Dialect): string => (dialect === "sqlite" ? " WITHOUT ROWID" : "");
