import { afterEach, expect, test, vi } from "vitest";
import { FailureError } from "../../src/conversation/failure.ts";
import { type SimulatorOptions, startSimulator } from "../../src/simulator/index.ts";
import { createAgent } from "../support/agents.ts";
import { gate } from "../support/gate.ts";
import { spawnGateway, startGateway } from "../support/gateway.ts";
import { describeStores, select, withSql } from "../support/stores.ts";
import { served } from "./world.ts";

const opened: { close(): Promise<unknown> }[] = [];
const keep = <Thing extends (typeof opened)[number]>(thing: Thing) => opened[opened.push(thing) - 1] as Thing;
afterEach(async () => {
  for (const thing of opened.splice(0).reverse()) await thing.close();
});

const ask = ({ url }: { url: string }, signal?: AbortSignal) =>
  createAgent("responses", { baseUrl: url, model: "plan/gpt-5.5", signal }).run("Hello.");

describeStores("a stored ChatGPT account", (stores) => {
  async function setUp(lifetimeSeconds: number, options: Partial<SimulatorOptions> = {}, now = Date.now) {
    const sim = keep(await startSimulator({ type: "chatgpt", ...options }));
    const place = await stores.place();
    const config = { providers: { plan: served(sim) }, store: { url: place.url } };
    const gateway = keep(await startGateway(config, { home: place.dir, now }));
    const tokens = sim.login("ann", lifetimeSeconds);
    const add = (login = tokens) => gateway.api("/api/accounts", { body: { provider: "plan", tokens: login } });
    expect(await (await add()).json()).toMatchObject({ id: "ann", label: "ann@example.com", state: "ready" });
    const state = async () => ((await (await gateway.api("/api/accounts")).json()) as any).accounts[0].state;
    return { sim, place, gateway, tokens, add, state };
  }

  test("is refreshed once for twenty requests from two processes, and its successor outlives both", async () => {
    const allWaiting = gate();
    const { sim, place, gateway, tokens } = await setUp(-10, { onRefresh: () => allWaiting.opened });
    const other = keep(await spawnGateway(undefined, { home: place.dir }));
    const replies = Promise.all(Array.from({ length: 20 }, (_, at) => ask(at % 2 ? gateway : other)));
    for (const node of [gateway, other]) {
      await expect.poll(async () => ((await (await node.api("/api/turns")).json()) as any).turns).toHaveLength(10);
    }
    allWaiting.open();
    expect((await replies).filter(({ ok }) => !ok)).toEqual([]);
    expect(sim.counts).toMatchObject({ refreshes: 1, refreshReuses: 0 });

    await other.kill();
    await gateway.restart();
    sim.fail("auth");
    expect((await ask(gateway)).ok).toBe(true);
    expect(sim.counts).toMatchObject({ refreshes: 2, refreshReuses: 0 });
    const stored = JSON.stringify(await select(place, "SELECT * FROM accounts"));
    expect(stored).not.toContain(tokens.access_token.slice(0, 20));
    expect(stored).not.toContain("refreshToken");
  });

  test("keeps both a refresh and a quota update that cross, though the client has left", async () => {
    const client = new AbortController();
    const onRefresh = async () => {
      client.abort();
      const windows = [{ name: "secondary", usedPercent: 42 }];
      await gateway.services.store.saveQuota({ provider: "plan", account: "ann", windows, seenAt: Date.now() });
    };
    const { sim, gateway } = await setUp(-10, { onRefresh });
    await ask(gateway, client.signal);
    await gateway.restart();
    expect(await (await gateway.api("/api/accounts")).text()).toContain('"usedPercent":42');
    expect((await ask(gateway)).ok).toBe(true);
    expect(sim.counts).toMatchObject({ refreshes: 1, refreshReuses: 0 });
  });

  test("uses no token before it is saved, and saves it once the store is back", async () => {
    const { sim, gateway } = await setUp(-10);
    const saving = vi.spyOn(gateway.services.store, "finishRefresh");
    saving.mockRejectedValue(new FailureError({ kind: "unavailable", message: "The store is down." }));
    expect((await ask(gateway)).status).toBe(503);
    expect(sim.requests.filter(({ path }) => path.endsWith("/responses"))).toEqual([]);
    saving.mockRestore();
    expect((await ask(gateway)).ok).toBe(true);
    expect(sim.counts).toMatchObject({ refreshes: 1, refreshReuses: 0 });
  });

  test("takes over one abandoned lease, and asks for a login after a second", async () => {
    let now = Date.now();
    const { sim, place, gateway, add, state } = await setUp(-60, {}, () => now);
    const abandon = (leases: number, until: number) =>
      withSql(place, (sql) => sql.run("UPDATE accounts SET leases = ?, lease_until = ?", [leases, until]));
    await abandon(1, now + 1_000);
    const tries = vi.spyOn(gateway.services.store, "leaseRefresh");
    const waiting = ask(gateway);
    await expect.poll(() => tries.mock.calls.length).toBeGreaterThan(1);
    expect(sim.counts.refreshes).toBe(0);
    now += 2_000;
    expect((await waiting).ok).toBe(true);

    await add(sim.login("ann", -10));
    await abandon(2, now - 1);
    expect((await ask(gateway)).error?.message).toContain("throughline accounts add");
    expect([await state(), sim.counts.refreshes]).toEqual(["needs_login", 1]);

    await add(sim.login("ann"));
    expect([(await ask(gateway)).ok, await state()]).toEqual([true, "ready"]);
  });

  test("needs a login once its token is refused, while the pool goes on", async () => {
    const { sim, gateway, tokens, add, state } = await setUp(-10);
    await add({ ...tokens, refresh_token: "revoked" });
    await add(sim.login("bob"));
    expect([(await ask(gateway)).ok, await state()]).toEqual([true, "needs_login"]);
  });

  test("loses nothing while the token server is down", async () => {
    const { sim, place, gateway, state } = await setUp(-10);
    const gone = await startSimulator({ type: "chatgpt" });
    await gone.close();
    const store = { url: place.url };
    await gateway.reconfigure({ providers: { plan: served(sim, { tokenUrl: gone.tokenUrl }) }, store });
    for (let turn = 0; turn < 2; turn++)
      expect((await ask(gateway)).error?.message).toContain("could not be refreshed");
    expect(await state()).not.toBe("needs_login");
    await gateway.reconfigure({ providers: { plan: served(sim) }, store });
    expect((await ask(gateway)).ok).toBe(true);
  });
});
