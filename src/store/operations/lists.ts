import type { Sql } from "../sql.ts";

/** A table whose column `value` holds the strings of one JSON parameter, so that a statement's text never varies. */
export function listTable(sql: Sql, alias: string): string {
  return sql.dialect === "sqlite"
    ? `json_each(?) AS ${alias}`
    : `json_array_elements_text(?::json) AS ${alias} (value)`;
}

/** The same as a subquery, for `IN`. */
export function list(sql: Sql): string {
  return `(SELECT value FROM ${listTable(sql, "list")})`;
}
