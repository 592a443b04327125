import { expect, onTestFinished, test } from "vitest";
import { Pool } from "../../src/store/postgres/pool.ts";
import { freePort, queryPostgres } from "../support/postgres.ts";
import { createDatabase, describeOn } from "../support/stores.ts";
import { entrance } from "./samples.ts";

describeOn("postgres", "the store's connections", (stores) => {
  async function pool() {
    const url = await createDatabase();
    const opened = new Pool(url, { connections: 2, prepare: true });
    onTestFinished(() => opened.close());
    return { url, pool: opened };
  }

  test("the victim of a deadlock is run again, and each write lands once", async () => {
    const { url, pool: connections } = await pool();
    await queryPostgres(url, "CREATE TABLE pair AS SELECT id, 0 AS n FROM generate_series(1, 2) AS id");
    let runs = 0;
    let holding = 0;
    const cross = (first: number, second: number) =>
      connections.transaction(async (sql) => {
        runs++;
        await sql.run("SET LOCAL deadlock_timeout = '20ms'");
        await sql.run("UPDATE pair SET n = n + 1 WHERE id = ?", [first]);
        holding++;
        await expect.poll(() => holding, { timeout: 30_000 }).toBeGreaterThan(1);
        await sql.run("UPDATE pair SET n = n + 1 WHERE id = ?", [second]);
      });
    await Promise.all([cross(1, 2), cross(2, 1)]);
    expect(runs).toBeGreaterThan(2);
    expect(await queryPostgres(url, "SELECT n FROM pair")).toEqual([{ n: 2 }, { n: 2 }]);
  });

  test("a connection lost in mid-transaction fails it as unavailable, and the next gets a new one", async () => {
    const { url, pool: connections } = await pool();
    await queryPostgres(url, "CREATE TABLE kept (n INTEGER)");
    const cut = connections.transaction(async (sql) => {
      await sql.run("INSERT INTO kept VALUES (?)", [1]);
      const [{ pid }] = await sql.all<any>("SELECT pg_backend_pid() AS pid");
      await queryPostgres(url, `SELECT pg_terminate_backend(${pid}, 30000)`);
    });
    await expect(cut).rejects.toMatchObject({ failure: { kind: "unavailable" } });
    await connections.transaction((sql) => sql.run("INSERT INTO kept VALUES (?)", [2]));
    expect(await queryPostgres(url, "SELECT n FROM kept")).toEqual([{ n: 2 }]);
  });

  test("commits are synchronous on a database that is set otherwise", async () => {
    const { url, pool: connections } = await pool();
    await queryPostgres(url, `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET synchronous_commit = off`);
    const show = (sql: any) => sql.all("SHOW synchronous_commit");
    expect(await connections.session(show)).toEqual([{ synchronous_commit: "off" }]);
    expect(await connections.transaction(show)).toEqual([{ synchronous_commit: "on" }]);
  });

  test("a question mark in a literal is no placeholder, and big integers are numbers", async () => {
    const { pool: connections } = await pool();
    const rows = await connections.session((sql) => sql.all("SELECT 'a?' AS q, SUM(?::bigint) AS n", [2 ** 50]));
    expect(rows).toEqual([{ q: "a?", n: 2 ** 50 }]);
  });

  test("text that PostgreSQL cannot hold is the request's fault, not the store's", async () => {
    const store = await stores.open();
    await expect(store.enterThread(entrance("a\0b"))).rejects.toMatchObject({ failure: { kind: "invalid_request" } });
  });

  test("a database that cannot be reached is named, and its password is not", async () => {
    const address = `127.0.0.1:${await freePort()}/team`;
    for (const url of [`postgres://me:hunter2@${address}`, `postgres://${address}?password=hunter2`]) {
      const { message } = await stores.open({ dir: "", url }).catch((error) => error);
      expect(message).toContain(`postgres://${address} is not available`);
      expect(message).not.toContain("hunter2");
    }
  });
});
