import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { createAgent } from "../support/agents.ts";
import { ADMIN_TOKEN, startGateway } from "../support/gateway.ts";
import { ask, bearer, closing, configFor, errorOf, keyOf, MODEL, rawRequest, rig } from "./rig.ts";

test("a key made by the command locks a running gateway, is stored only as a digest, and can be revoked", async () => {
  const { gateway } = await rig();
  expect((await ask(gateway)).status).toBe(200);
  const made = await gateway.cli(
    "keys",
    "create",
    "--tenant",
    "acme",
    "--models",
    "google/*, x",
    "--daily-cap-usd",
    "2.5",
  );
  const secret = made.stdout.trim();
  expect(await errorOf(await ask(gateway))).toMatchObject({
    status: 401,
    message: expect.stringContaining("client key"),
  });
  expect((await ask(gateway, bearer(secret))).status).toBe(200);

  const listed = await gateway.cli("keys", "list", "--json");
  const [key] = JSON.parse(listed.stdout);
  expect(key).toMatchObject({ tenant: "acme", models: ["google/*", "x"], dailyCapUsd: 2.5, revokedAt: null });
  await gateway.cli("keys", "revoke", key.id);
  expect(await errorOf(await ask(gateway, bearer(secret)))).toMatchObject({
    status: 401,
    message: expect.stringContaining("revoked"),
  });
  expect((await ask(gateway)).status).toBe(401);

  // Closing a file that this process has open as a store would drop the store's locks.
  await gateway.drain();
  for (const name of readdirSync(gateway.home))
    expect(readFileSync(join(gateway.home, name)).includes(secret), name).toBe(false);
  await gateway.restart();
  await gateway.cli("keys", "revoke", secret, "--erase");
  expect((await ask(gateway)).status).toBe(200);
});

test("with keys, all but the health checks need one, and the admin's routes need the admin", async () => {
  const { gateway } = await rig();
  const { secret } = await keyOf(gateway);
  const statuses = (path: string) =>
    Promise.all(
      [{}, bearer("tlk_unknown"), { "x-api-key": secret }, bearer(ADMIN_TOKEN)].map(
        async (headers) => (await gateway.request(path, { headers })).status,
      ),
    );
  expect(await statuses("/healthz")).toEqual([200, 200, 200, 200]);
  expect(await statuses("/readyz")).toEqual([200, 200, 200, 200]);
  expect(await statuses("/v1/models")).toEqual([401, 401, 200, 200]);
  expect(await statuses("/v1/responses/resp_1")).toEqual([401, 401, 404, 404]);
  expect(await statuses("/api/turns")).toEqual([401, 401, 200, 200]);
  expect(await statuses("/metrics")).toEqual([401, 401, 403, 200]);
  expect(await statuses("/api/native-reasoning-retention")).toEqual([401, 401, 403, 200]);
  expect((await gateway.post("/api/shutdown", {}, bearer(secret))).status).toBe(403);
  expect(
    (await rawRequest(`${gateway.url}/v1/responses`, { connection: "upgrade", upgrade: "websocket" })).status,
  ).toBe(401);
  expect((await rawRequest(`${gateway.url}/v1/models`, { host: "gateway.example", ...bearer(secret) })).status).toBe(
    200,
  );
});

test("without keys, the management API still needs the admin token", async () => {
  const { gateway } = await rig();
  expect((await gateway.request("/api/turns")).status).toBe(401);
  expect((await gateway.request("/api/turns", { headers: bearer("a-login") })).status).toBe(401);
});

test("listening off loopback is refused until a key exists, and then never works without one", async () => {
  const { gateway, sim } = await rig();
  const exposed = () => startGateway(configFor(sim), { home: gateway.home, host: "0.0.0.0" });
  await expect(exposed()).rejects.toThrow("throughline keys create");
  const { id, secret } = await keyOf(gateway);
  const node = closing(await exposed());
  const models = `http://127.0.0.1:${new URL(node.url).port}/v1/models`;
  expect((await fetch(models, { headers: bearer(secret) })).status).toBe(200);
  await gateway.services.store.eraseKey(id);
  expect((await fetch(models)).status).toBe(401);

  await node.services.store.close();
  expect(await errorOf(await fetch(models.replace("v1/models", "readyz")))).toMatchObject({
    status: 503,
    message: expect.stringContaining("Its log says why"),
  });
});

