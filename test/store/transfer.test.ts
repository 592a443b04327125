import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createKey } from "../../src/server/access/keys.ts";
import { sqliteFile } from "../../src/store/sqlite/database.ts";
import type { Store } from "../../src/store/store.ts";
import { listTables } from "../../src/store/transfer/tables.ts";
import { backUp, copyToPostgres } from "../../src/store/transfer/transfer.ts";
import { describeOn, describeStores, type Place, select, withSql } from "../support/stores.ts";
import { commit, entrance, entry } from "./samples.ts";

const tenant = "default";
const remember = (store: Store, ...texts: string[]) =>
  store.importMemories({
    ...{ tenant, project: "p", thread: "t", at: 1_000 },
    memories: texts.map((text) => ({ role: "user" as const, text })),
  });
const search = async (store: Store, query: string) =>
  (await store.searchMemories({ scope: { tenant }, query, limit: 5, offset: 0 })).map(({ id }) => id);

/** More than a page of rows, whose keys the two databases may sort differently. */
async function fill(store: Store) {
  const entries = Array.from({ length: 250 }, (_, n) =>
    entry(`${"aZ_é語"[n % 5]}${n}`, n % 2 ? `'état' ? ${n}` : null),
  );
  await store.enterThread(entrance("t"));
  await store.commitTurn(commit("t", { entries }));
  await remember(store, "the walrus sleeps", "a pelican flies");
  await store.forgetMemories({ tenant, ids: ["m2"], everywhere: false });
  await createKey(store, { dailyCapUsd: 0.1, models: ["a/*"] }, 2 ** 41);
}

async function expectFilled(copy: Store, original: Store) {
  const keys = Array.from({ length: 250 }, (_, n) => `${"aZ_é語"[n % 5]}${n}`);
  const ledger = async (store: Store) => new Set(await store.lookUpLedger({ tenant, thread: "t", keys }));
  expect((await ledger(copy)).size).toBe(250);
  expect(await ledger(copy)).toEqual(await ledger(original));
  expect(await copy.listKeys()).toEqual(await original.listKeys());
  expect(copy.salt).toBe(original.salt);
  expect(await search(copy, "walrus")).toEqual(["m1"]);
  await remember(copy, "an otter swims");
  expect(await search(copy, "otter")).toEqual(["m3"]);
}

const sourceOf = ({ dir, url }: Place) => (url ? { url } : { file: sqliteFile(dir) });

describeStores("a backup", (stores) => {
  test("of a running store is a whole SQLite store, and never replaces a file", async () => {
    const place = await stores.place();
    const store = await stores.open(place);
    await fill(store);
    const { dir } = await stores.place();
    expect(await backUp(sourceOf(place), sqliteFile(dir))).toMatchObject({ ledger: 250, memories: 1, client_keys: 1 });
    expect(readdirSync(dir)).toEqual(["store.db"]);
    const bytes = readFileSync(sqliteFile(dir));
    await expect(backUp(sourceOf(place), sqliteFile(dir))).rejects.toThrow("exists already");
    expect(readFileSync(sqliteFile(dir)).equals(bytes)).toBe(true);
    await expectFilled(await stores.open({ dir }), store);
  });

  test("of a store that does not exist leaves no file", async () => {
    const place = await stores.place();
    await expect(backUp(sourceOf(place), join(place.dir, "backup.db"))).rejects.toThrow(/no store/);
    expect(readdirSync(place.dir)).toEqual([]);
  });
});

describeOn("postgres", "a copy from SQLite", (stores) => {
  async function source() {
    const target = await stores.place();
    const store = await stores.open({ dir: target.dir });
    await fill(store);
    return { store, target, file: sqliteFile(target.dir), url: target.url! };
  }

  test("carries every table, the salt, the search index and the next ids, and is refused a second time", async () => {
    const { store, target, file, url } = await source();
    const counts = await copyToPostgres(file, url);
    const tables = await select(target, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'");
    expect(Object.keys(counts).sort()).toEqual(tables.map(({ tablename }) => tablename).sort());
    for (const { name, columns } of await withSql({ dir: target.dir }, listTables)) {
      const found = await select(
        target,
        "SELECT column_name FROM information_schema.columns WHERE table_name = ? AND table_schema = 'public'",
        [name],
      );
      expect(found.map(({ column_name }) => column_name).sort(), name).toEqual([...columns].sort());
    }
    await expect(copyToPostgres(file, url)).rejects.toThrow("already holds data");
    await expectFilled(await stores.open(target), store);
  });

  test("that fails midway leaves the target empty", async () => {
    const { store, target, file, url } = await source();
    await store.commitTurn(commit("t", { entries: [entry("z", "\0")] }));
    await expect(copyToPostgres(file, url)).rejects.toThrow("The table ledger could not be copied");
    expect(await select(target, "SELECT id FROM threads")).toEqual([]);
    expect((await stores.open(target)).salt).not.toBe(store.salt);
  });

  test("is refused while a gateway is connected to the target", async () => {
    const { target, file, url } = await source();
    await stores.open(target);
    await expect(copyToPostgres(file, url)).rejects.toThrow("A gateway is connected");
  });
});
