import type { Sql, SqlValue } from "../sql.ts";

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

/** A clause, and a value for each of its placeholders. */
export type Condition = readonly [clause: string, ...values: (SqlValue | undefined)[]];

/** A `WHERE` of the conditions whose values are all given. */
export function whereAll(conditions: readonly Condition[]): { where: string; values: SqlValue[] } {
  const given = conditions.filter((condition) => !condition.includes(undefined));
  return {
    where: `WHERE ${given.map(([clause]) => `(${clause})`).join(" AND ") || "TRUE"}`,
    values: given.flatMap(([, ...values]) => values.map((value) => value ?? null)),
  };
}

/** Text that stands for itself in a `LIKE` with `ESCAPE '!'`. */
export function likeEscaped(text: string): string {
  return text.replace(/[!%_]/g, "!$&");
}