test("a provider that takes the client's login gets it, and never a credential of the gateway's", async () => {
  const claude = closing(await startSimulator({ type: "anthropic" }));
  const { gateway } = await rig({
    providers: { claude: { type: "anthropic", baseUrl: claude.baseUrl, auth: "forward" } },
  });
  const { secret } = await keyOf(gateway);
  const run = (apiKey: string, headers = {}) =>
    createAgent("messages", { baseUrl: gateway.url, model: "claude/claude-opus-5-6", apiKey, headers }).run("Hi.");

  expect((await run("own-login", { "x-throughline-key": secret, "x-copy": `key=${secret}` })).ok).toBe(true);
  expect(claude.requests.at(-1)!.headers["x-api-key"]).toBe("own-login");
  for (const ours of [secret, ADMIN_TOKEN, `${secret}x`]) expect((await run(ours)).status).toBe(401);
  expect((await run("throughline-no-login", { "x-throughline-key": secret })).status).toBe(401);
  expect((await run(`${secret}x`, { "x-throughline-key": secret })).status).toBe(400);
  expect(JSON.stringify(claude.requests.map(({ headers, raw }) => [headers, raw]))).not.toMatch(
    /tlk_|admin-token|no-login/,
  );
});

test("a key with a list of models sees and uses only those", async () => {
  const { gateway } = await rig({ aliases: { cheap: "google/gemini-2.5-flash" } });
  const headers = bearer((await keyOf(gateway, { models: ["cheap"] })).secret);
  const { data, models } = await (await gateway.request("/v1/models", { headers })).json();
  expect([data.map(({ id }: any) => id), models.map(({ slug }: any) => slug)]).toEqual([["cheap"], ["cheap"]]);
  expect((await ask(gateway, headers, { model: "cheap" })).status).toBe(200);
  expect(await errorOf(await ask(gateway, headers))).toMatchObject({
    status: 403,
    message: expect.stringContaining(MODEL),
  });
});

test("both vendors' SDKs list the models, with a key in their usual header", async () => {
  const { gateway } = await rig({ aliases: { cheap: "google/gemini-2.5-flash" } });
  const apiKey = (await keyOf(gateway)).secret;
  const lists = [
    new OpenAI({ baseURL: `${gateway.url}/v1`, apiKey }).models.list(),
    new Anthropic({ baseURL: gateway.url, apiKey, authToken: null }).models.list(),
  ];
  for (const list of lists) {
    const ids = [];
    for await (const { id } of list) ids.push(id);
    expect(ids).toContain("cheap");
  }
});

test("a key that has spent its cap is refused until midnight UTC, also after a restart", async () => {
  const sim = closing(await startSimulator({ type: "gemini" }));
  let now = Date.UTC(2027, 0, 1, 23);
  const models = { "gemini-3-pro-preview": { price: { input: 1, output: 0 } } };
  const providers = { google: { type: "gemini" as const, baseUrl: sim.baseUrl, apiKey: "key-a", models } };
  const gateway = closing(await startGateway({ providers }, { now: () => now }));
  const [capped, other] = [await keyOf(gateway, { dailyCapUsd: 1 }), await keyOf(gateway, { dailyCapUsd: 1 })];
  sim.script = () => ({ text: "Hi.", usage: { input: 600_000 } });
  for (const status of [200, 200, 429]) expect((await ask(gateway, bearer(capped.secret))).status).toBe(status);
  await gateway.restart();
  expect(await errorOf(await ask(gateway, bearer(capped.secret)))).toMatchObject({
    status: 429,
    message: expect.stringContaining("$1 a day"),
  });
  expect((await ask(gateway, bearer(other.secret))).status).toBe(200);
  now += 3_600_000;
  expect((await ask(gateway, bearer(capped.secret))).status).toBe(200);
});
