import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { migrate } from "../../src/store/migrate.ts";
import { migrations } from "../../src/store/schema/index.ts";
import { ask, errorOf, holdReply, rig } from "../server/rig.ts";
import { describeStores, select, withSql } from "../support/stores.ts";

test("schema 1 is made on PostgreSQL by the statements that were released", () => {
  expect(hash("sha256", migrations[0]("postgres").join(";"))).toBe(
    "2fa07b151c9a5b2bda6254238918bdc15a6d64b30fd2c805d171fec3aa5a1f5b",
  );
});

describeStores("a node whose store another has migrated", (stores) => {
  test("commits nothing more, calls no provider, and says that it is too old", async () => {
    const place = await stores.place();
    const { sim, gateway } = await rig({ store: { url: place.url } }, { home: place.dir });
    const held = holdReply(sim);
    const running = ask(gateway);
    await held.arrived;
    await withSql(place, (sql) => migrate(sql, "here", [...migrations, () => []]));
    held.release();

    const tooOld = { status: 503, message: expect.stringContaining(`schema version ${migrations.length + 1}`) };
    for (const refused of [await running, await ask(gateway), await gateway.request("/readyz")]) {
      expect(await errorOf(refused)).toMatchObject(tooOld);
    }
    expect(sim.requests).toHaveLength(1);
    expect(await select(place, "SELECT key FROM ledger")).toEqual([]);
  });
});
