import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { migrations } from "../../src/store/schema/index.ts";
import { sqliteFile } from "../../src/store/sqlite/database.ts";
import { copyToPostgres } from "../../src/store/transfer/transfer.ts";
import { closing } from "../server/rig.ts";
import { startGateway } from "../support/gateway.ts";
import { describeOn, describeStores, type Place, select } from "../support/stores.ts";

// scripts/write-store-fixture.js writes one for each schema version. A released one is never written again.
// Only the newest version may lack one, while it is unreleased and still changes.
const fixture = (name: string) => new URL(`../fixtures/stores/${name}`, import.meta.url);
const versions = migrations
  .map((_, index) => `v${index + 1}`)
  .filter((version, index) => index < migrations.length - 1 || existsSync(fixture(`${version}.json`)));
const read = (name: string) => readFileSync(fixture(name));
const unpack = (version: string, { dir }: Place) =>
  writeFileSync(sqliteFile(dir), gunzipSync(read(`${version}.db.gz`)));

describeOn("sqlite", "the schema", (stores) => {
  test.each(versions)("of a store from %s is, once opened, that of a new one", async (version) => {
    const [old, fresh] = [await stores.place(), await stores.place()];
    unpack(version, old);
    await Promise.all([stores.open(old), stores.open(fresh)]);
    const schema = (place: Place) => select(place, "SELECT name, sql FROM sqlite_schema ORDER BY name");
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
    unpack(version, place);
    if (place.url) await copyToPostgres(sqliteFile(place.dir), place.url);
    const port = Number(new URL(config.providers.google.baseUrl).port);
    const sim = closing(await startSimulator({ type: "gemini", port }));
    const setup = { home: place.dir, env, now: () => at + 1_000 };
    const gateway = closing(await startGateway({ ...config, store: { url: place.url } }, setup));
    const get = async (path: string) => (await gateway.request(path, { headers })).json();

    expect(await get(`/v1/responses/${responseId}`)).toMatchObject({ id: responseId, status: "completed" });
    expect((await get("/api/memory/search?q=walrus")).hits[0].text).toBe("The launch code is walrus.");
    expect((await get("/api/turns")).turns).toHaveLength(2);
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
