import { expect, test } from "vitest";
import { isOutdated, migrate } from "../../src/store/migrate.ts";
import { migrations } from "../../src/store/schema/index.ts";
import { bytesType } from "../../src/store/schema/v2/dialect.ts";
import { describeStores, select, withSql } from "../support/stores.ts";
import { commit, entrance, entry } from "./samples.ts";

const tenant = "default";

describeStores("the store", (stores) => {
  test("what one node commits, another reads and scans at once", async () => {
    const place = await stores.place();
    const [one, other] = [await stores.open(place), await stores.open(place)];
    await one.enterThread(entrance("t"));
    await one.commitTurn(commit("t", { entries: [entry("k", "état ?")] }, 2 ** 42));
    expect(await other.lookUpLedger({ tenant, thread: "t", keys: ["k", "unknown"] })).toEqual([
      { key: "k", issuer: "{}", state: "état ?", thread: "t", usedAt: 2 ** 42 },
    ]);
    expect(await other.listThreads({ limit: 5, offset: 0 })).toMatchObject([{ id: "t", pending: 0 }]);
  });

  test("nodes that start together migrate once, and lose none of each other's writes", async () => {
    const place = await stores.place();
    const nodes = await Promise.all([stores.open(place), stores.open(place), stores.open(place)]);
    expect(new Set(nodes.map((node) => node.salt)).size).toBe(1);
    await nodes[0].enterThread(entrance("t"));
    await Promise.all(nodes.flatMap((node) => Array.from({ length: 20 }, () => node.commitTurn(commit("t")))));
    expect(await nodes[1].getThread({ tenant, thread: "t" })).toMatchObject({ revision: 60 });
  });

  test("a write that fails is undone whole, and spares those committed beside it", async () => {
    const store = await stores.open();
    await store.enterThread(entrance("t"));
    const results = await Promise.allSettled([
      store.commitTurn(commit("t", { entries: [entry("a")] })),
      store.commitTurn(commit("t", { entries: [entry("b"), { key: "c", issuer: null, state: null }] })),
      store.commitTurn(commit("t", { entries: [entry("d")] })),
    ]);
    expect(results.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
    const found = await store.lookUpLedger({ tenant, thread: "t", keys: ["a", "b", "c", "d"] });
    expect(found.map(({ key }) => key).sort()).toEqual(["a", "d"]);
  });

  test("bytes come back as they went in", async () => {
    const place = await stores.place();
    const [{ data }] = await withSql(place, async (sql) => {
      await sql.run(`CREATE TABLE kept (data ${bytesType(sql.dialect)})`);
      await sql.run("INSERT INTO kept VALUES (?)", [Uint8Array.of(9, 0, 255, 39, 9).subarray(1, 4)]);
      return sql.all<{ data: Uint8Array }>("SELECT data FROM kept");
    });
    expect([...data]).toEqual([0, 255, 39]);
  });

  test("closing lets running writes finish, and refuses new ones", async () => {
    const place = await stores.place();
    const store = await stores.open(place);
    const writes = Array.from({ length: 30 }, (_, index) => store.enterThread(entrance(`t${index}`)));
    await Promise.all([store.close(), ...writes]);
    expect(await select(place, "SELECT COUNT(*) AS n FROM threads")).toEqual([{ n: 30 }]);
    await expect(store.ping()).rejects.toMatchObject({ failure: { kind: "unavailable" } });
  });

  test("an older store is migrated with its rows, and the older release then refuses it", async () => {
    const place = await stores.place();
    const store = await stores.open(place);
    await store.enterThread(entrance("t"));
    await store.close();
    const next = [...migrations, () => ["ALTER TABLE threads ADD COLUMN colour TEXT DEFAULT 'red'"]];
    await withSql(place, async (sql) => {
      expect(await isOutdated(sql, "here", next)).toBe(true);
      await migrate(sql, "here", next);
      expect(await isOutdated(sql, "here", next)).toBe(false);
    });
    await expect(stores.open(place)).rejects.toThrow(`${store.location} has schema version ${next.length}`);
    expect(await select(place, "SELECT id, colour FROM threads")).toEqual([{ id: "t", colour: "red" }]);
  });
});
