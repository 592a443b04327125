import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { createGateway } from "../../src/index.ts";
import { prune } from "../../src/server/pruning.ts";
import { startSimulator } from "../../src/simulator/index.ts";
import { createAgent } from "../support/agents.ts";
import { spawnGateway } from "../support/gateway.ts";
import { select } from "../support/stores.ts";
import { ask, closing, configFor, errorOf, holdReply, MODEL, rig } from "./rig.ts";

const DAY_MS = 86_400_000;
const statusOf = async (reply: Promise<Response>) => (await reply).status;

test.skipIf(process.platform === "win32")(
  "on SIGTERM a running turn finishes, new ones get 503, and the process exits",
  async () => {
    const sim = closing(await startSimulator({ type: "gemini" }));
    const gateway = closing(await spawnGateway(configFor(sim)));
    expect(gateway.output()).toMatch(/google +an API key.*throughline run codex/s);
    const held = holdReply(sim);
    const running = createAgent("responses", { baseUrl: gateway.url, model: MODEL }).run("Hi.");
    await held.arrived;

    const exited = gateway.kill("SIGTERM");
    await expect.poll(() => statusOf(gateway.request("/readyz"))).toBe(503);
    const refused = await ask(gateway);
    expect([refused.status, refused.headers.has("retry-after")]).toEqual([503, true]);
    held.release();
    expect(await running).toMatchObject({ ok: true, text: "Done." });
    expect(await exited).toBe(0);
    expect(existsSync(join(gateway.home, "gateway.json"))).toBe(false);
    expect(await select({ dir: gateway.home }, "SELECT COUNT(*) AS n FROM turns")).toEqual([{ n: 1 }]);
  },
);

test("a start that cannot succeed exits with one plain line", async () => {
  const { gateway } = await rig();
  const taken = await gateway.cli("serve", "--port", new URL(gateway.url).port);
  expect(taken).toMatchObject({ code: 1, stderr: expect.stringMatching(/^throughline: .*the port is in use.*\n$/) });
  writeFileSync(join(gateway.home, "config.json"), '{\n  "memory": { "enabled": "yes" }\n}');
  expect(await gateway.cli("serve", "--port", "0")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("memory.enabled"),
  });
});

test("createGateway serves from a config in code, passes bodies to onPayload, and frees its port", async () => {
  const { sim, gateway: other } = await rig();
  const seen: string[] = [];
  const onPayload = (_: unknown, { model }: { model: string }) => void seen.push(model);
  const gateway = await createGateway({
    home: join(other.home, "own"),
    env: {},
    port: 0,
    config: configFor(sim),
    onPayload,
  });
  expect((await createAgent("chat", { baseUrl: gateway.url, model: MODEL }).run("Hi.")).ok).toBe(true);
  expect(seen).toEqual(["gemini-3-pro-preview"]);
  await Promise.all([gateway.close(), gateway.close()]);
  await expect(fetch(`${gateway.url}/healthz`)).rejects.toThrow();
});

test("a forced close cancels running turns and their upstream calls", async () => {
  const { sim, gateway } = await rig();
  const held = holdReply(sim);
  const running = createAgent("messages", { baseUrl: gateway.url, model: MODEL }).run("Hi.");
  const upstream = await held.arrived;
  await gateway.close();
  expect((await running).ok).toBe(false);
  await expect.poll(() => upstream.aborted).toBe(true);
});

test("past its number of turns a node answers 503 with a retry time, and recovers", async () => {
  const { sim, gateway } = await rig({ limits: { concurrentTurns: 1 } });
  const held = holdReply(sim);
  const running = ask(gateway);
  await held.arrived;
  const shed = await ask(gateway);
  expect([shed.status, shed.headers.get("retry-after")]).toEqual([503, "1"]);
  expect(await statusOf(gateway.request("/readyz"))).toBe(200);
  held.release();
  expect(await statusOf(running)).toBe(200);
  await expect.poll(() => statusOf(ask(gateway))).toBe(200);
});

test("past its bytes a node sheds large requests, and an abandoned upload gives its share back", async () => {
  const { gateway } = await rig({ limits: { inFlightBytes: 100_000 } });
  const large = { input: "word ".repeat(12_000) };
  const claims = vi.spyOn(gateway.services.capacity, "claim");
  const upload = request(`${gateway.url}/v1/responses`, { method: "POST", headers: { "content-length": 90_000 } });
  upload.on("error", () => {}).write("{");
  // Were the other large request to come first, it is the upload that would be refused.
  await expect.poll(() => claims).toHaveBeenCalled();
  expect(await statusOf(ask(gateway, {}, large))).toBe(503);
  expect(await statusOf(ask(gateway))).toBe(200);
  upload.destroy();
  await expect.poll(() => statusOf(ask(gateway, {}, large))).toBe(200);
  expect(await statusOf(ask(gateway, {}, { input: "word ".repeat(30_000) }))).toBe(200);
});

test("a client that stops reading pauses the provider, and one that leaves ends the call", async () => {
  const { sim, gateway } = await rig();
  const offered = 60_000_000;
  const delta = { candidates: [{ content: { role: "model", parts: [{ text: "x".repeat(20_000) }] } }] };
  sim.fail({ type: "raw", frames: Array(offered / 20_000).fill(delta) });
  const outgoing = request(`${gateway.url}/v1/chat/completions`, { method: "POST" }).on("error", () => {});
  outgoing.end(JSON.stringify({ model: MODEL, stream: true, messages: [{ role: "user", content: "Hi." }] }));
  await once(outgoing, "response");
  const [upstream] = sim.requests;
  // The provider is paused if it sends nothing while the same event loop serves several whole turns.
  for (let sent = -1; sent !== upstream.bytesSent; ) {
    sent = upstream.bytesSent;
    for (let turn = 0; turn < 5; turn++) await (await ask(gateway)).text();
  }
  expect(upstream.bytesSent).toBeLessThan(offered / 2);

  outgoing.destroy();
  await expect.poll(() => gateway.services.observer.live()).toEqual([]);
  expect(await statusOf(ask(gateway))).toBe(200);
});

test("ledger entries go 90 days after their last use", async () => {
  let now = Date.UTC(2027, 0, 1);
  const { sim, gateway } = await rig({}, { now: () => now });
  const threads = async () => {
    await prune(gateway.services);
    return (await select({ dir: gateway.home }, "SELECT DISTINCT thread FROM ledger ORDER BY 1")).map(
      (row) => row.thread,
    );
  };
  const [idle, used] = ["idle", "used"].map((thread) =>
    createAgent("responses", { baseUrl: gateway.url, model: MODEL, thread }),
  );
  for (const agent of [idle, used]) {
    sim.reply({ calls: [{ name: "ls" }] });
    await agent.run("List.");
  }
  now += 89 * DAY_MS;
  await used.run("Again.");
  expect(await threads()).toEqual(["idle", "used"]);
  now += 2 * DAY_MS;
  expect(await threads()).toEqual(["used"]);
  expect((await used.run("Once more.")).ok).toBe(true);
  expect(sim.problems).toEqual([]);
});

test("a store that fails in mid-turn fails the turn before its call goes out", async () => {
  const { sim, gateway } = await rig();
  sim.reply(async () => {
    await gateway.services.store.close();
    return { reasoning: false, calls: [{ name: "ls" }] };
  });
  const tools = [{ type: "function", name: "ls", parameters: { type: "object" } }];
  expect(await errorOf(await ask(gateway, {}, { tools }))).toMatchObject({
    status: 503,
    message: expect.stringContaining("store"),
  });
});
