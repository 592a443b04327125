import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { migrate } from "../../src/store/migrate.ts";
import { migrations } from "../../src/store/schema/index.ts";
import { sqliteFile } from "../../src/store/sqlite/database.ts";
import { copyTables } from "../../src/store/transfer/tables.ts";
import { copyToPostgres } from "../../src/store/transfer/transfer.ts";
import { closing } from "../server/rig.ts";
import { startGateway } from "../support/gateway.ts";
import { describeOn, describeStores, type Place, select, withSql } from "../support/stores.ts";

// scripts/write-store-fixture.js writes one for each schema version. A released one is never written again.
// Only the newest version may lack one, while it is unreleased and still changes.
const fixture = (name: string) => new URL(`../fixtures/stores/${name}`, import.meta.url);
const versions = migrations
  .map((_, index) => `v${index + 1}`)
  .filter((version, index) => index < migrations.length - 1 || existsSync(fixture(`${version}.json`)));
const read = (name: string) => readFileSync(fixture(name));

/** On PostgreSQL the old tables are made there and given the fixture's rows, so that it is PostgreSQL that migrates. */
async function unpack(version: string, { dir, url }: Place) {
  writeFileSync(sqliteFile(dir), gunzipSync(read(`${version}.db.gz`)));
  if (!url) return;
  await withSql({ dir, url }, async (target) => {
    await migrate(target, url, migrations.slice(0, Number(version.slice(1))));
    await withSql({ dir }, (source) => copyTables(source, target));
  });
  expect(
    await select({ dir, url }, "SELECT 'v' || value AS version FROM throughline_meta WHERE name = 'version'"),
  ).toEqual([{ version }]);
}

const SCHEMA = {
  sqlite: "SELECT name, sql FROM sqlite_schema ORDER BY name",
  postgres: `SELECT table_name || '.' || column_name AS name, concat_ws(' ', data_type, is_nullable, column_default) AS sql
    FROM information_schema.columns WHERE table_schema = 'public'
    UNION ALL SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1`,
};

describeStores("the schema", (stores) => {
  test.each(versions)("of a store from %s is, once opened, that of a new one", async (version) => {
    const [old, fresh] = [await stores.place(), await stores.place()];
    await unpack(version, old);
    await Promise.all([stores.open(old), stores.open(old), stores.open(fresh)]);
    const schema = (place: Place) => select(place, SCHEMA[stores.dialect]);
    expect(await schema(old), "Add a migration or, before a release, run scripts/write-store-fixture.js").toEqual(
      await schema(fresh),
    );
  });
});

describeStores("a store from an earlier release", (stores) => {
  test.each(versions)("%s still has its keys, state, steering, responses, memory and accounts", async (version) => {
    const { at, env, config, headers, request, responseId, signatures } = JSON.parse(
      read(`${version}.json`).toString(),
    );
    const place = await stores.place();
    await unpack(version, place);
    const port = Number(new URL(config.providers.google.baseUrl).port);
    const sim = closing(await startSimulator({ type: "gemini", port }));
    const setup = { home: place.dir, env, now: () => at + 1_000 };
    const gateway = closing(await startGateway({ ...config, store: { url: place.url } }, setup));
    const get = async (path: string) => (await gateway.request(path, { headers })).json();

    expect(await get(`/v1/responses/${responseId}`)).toMatchObject({ id: responseId, status: "completed" });
    expect((await get("/api/memory/search?q=walrus")).hits[0].text).toBe("The launch code is walrus.");
    expect((await get("/api/turns")).turns).toHaveLength(2);
    expect(await get("/api/usage?by=thread")).toMatchObject({ rows: [{ turns: 2 }], total: { turns: 2 } });
    const { store } = gateway.services;
    const account = await store.readAccount({ provider: "chatgpt", id: "account-a" });
    expect(store.secrets.decrypt(account!.secret, "login chatgpt/account-a")).toContain("made-up-refresh-token");

    // This simulator did not issue the signatures, so only what it was sent first matters.
    await gateway.post("/v1/responses", request, headers);
    expect(signatures).toHaveLength(2);
    for (const text of [...signatures, "Mind the gap.", "Then rest."])
      expect(sim.requests[0].raw.split(text)).toHaveLength(2);
  });
});

describeOn("postgres", "a backup from an earlier release", (stores) => {
  test.each(versions)("%s can be copied", async (version) => {
    const { dir, url } = await stores.place();
    await unpack(version, { dir });
    expect(await copyToPostgres(sqliteFile(dir), url!)).toMatchObject({ threads: 1, responses: 2 });
  });
});
