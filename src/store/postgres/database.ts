import { type Database, operationNamed } from "../database.ts";
import { storeClosed } from "../failures.ts";
import { checkVersion, isOutdated, migrate } from "../migrate.ts";
import type { Sql } from "../sql.ts";
import { type Guard, Pool } from "./pool.ts";

/** Any number will do, as long as every release uses the same. */
const MIGRATION_LOCK = 4747_4747;

/** Scans have connections of their own, so that they cannot use up those that turns need. */
export async function openPostgres(url: string): Promise<Database> {
  await preparePostgres(url);
  const turns = new Pool(url, { connections: 10, node: true, timeoutMs: 20_000, prepare: true });
  const scans = new Pool(url, { connections: 3, node: true, timeoutMs: 120_000 });
  // A migration waits for the writes that have begun, and every later write sees the new version.
  const sameSchema: Guard<{ value: string }> = {
    statements: `SELECT pg_advisory_xact_lock_shared(${MIGRATION_LOCK});
      SELECT value FROM throughline_meta WHERE name = 'version'`,
    check: ([row]) => checkVersion(row?.value, turns.location),
  };
  const running = new Set<Promise<unknown>>();
  let closing: Promise<void> | undefined;

  async function close(): Promise<void> {
    await Promise.allSettled(running);
    await Promise.all([turns.close(), scans.close()]);
  }

  return {
    dialect: "postgres",
    location: turns.location,
    execute(name, input) {
      if (closing) return Promise.reject(storeClosed());
      const { mode, run } = operationNamed(name);
      const work = (sql: Sql) => run(sql, input);
      const result =
        mode === "write" ? turns.transaction(work, sameSchema) : (mode === "scan" ? scans : turns).session(work);
      running.add(result);
      return result.finally(() => running.delete(result));
    },
    close: () => (closing ??= close()),
  };
}

/** Creates or migrates the tables. Of nodes that start together, one does it while the others wait. */
export async function preparePostgres(url: string): Promise<void> {
  const pool = new Pool(url, { connections: 1 });
  try {
    if (!(await pool.session((sql) => isOutdated(sql, pool.location)))) return;
    await pool.transaction(async (sql) => {
      await sql.all(`SELECT pg_advisory_xact_lock(${MIGRATION_LOCK})`);
      await migrate(sql, pool.location);
    });
  } finally {
    await pool.close();
  }
}
