import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs, { existsSync, readFileSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { sqliteFile } from "../../src/store/sqlite/database.ts";
import { ask, closing, configFor, errorOf, rig } from "../server/rig.ts";
import { spawnGateway, startGateway } from "../support/gateway.ts";
import { describeOn, withSql } from "../support/stores.ts";
import { commit, entrance, entry } from "./samples.ts";

const patiently = { timeout: 30_000, interval: 200 };
const unavailable = (words: string) => ({ status: 503, message: expect.stringContaining(words) });

// Windows does not let go of a file that is open.
describe.skipIf(process.platform === "win32")("while a gateway serves", () => {
  test.each([
    ["its store is deleted", "store.db", rmSync, "was deleted"],
    ["only its log is deleted", "store.db-wal", rmSync, "was deleted"],
    ["its log's index is deleted", "store.db-shm", rmSync, "was deleted"],
    ["its store is cut to nothing", "store.db", truncateSync, "has been cut to 0 bytes"],
  ])("and %s, no write is acknowledged and no provider is paid", async (_, name, harm, words) => {
    const { sim, gateway } = await rig();
    expect((await ask(gateway)).status).toBe(200);
    harm(join(gateway.home, name));
    const lost = unavailable(`${name} ${words}`);
    await expect(gateway.services.store.enterThread(entrance("t"))).rejects.toThrow(words);
    expect(await errorOf(await ask(gateway))).toMatchObject(lost);
    expect(await errorOf(await gateway.request("/readyz"))).toMatchObject(lost);
    expect(sim.requests).toHaveLength(1);
  });

  test("and its store is moved, no command starts another beside its log, and putting it back is enough", async () => {
    const { gateway } = await rig();
    const file = sqliteFile(gateway.home);
    renameSync(file, `${file}.away`);
    expect((await gateway.request("/readyz")).status).toBe(503);
    expect((await gateway.api("/api/memory/forget", { body: { ids: ["m1"] } })).status).toBe(503);
    expect(await gateway.cli("keys", "create")).toMatchObject({ code: 1, stderr: expect.stringContaining("missing") });
    renameSync(`${file}.away`, file);
    expect((await ask(gateway)).status).toBe(200);
  });
});

describeOn("sqlite", "a store's file", (stores) => {
  test("that was cut to 0 bytes does not pass for a new one", async () => {
    const place = await stores.place();
    await (await stores.open(place)).close();
    truncateSync(sqliteFile(place.dir));
    await expect(stores.open(place)).rejects.toThrow("has been cut to 0 bytes");
    expect(statSync(sqliteFile(place.dir)).size).toBe(0);
  });

  test.each(["new", "from schema 1"])("that is %s shrinks once a large thread has been deleted", async (age) => {
    const place = await stores.place();
    const file = sqliteFile(place.dir);
    const released = new URL("../fixtures/stores/v1.db.gz", import.meta.url);
    if (age !== "new") writeFileSync(file, gunzipSync(readFileSync(released)));
    const first = await stores.open(place);
    await first.enterThread(entrance("large"));
    await first.commitTurn(commit("large", { entries: [entry("k", "x".repeat(8e6))] }));
    await first.close();
    expect(statSync(file).size).toBeGreaterThan(8e6);
    await (await stores.open(place)).deleteThread({ tenant: "default", thread: "large", at: 3_000 });
    await expect.poll(() => statSync(file).size, patiently).toBeLessThan(2e6);
  });

  test.each([
    ["is missing", "mkdirSync", /home cannot be written: it is on a read-only file system/],
    ["is empty", "openSync", /store\.db is on a read-only file system/],
    ["has a store", "writeFileSync", /admin-token cannot be written: it is on a read-only file system/],
  ] as const)("in a read-only home that %s is explained in words", async (_, call, message) => {
    const home = join((await stores.place()).dir, "home");
    const real = fs[call] as any;
    const spy = vi.spyOn(fs, call).mockImplementation((path, ...rest) => {
      if (String(path).startsWith(home)) throw Object.assign(new Error("EROFS"), { code: "EROFS" });
      return real(path, ...rest);
    });
    syncBuiltinESMExports();
    onTestFinished(() => void [spy.mockRestore(), syncBuiltinESMExports()]);
    await expect(startGateway(undefined, { home, env: { THROUGHLINE_ADMIN_TOKEN: "" } })).rejects.toThrow(message);
  });
});

/** Reasoning that the client cannot be given, and that the gateway therefore has to store. */
const largeReply = () => ({ items: [{ reasoning: randomBytes(400_000).toString("hex") }, { text: "Done." }] });

test.skipIf(!existsSync("/usr/bin/prlimit"))("on a full disk, retries are refused before any call", async () => {
  const sim = closing(await startSimulator({ type: "anthropic" }));
  const providers = { claude: { type: "anthropic", baseUrl: sim.baseUrl, apiKey: "key-a" } } as const;
  const gateway = closing(await spawnGateway({ providers }));
  const turn = () => ask(gateway, {}, { model: "claude/claude-sonnet-4-5", reasoning: { effort: "high" } });
  const limitFiles = (size: string) => execFileSync("prlimit", [`--pid=${gateway.process.pid}`, `--fsize=${size}:`]);
  limitFiles(String(statSync(`${sqliteFile(gateway.home)}-wal`).size + 600_000));
  sim.reply(largeReply, largeReply);
  expect((await turn()).status).toBe(503);
  for (const refused of [await turn(), await gateway.request("/readyz")]) {
    expect(await errorOf(refused)).toMatchObject(unavailable("full"));
  }
  expect(sim.requests).toHaveLength(1);
  limitFiles("unlimited");
  expect((await turn()).status).toBe(200);
});

describeOn("postgres", "a database", (stores) => {
  async function serving() {
    const place = await stores.place();
    const run = (statement: string) => withSql(place, (sql) => sql.run(statement));
    return { run, ...(await rig({ store: { url: place.url } })) };
  }

  test("whose disk is full has retries refused before any call", async () => {
    const { run, sim, gateway } = await serving();
    await run(`CREATE FUNCTION no_room() RETURNS trigger AS 'BEGIN RAISE disk_full; END' LANGUAGE plpgsql;
      CREATE TRIGGER no_room BEFORE INSERT ON ledger EXECUTE FUNCTION no_room();
      CREATE TRIGGER no_room BEFORE INSERT ON throughline_meta EXECUTE FUNCTION no_room()`);
    for (const refused of [await ask(gateway), await ask(gateway), await gateway.request("/readyz")]) {
      expect(await errorOf(refused)).toMatchObject(unavailable("is full"));
    }
    expect(sim.requests).toHaveLength(1);
    await run("DROP FUNCTION no_room CASCADE");
    expect((await ask(gateway)).status).toBe(200);
  });

  test.each([
    ["emptied", "DROP SCHEMA public CASCADE", "no longer holds the store"],
    ["replaced", "UPDATE throughline_meta SET value = 'other' WHERE name = 'salt'", "now holds another store"],
  ])("that is %s under a node is noticed", async (_, statement, words) => {
    const { run, gateway } = await serving();
    await run(statement);
    expect(await errorOf(await gateway.request("/readyz"))).toMatchObject(unavailable(words));
    expect(await errorOf(await ask(gateway))).toMatchObject(unavailable(words));
  });
});

test.each(["SIGTERM", "SIGKILL"] as const)(
  "when the second gateway of a home ends by %s, the first is found",
  async (signal) => {
    const sim = closing(await startSimulator({ type: "gemini" }));
    const first = closing(await spawnGateway(configFor(sim)));
    await closing(await spawnGateway(undefined, { home: first.home })).kill(signal);
    expect((await first.cli("status")).stdout).toContain(first.url);
  },
);
