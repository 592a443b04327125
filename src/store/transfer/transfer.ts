import { randomUUID } from "node:crypto";
import { closeSync, existsSync, fsyncSync, openSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { storeFailure } from "../failures.ts";
import { isOutdated, migrate } from "../migrate.ts";
import { preparePostgres } from "../postgres/database.ts";
import { NODE_APPLICATION, Pool } from "../postgres/pool.ts";
import type { Sql } from "../sql.ts";
import { Connection } from "../sqlite/connection.ts";
import { prepareSqlite } from "../sqlite/database.ts";
import { explain, resultCode } from "../sqlite/failures.ts";
import { createPrivately } from "../sqlite/files.ts";
import { type Counts, copyTables, countRows, listTables } from "./tables.ts";

/** Copies a SQLite store into an empty PostgreSQL database: all of it, or nothing. */
export async function copyToPostgres(file: string, url: string): Promise<Counts> {
  // A backup of an older release is migrated first, as it would be by serving from it.
  if (await withSqlite(file, "read", (sql) => isOutdated(sql, file))) (await prepareSqlite(file)).close();
  return withSqlite(file, "read", async (source) => {
    await preparePostgres(url);
    return withPostgres(url, (pool) =>
      pool.transaction(async (target) => {
        await requireNoNodes(target);
        return source.transaction("DEFERRED", () => copyTables(source, target));
      }),
    );
  });
}

/** One moment of a store of either kind, while its gateways run, as a SQLite store in a new, private file. */
export async function backUp(store: { file: string } | { url: string }, file: string): Promise<Counts> {
  if (existsSync(file)) throw new Error(`${file} exists already. A backup never replaces a file.`);
  if (!existsSync(dirname(file))) throw new Error(`There is no folder ${dirname(file)}.`);
  const draft = `${file}.${randomUUID()}.tmp`;
  try {
    createPrivately(draft);
    if ("url" in store) await downloadPostgres(store.url, draft);
    else await withSqlite(store.file, "read", (source) => source.run("VACUUM INTO ?", [draft]), file);
    const counts = await withSqlite(draft, "read", verify, file);
    const written = openSync(draft, "r+");
    fsyncSync(written);
    closeSync(written);
    renameSync(draft, file);
    return counts;
  } catch (error) {
    throw explain(error, file);
  } finally {
    rmSync(draft, { force: true });
  }
}

async function verify(sql: Sql): Promise<Counts> {
  const [result] = await sql.all<{ quick_check: string }>("PRAGMA quick_check(1)");
  if (result?.quick_check !== "ok")
    throw storeFailure("store_damaged", "The backup came out damaged, and was removed.");
  return countRows(sql, await listTables(sql));
}

function downloadPostgres(url: string, file: string): Promise<Counts> {
  return withPostgres(url, (pool) =>
    pool.session(async (source) => {
      // The transaction ends with the connection.
      await source.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
      if (await isOutdated(source, pool.location)) {
        throw new Error(
          `${pool.location} holds no store of this release's version. Back an older one up with pg_dump.`,
        );
      }
      return withSqlite(file, "write", (target) =>
        target.transaction("IMMEDIATE", () => migrate(target, file).then(() => copyTables(source, target))),
      );
    }),
  );
}

/** A node that is already running would go on with the empty store's salt. */
async function requireNoNodes(sql: Sql): Promise<void> {
  const nodes = await sql.all(
    "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND application_name = ?",
    [NODE_APPLICATION],
  );
  if (nodes.length > 0) throw new Error("A gateway is connected to the target database. Stop it, and copy again.");
}

async function withPostgres<Result>(url: string, work: (pool: Pool) => Promise<Result>): Promise<Result> {
  const pool = new Pool(url, { connections: 1 });
  return work(pool).finally(() => pool.close());
}

/** `output` is the file to blame for a full disk, if that is another. */
async function withSqlite<Result>(
  file: string,
  access: "read" | "write",
  work: (connection: Connection) => Promise<Result>,
  output = file,
): Promise<Result> {
  if (!existsSync(file)) throw new Error(`There is no store at ${file}.`);
  let connection: Connection | undefined;
  try {
    connection = new Connection(file, access);
    return await work(connection);
  } catch (error) {
    throw explain(error, resultCode(error) === "FULL" ? output : file);
  } finally {
    connection?.close();
  }
}
