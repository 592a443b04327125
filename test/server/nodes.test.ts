import { describe, expect, test } from "vitest";
import type { ConfigInput } from "../../src/config/schema.ts";
import { startSimulator } from "../../src/simulator/index.ts";
import { createAgent } from "../support/agents.ts";
import { type Setup, startGateway } from "../support/gateway.ts";
import { postgresBin, startPostgres } from "../support/postgres.ts";
import { describeStores } from "../support/stores.ts";
import { ask, bearer, closing, configFor, errorOf, holdReply, keyOf, MODEL, rig } from "./rig.ts";

const listing = { calls: [{ name: "ls" }] };

describeStores("two nodes", (stores) => {
  /** On SQLite they share a home. On PostgreSQL they share nothing but the database and the secret key. */
  async function twoNodes(more: ConfigInput = {}, setup: Setup = {}) {
    const { dir, url } = await stores.place();
    const sim = closing(await startSimulator({ type: "gemini" }));
    const start = async () =>
      closing(
        await startGateway(configFor(sim, { ...more, store: { url } }), { ...setup, home: url ? undefined : dir }),
      );
    const [a, b] = await Promise.all([start(), start()]);
    return { sim, a, b };
  }

  test("a thread that alternates between them keeps its state, its steering and its stored responses", async () => {
    const { sim, a, b } = await twoNodes();
    const agent = createAgent("responses", { baseUrl: a.url, model: MODEL, thread: "t" }).say("List.");
    sim.reply(listing, listing, listing, listing, "Done.");
    for (const [step, node] of [a, b, a, b, a].entries()) {
      if (step === 2) expect((await b.api("/api/threads/t/inbox", { body: { text: "Mind the gap." } })).ok).toBe(true);
      expect((await agent.step({ baseUrl: node.url })).ok).toBe(true);
    }
    expect(sim.requests.map(({ raw }) => raw.split("Mind the gap.").length - 1)).toEqual([0, 0, 1, 1, 1]);

    const first = await (await ask(a, {}, { store: true, input: "The word is walrus." })).json();
    expect((await ask(b, {}, { previous_response_id: first.id })).status).toBe(200);
    expect(sim.requests.at(-1)!.raw).toContain("The word is walrus.");
    expect(sim.problems).toEqual([]);
  });

  test("a setting changed on one reaches the other", async () => {
    const { a, b } = await twoNodes();
    const path = "/api/native-reasoning-retention";
    const body = { modelSwitch: true, accountSwitch: false };
    expect((await a.api(path, { method: "PUT", body })).status).toBe(200);
    await expect.poll(async () => (await b.api(path)).json(), { timeout: 30_000 }).toMatchObject(body);
  });

  test("the commands show every tenant's work and check a provider added through the API, with no node running", async () => {
    const { sim, a, b } = await twoNodes({}, { env: { THROUGHLINE_PORT: "0" } });
    await a.api("/api/providers/added", { method: "PUT", body: { type: "gemini", baseUrl: sim.baseUrl } });
    await ask(a, bearer((await keyOf(a, { tenant: "acme" })).secret));
    const [{ id }] = (await (await a.api("/api/threads")).json()).threads;
    expect((await a.cli("threads", "show", id)).stderr).toContain("Add --tenant acme.");
    await Promise.all([a.drain(), b.drain()]);
    const printed = await Promise.all(["threads", "turns", "doctor"].map((name) => b.cli(name)));
    const expected = ["acme", "acme", "provider added"];
    expect(printed.map(({ stdout }) => stdout)).toEqual(expected.map((text) => expect.stringContaining(text)));
  });

  test("a key's rate is one count for both, and its revocation holds on both at once", async () => {
    let now = Date.UTC(2027, 0, 1);
    const { a, b } = await twoNodes({}, { now: () => now });
    const key = await keyOf(a, { requestsPerMinute: 3 });
    const replies = await Promise.all([a, b, a, b, a, b].map((node) => ask(node, bearer(key.secret))));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 200, 429, 429, 429]);
    now += 45_000;
    expect((await ask(b, bearer(key.secret))).headers.get("retry-after")).toBe("15");
    now += 15_000;
    expect((await ask(b, bearer(key.secret))).status).toBe(200);
    await a.services.store.revokeKey({ id: key.id, at: now });
    expect((await ask(b, bearer(key.secret))).status).toBe(401);
  });

  test("a key's concurrency is one count for both, and a dead node's share runs out", async () => {
    let now = Date.UTC(2027, 0, 1);
    const { sim, a, b } = await twoNodes({}, { now: () => now });
    const key = await keyOf(a, { concurrency: 1 });
    const held = holdReply(sim);
    const running = ask(a, bearer(key.secret));
    await held.arrived;
    expect(await errorOf(await ask(b, bearer(key.secret)))).toMatchObject({
      status: 429,
      message: expect.stringContaining("at once"),
    });
    held.release();
    await running;
    await a.restart();

    const orphan = { keyId: key.id, turn: "of a dead node", at: now, expiresAt: now + 30_000 };
    expect(await b.services.store.admitKeyTurn(orphan)).toEqual({ outcome: "admitted" });
    now += 30_000;
    expect((await ask(b, bearer(key.secret))).status).toBe(200);
  });

  test("a tenant reaches nothing of another's, even with the same ids", async () => {
    const { sim, a, b } = await twoNodes({ memory: { enabled: true } });
    const [ours, theirs] = await Promise.all(
      ["ours", "theirs"].map(async (tenant) => (await keyOf(a, { tenant })).secret),
    );
    const call = (key: string, path: string, init = {}) => b.request(path, { ...init, headers: bearer(key) });
    const owner = createAgent("responses", { baseUrl: a.url, model: MODEL, thread: "t", apiKey: ours });
    sim.reply(listing);
    const { id } = await owner.say("The launch code is walrus.").step({ body: { store: true } });
    const issued = sim.issued.map(({ value }) => value);
    expect((await call(ours, "/api/threads/t/inbox", { body: { id: "s", text: "Mind the gap." } })).ok).toBe(true);

    const paths = ["/api/threads/t", "/api/threads/t/inbox", `/v1/responses/${id}`];
    for (const path of paths)
      expect([(await call(ours, path)).status, (await call(theirs, path)).status], path).toEqual([200, 404]);
    for (const path of [paths[0], paths[2]]) expect((await call(theirs, path, { method: "DELETE" })).status).toBe(404);
    expect((await call(theirs, paths[1], { body: { text: "Stop." } })).status).toBe(404);
    expect((await errorOf(await ask(b, bearer(theirs), { previous_response_id: id }))).code).toBe(
      "previous_response_not_found",
    );
    await a.services.observer.flush();
    for (const path of ["/api/threads?", "/api/turns?", "/api/memory/search?q=walrus"]) {
      expect(await (await call(ours, path)).text(), path).toContain('"t"');
      expect(await (await call(theirs, path)).text(), path).not.toContain('"t"');
      expect(await (await call(theirs, `${path}&tenant=ours`)).text(), path).not.toContain('"t"');
    }

    const seenBy = async (agent: typeof owner) => {
      expect((await agent.step()).ok).toBe(true);
      const { raw } = sim.requests.at(-1)!;
      return { state: issued.some((value) => raw.includes(value)), steering: raw.includes("Mind the gap.") };
    };
    expect(await seenBy(owner.fork({ apiKey: theirs }))).toEqual({ state: false, steering: false });
    expect(await seenBy(owner)).toEqual({ state: true, steering: true });
  });
});

describe.skipIf(!postgresBin)("while PostgreSQL is down", () => {
  test("no call goes out uncommitted, turns and /readyz get 503 with a retry time, and the node recovers", async () => {
    const postgres = closing(await startPostgres());
    const { sim, gateway } = await rig({ store: { url: await postgres.createDatabase() } });
    const agent = createAgent("responses", { baseUrl: gateway.url, model: MODEL, thread: "t" }).say("List.");
    sim.reply(listing, () => postgres.stop().then(() => listing));
    expect((await agent.step()).calls).toHaveLength(1);
    expect(await agent.step()).toMatchObject({ ok: false, terminals: 1, calls: [] });

    const before = sim.requests.length;
    for (const refused of [await ask(gateway), await gateway.request("/readyz")]) {
      expect([refused.status, refused.headers.has("retry-after")]).toEqual([503, true]);
    }
    expect(sim.requests.length).toBe(before);
    expect((await gateway.request("/healthz")).status).toBe(200);
    expect((await gateway.api("/metrics")).status).toBe(200);

    await postgres.start();
    expect((await gateway.request("/readyz")).status).toBe(200);
    expect((await agent.resend()).ok).toBe(true);
    expect(sim.problems).toEqual([]);
  });
});
