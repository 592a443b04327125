import type { Sql, SqlValue } from "../sql.ts";

const PAGE_ROWS = 100;

export interface Table {
  readonly name: string;
  readonly columns: readonly string[];
  readonly key: readonly string[];
}

/** Rows by table. */
export type Counts = Record<string, number>;

const quote = (name: string) => `"${name}"`;
const list = (names: readonly string[]) => names.map(quote).join(", ");
const marks = (values: readonly unknown[]) => `(${values.map(() => "?").join(", ")})`;

/**
 * Every table of the schema, as a SQLite store has them, in the order of their creation, which suits foreign keys.
 * Search indexes are not among them: each database fills its own as the rows arrive.
 */
export async function listTables(sqlite: Sql): Promise<Table[]> {
  const names = await sqlite.all<{ name: string }>(
    `SELECT name FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'
       AND name IN (SELECT name FROM pragma_table_list WHERE type = 'table') ORDER BY rowid`,
  );
  const tables: Table[] = [];
  for (const { name } of names) {
    const info = await sqlite.all<{ name: string; pk: number }>("SELECT name, pk FROM pragma_table_info(?)", [name]);
    const key = info.filter(({ pk }) => pk > 0).sort((a, b) => a.pk - b.pk);
    if (key.length === 0) throw new Error(`The table ${name} has no primary key to copy it by.`);
    tables.push({ name, columns: info.map((column) => column.name), key: key.map((column) => column.name) });
  }
  return tables;
}

export async function countRows(sql: Sql, tables: readonly Table[]): Promise<Counts> {
  const counts: Counts = {};
  for (const { name } of tables) {
    counts[name] = (await sql.all<{ n: number }>(`SELECT COUNT(*) AS n FROM ${quote(name)}`))[0]?.n ?? 0;
  }
  return counts;
}

export function checkCounts(expected: Counts, found: Counts): Counts {
  for (const [name, rows] of Object.entries(expected)) {
    if (found[name] !== rows) throw new Error(`The table ${name} has ${rows} rows, and its copy had ${found[name]}.`);
  }
  return found;
}

/**
 * Copies a store into an empty one of the other kind, the salt included, so that every issuer keeps its identity. Both
 * must be in a transaction, and `source` in one that reads a single snapshot.
 */
export async function copyTables(source: Sql, target: Sql): Promise<Counts> {
  const tables = await listTables(source.dialect === "sqlite" ? source : target);
  await target.run("DELETE FROM throughline_meta");
  const [occupied] = Object.entries(await countRows(target, tables)).find(([, rows]) => rows > 0) ?? [];
  if (occupied)
    throw new Error(`The target already holds data, in the table ${occupied}. Copy into an empty database.`);
  for (const table of tables) await copyRows(source, target, table);
  await copySequences(source, target, tables);
  return checkCounts(await countRows(source, tables), await countRows(target, tables));
}

async function copyRows(source: Sql, target: Sql, { name, columns, key }: Table): Promise<void> {
  const select = `SELECT ${await portableColumns(source, name, columns)} FROM ${quote(name)}`;
  for (let after: SqlValue[] = []; ; ) {
    const where = after.length === 0 ? "" : `WHERE (${list(key)}) > ${marks(key)}`;
    const rows = await source.all<Record<string, SqlValue>>(
      `${select} ${where} ORDER BY ${list(key)} LIMIT ${PAGE_ROWS}`,
      after,
    );
    const last = rows.at(-1);
    if (last === undefined) return;
    const values = rows.flatMap((row) => columns.map((column) => row[column] ?? null));
    await target
      .run(`INSERT INTO ${quote(name)} (${list(columns)}) VALUES ${rows.map(() => marks(columns)).join(", ")}`, values)
      .catch((cause) =>
        Promise.reject(new Error(`The table ${name} could not be copied. ${cause.message}`, { cause })),
      );
    after = key.map((column) => last[column] ?? null);
  }
}

/** Where PostgreSQL has a `tsvector`, SQLite has the same terms separated by spaces. */
async function portableColumns(sql: Sql, table: string, columns: readonly string[]): Promise<string> {
  if (sql.dialect === "sqlite") return list(columns);
  const vectors = await sql.all<{ name: string }>(
    "SELECT attname AS name FROM pg_attribute WHERE attrelid = ?::regclass AND atttypid = 'tsvector'::regtype",
    [quote(table)],
  );
  const asText = (column: string) => `array_to_string(tsvector_to_array(${column}), ' ') AS ${column}`;
  return columns.map((name) => (vectors.some((v) => v.name === name) ? asText(quote(name)) : quote(name))).join(", ");
}

/** An id must not be issued again, even if its row has been deleted. */
async function copySequences(source: Sql, target: Sql, tables: readonly Table[]): Promise<void> {
  const postgres = source.dialect === "postgres" ? source : target;
  for (const { name, key } of tables) {
    const [found] = await postgres.all<{ sequence: string | null; last: number | null }>(
      `SELECT sequence, pg_sequence_last_value(sequence::regclass) AS last
       FROM pg_get_serial_sequence(?, ?) AS sequence`,
      [quote(name), key[0] ?? null],
    );
    if (!found?.sequence) continue;
    if (target === postgres) {
      const [row] = await source.all<{ seq: number }>("SELECT seq FROM sqlite_sequence WHERE name = ?", [name]);
      if (row?.seq) await target.all("SELECT setval(?::regclass, ?)", [found.sequence, row.seq]);
    } else if (found.last !== null) {
      await target.run("DELETE FROM sqlite_sequence WHERE name = ?", [name]);
      await target.run("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", [name, found.last]);
    }
  }
}
