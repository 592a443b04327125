import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Sql } from "../../src/store/sql.ts";
import { Connection } from "../../src/store/sqlite/connection.ts";
import { sqliteFile } from "../../src/store/sqlite/database.ts";
import { commitGroup } from "../../src/store/sqlite/group-commit.ts";
import { memoryOf } from "../memory/samples.ts";
import { describeOn, select, withSql } from "../support/stores.ts";
import { commit, entrance, entry } from "./samples.ts";

const key = { tenant: "default", thread: "t" };

describeOn("sqlite", "the store's file", (stores) => {
  async function written() {
    const place = await stores.place();
    const store = await stores.open(place);
    await store.enterThread(entrance("t"));
    await store.close();
    return { place, file: sqliteFile(place.dir) };
  }

  test("a search of memory runs off the thread that serves the streams", async () => {
    const store = await stores.open();
    const { say, texts } = memoryOf(store);
    await say(["A needle."]);
    const here = vi.spyOn(Connection.prototype, "transaction");
    onTestFinished(() => here.mockRestore());
    expect(await texts("needle")).toEqual(["A needle."]);
    expect(here).not.toHaveBeenCalled();
    await store.getThread(key);
    expect(here).toHaveBeenCalled();
  });

  test.each([
    ["a newer store", "UPDATE throughline_meta SET value = '99' WHERE name = 'version'", "has schema version 99"],
    ["another program's database", "DROP TABLE throughline_meta", "another program's database"],
  ])("%s is refused by name, and not a byte of it changes", async (_, change, message) => {
    const { place, file } = await written();
    await withSql(place, (sql) => sql.run(change));
    const before = readFileSync(file);
    await expect(stores.open(place)).rejects.toThrow(new RegExp(`store\\.db.*${message}`));
    expect(readFileSync(file).equals(before)).toBe(true);
  });

  test.each([
    ["overwritten", (bytes: Buffer) => bytes.fill("not a database ", 0, 200)],
    ["cut short", (bytes: Buffer) => bytes.subarray(0, 6_000)],
  ])("a file that was %s is reported as damaged, and kept", async (_, damage) => {
    const { place, file } = await written();
    const damaged = damage(readFileSync(file));
    writeFileSync(file, damaged);
    await expect(stores.open(place)).rejects.toMatchObject({ failure: { code: "store_damaged" } });
    expect(readFileSync(file).equals(damaged)).toBe(true);
  });

  test("damage to one table fails the reads, scans and writes that meet it", async () => {
    const { place, file } = await written();
    const [{ rootpage }] = await select(place, "SELECT rootpage FROM sqlite_schema WHERE name = 'threads'");
    writeFileSync(file, readFileSync(file).fill(0xff, (rootpage - 1) * 4096, rootpage * 4096));
    const store = await stores.open(place);
    const damaged = { failure: { kind: "unavailable", code: "store_damaged" } };
    await expect(store.getThread(key)).rejects.toMatchObject(damaged);
    await expect(store.listThreads({ limit: 1, offset: 0 })).rejects.toMatchObject(damaged);
    await expect(store.enterThread(entrance("u"))).rejects.toMatchObject(damaged);
  });

  test("when the disk fills, no write of the group is acknowledged or kept, and the next one works", async () => {
    const { file } = await written();
    const connection = new Connection(file, "write");
    const insert = (name: string, bytes: number) => (sql: Sql) =>
      sql.run("INSERT INTO throughline_meta VALUES (?, ?)", [name, "x".repeat(bytes)]);
    connection.pragma("max_page_count = 1");
    const results = await commitGroup(connection, file, [insert("a", 1), insert("b", 1e6), insert("c", 1)]);
    expect(results).toMatchObject(Array(3).fill({ reason: { failure: { code: "store_full" } } }));
    expect(await commitGroup(connection, file, [insert("d", 1)])).toEqual([{ status: "fulfilled", value: 1 }]);
    expect(await connection.all("SELECT name FROM throughline_meta WHERE length(name) = 1")).toEqual([{ name: "d" }]);
    connection.close();
  });

  test("every write waits for the disk, except entering a thread without a no-store mark", async () => {
    const { place } = await written();
    await withSql(place, async (sql) => {
      await sql.run("CREATE TABLE seen (flushes INTEGER)");
      await sql.run(`CREATE TRIGGER watch AFTER UPDATE ON threads
        BEGIN INSERT INTO seen SELECT synchronous = 2 FROM pragma_synchronous; END`);
    });
    const store = await stores.open(place);
    await store.enterThread(entrance("u"));
    await store.commitTurn(commit("u"));
    await store.enterThread(entrance("v", { noStore: true }));
    await Promise.all([store.enterThread(entrance("w")), store.commitTurn(commit("u"))]);
    const seen = (await select(place, "SELECT flushes FROM seen ORDER BY rowid")).map(({ flushes }) => flushes);
    expect(seen).toEqual([0, 1, 1, expect.any(Number), 1]);
  });

  test("a write that waits for another process's lock holds up neither reads nor scans", async () => {
    const { place, file } = await written();
    const store = await stores.open(place);
    const other = new Connection(file, "write");
    other.command("BEGIN IMMEDIATE");
    const writing = store.commitTurn(commit("t"));
    expect(await store.getThread(key)).toMatchObject({ revision: 0 });
    expect(await store.listThreads({ limit: 5, offset: 0 })).toHaveLength(1);
    other.command("COMMIT");
    other.close();
    expect(await writing).toEqual({ outcome: "committed", revision: 1 });
  });

  test("deleted text leaves the file and its log, while the store stays open", async () => {
    const place = await stores.place();
    const store = await stores.open(place);
    const holders = () =>
      readdirSync(place.dir).filter((name) => readFileSync(join(place.dir, name)).includes("hush-hush"));
    await store.enterThread(entrance("t"));
    await store.commitTurn(commit("t", { entries: [entry("k", "hush-hush ".repeat(1_000))] }));
    expect(holders()).not.toEqual([]);
    await store.deleteThread({ ...key, at: 3_000 });
    await expect.poll(holders, { timeout: 30_000, interval: 250 }).toEqual([]);
  });

  test.skipIf(process.platform === "win32")("only its owner can read it, or its log", async () => {
    const place = await stores.place();
    await (await stores.open(place)).enterThread(entrance("t"));
    expect(readdirSync(place.dir).map((name) => statSync(join(place.dir, name)).mode & 0o777)).toEqual([
      0o600, 0o600, 0o600,
    ]);
  });
});
