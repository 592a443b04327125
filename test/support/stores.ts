import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, inject } from "vitest";
import { Pool } from "../../src/store/postgres/pool.ts";
import type { Sql, SqlValue } from "../../src/store/sql.ts";
import { Connection } from "../../src/store/sqlite/connection.ts";
import { sqliteFile } from "../../src/store/sqlite/database.ts";
import { openStore, type Store } from "../../src/store/store.ts";
import { postgresBin } from "./postgres.ts";

export const SECRET_KEY = "5e".repeat(32);

/** Where a store is. `url` is set for PostgreSQL. */
export interface Place {
  dir: string;
  url?: string;
}

export interface Stores {
  dialect: Sql["dialect"];
  /** A place with no store in it yet. For a gateway: `store: { url }`. */
  place(): Promise<Place>;
  /** A new store or, given a place, one more node on it. All are closed after the suite. */
  open(place?: Place): Promise<Store>;
}

/** A new database on the server that all test files share. A test that stops the server needs `startPostgres`. */
export async function createDatabase(): Promise<string> {
  const response = await fetch(inject("postgresDesk"));
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

/** Looks behind a store, or tampers with it. */
export async function withSql<Result>({ dir, url }: Place, work: (sql: Sql) => Promise<Result>): Promise<Result> {
  if (url) {
    const pool = new Pool(url, { connections: 1 });
    return pool.session(work).finally(() => pool.close());
  }
  const connection = new Connection(sqliteFile(dir), "write");
  return work(connection).finally(() => connection.close());
}

export const select = (place: Place, statement: string, values?: SqlValue[]) =>
  withSql(place, (sql) => sql.all<any>(statement, values));

export function describeOn(dialect: Sql["dialect"], name: string, suite: (stores: Stores) => void) {
  const title = `${name} on ${dialect === "sqlite" ? "SQLite" : "PostgreSQL"}`;
  describe.skipIf(dialect === "postgres" && !postgresBin)(title, () => {
    const dirs: string[] = [];
    const opened: Store[] = [];
    afterAll(async () => {
      await Promise.all(opened.map((store) => store.close()));
      for (const dir of dirs) rmSync(dir, { recursive: true, force: true });
    });
    async function place(): Promise<Place> {
      const dir = mkdtempSync(join(tmpdir(), "throughline-store-"));
      dirs.push(dir);
      return dialect === "sqlite" ? { dir } : { dir, url: await createDatabase() };
    }
    async function open(at?: Place) {
      const store = await openStore({ ...(at ?? (await place())), secretKey: () => SECRET_KEY });
      opened.push(store);
      return store;
    }
    suite({ dialect, place, open });
  });
}

/** Runs one suite on SQLite and on PostgreSQL. */
export function describeStores(name: string, suite: (stores: Stores) => void) {
  describeOn("sqlite", name, suite);
  describeOn("postgres", name, suite);
}
