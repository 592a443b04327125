import { randomBytes } from "node:crypto";
import { storeFailure } from "./failures.ts";
import { selectMeta } from "./operations/meta.ts";
import { type Migration, migrations } from "./schema/index.ts";
import type { Sql } from "./sql.ts";

/** Whether the store needs migrating. It changes nothing, and throws for a store that this release must not touch. */
export async function isOutdated(sql: Sql, location: string, steps = migrations): Promise<boolean> {
  return (await readVersion(sql, location, steps.length)) < steps.length;
}

/** Call it in a transaction that shuts out other nodes: the version is read again, since one may have gone first. */
export async function migrate(sql: Sql, location: string, steps: readonly Migration[] = migrations): Promise<void> {
  const version = await readVersion(sql, location, steps.length);
  if (version === 0) {
    await sql.run("CREATE TABLE throughline_meta (name TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL)");
    await sql.run("INSERT INTO throughline_meta (name, value) VALUES ('version', '0'), ('salt', ?)", [
      randomBytes(32).toString("hex"),
    ]);
  }
  for (const step of steps.slice(version)) for (const statement of step(sql.dialect)) await sql.run(statement);
  await sql.run("UPDATE throughline_meta SET value = ? WHERE name = 'version'", [String(steps.length)]);
}

async function readVersion(sql: Sql, location: string, newest: number): Promise<number> {
  const tables = await sql.all<{ name: string }>(
    sql.dialect === "sqlite"
      ? "SELECT name FROM sqlite_schema WHERE type = 'table'"
      : "SELECT tablename AS name FROM pg_tables WHERE schemaname = current_schema()",
  );
  if (!tables.some(({ name }) => name === "throughline_meta")) {
    // A PostgreSQL schema may hold others' tables. A file is ours alone.
    if (tables.length === 0 || sql.dialect === "postgres") return 0;
    throw storeFailure("store_foreign", `${location} is another program's database. It was left untouched.`);
  }
  return checkVersion(await selectMeta(sql, "version"), location, newest);
}

/** Throws for a version that this release must not touch. A running node asks too: another may have migrated the store. */
export function checkVersion(stored: string | undefined, location: string, newest = migrations.length): number {
  const version = Number(stored);
  if (!Number.isInteger(version) || version < 1) {
    throw storeFailure("store_damaged", `The store at ${location} is damaged: it has no schema version.`);
  }
  if (version <= newest) return version;
  throw storeFailure(
    "store_newer",
    `The store at ${location} has schema version ${version}, and this release of Throughline reads up to ${newest}. ` +
      "Upgrade Throughline. The store was left untouched.",
  );
}
