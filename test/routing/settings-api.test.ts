import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startGateway, type TestGateway } from "../support/gateway.ts";
import { describeOn, select } from "../support/stores.ts";
import { served, takeAccounts, targetOf, useWorld } from "./world.ts";

const world = useWorld({ GEMINI_API_KEY: "from-the-environment" });
const RETENTION = "/api/native-reasoning-retention";
const OFF = { modelSwitch: false, accountSwitch: false };
const file = () => join(world.gateway.home, "config.json");
const put = (path: string, body: unknown, gateway: TestGateway = world.gateway) =>
  gateway.api(path, { method: "PUT", body: JSON.stringify(body) });
const remove = (path: string) => world.gateway.api(path, { method: "DELETE" });

describe("the retention switches", () => {
  test("a PUT changes only what it is given and keeps comments, and null takes the setting out", async () => {
    const original = '{\r\n  // my providers\r\n  "providers": {} // none yet\r\n}\r\n';
    writeFileSync(file(), original);
    expect(await world.json(RETENTION)).toEqual(OFF);
    await Promise.all([put(RETENTION, { modelSwitch: true }), put(RETENTION, { accountSwitch: true })]);
    expect(await (await put(RETENTION, { modelSwitch: false })).json()).toEqual({ ...OFF, accountSwitch: true });
    expect(readFileSync(file(), "utf8")).toContain('"providers": {}, // none yet');
    await world.gateway.restart();
    expect(await world.json(RETENTION)).toEqual({ ...OFF, accountSwitch: true });
    expect(await (await put(RETENTION, null)).json()).toEqual(OFF);
    expect(readFileSync(file(), "utf8")).toBe(original);
  });

  test.each([{ other: true }, { modelSwitch: "true" }, { modelSwitch: null }, [], true])(
    "%j is a 400",
    async (body) => {
      expect((await put(RETENTION, body)).status).toBe(400);
    },
  );

  test("no token is a 401", async () => {
    expect((await world.gateway.request(RETENTION, { method: "PUT", body: { modelSwitch: true } })).status).toBe(401);
    expect(await world.json(RETENTION)).toEqual(OFF);
  });

  test("mending one key of an invalid setting does not turn the other on", async () => {
    writeFileSync(file(), '{ "nativeReasoningRetention": { "modelSwitch": 1, "accountSwitch": true } }');
    expect(await (await put(RETENTION, { modelSwitch: true })).json()).toEqual({ ...OFF, modelSwitch: true });
  });

  test("if the file cannot be saved, nothing changes", async () => {
    await world.configure({ providers: {} });
    rmSync(file());
    mkdirSync(file());
    const response = await put(RETENTION, { modelSwitch: true });
    rmSync(file(), { recursive: true });
    expect(await response.text()).toContain("config.json");
    expect(world.gateway.services.config.current().nativeReasoningRetention).toEqual(OFF);
  });
});

describe("providers and combos", () => {
  test("they serve at once, and a key can be written but never read back", async () => {
    const sim = await world.simulate("openai");
    await world.configure({ providers: {} });
    const secrets = { apiKey: "secret-key", headers: { "x-team-token": "secret-header" } };
    const bodies = [await (await put("/api/providers/work", served(sim, secrets))).text()];
    bodies.push(await (await put("/api/providers/work", { models: ["gpt-5.5"] })).text());
    await put("/api/combos/smart", { targets: ["work/gpt-5.5"] });
    expect(targetOf(await world.ask("smart"))).toBe("work/gpt-5.5");
    await put("/api/providers/work", { apiKeys: ["secret-second"] });
    await world.ask("smart");
    expect(takeAccounts(sim)).toEqual(["secret-key", "secret-second"]);

    for (const path of ["providers", "accounts", "combos"])
      bodies.push(await (await world.gateway.api(`/api/${path}`)).text());
    expect(bodies.join()).not.toContain("secret-");

    const elsewhere = await world.simulate("openai");
    const moved = await put("/api/providers/work", { baseUrl: elsewhere.baseUrl });
    expect([moved.status, await moved.text()]).toEqual([400, expect.stringContaining("apiKeys")]);
    expect((await put("/api/providers/work", { baseUrl: elsewhere.baseUrl, ...secrets })).status).toBe(200);
  });

  test("an edit that would break the config is refused by its key, and the file is left alone", async () => {
    await world.configure({ providers: { local: { preset: "ollama" } }, combos: { smart: { targets: ["local/m"] } } });
    const before = readFileSync(file(), "utf8");
    const refusals = [
      [await remove("/api/providers/local"), 400, "invalid without it:\\ncombos.smart.targets[0]"],
      [await remove("/api/providers/constructor"), 404, "no provider"],
      [await remove("/api/combos/constructor"), 404, "no combo"],
      [await put("/api/providers/local", { colour: "red" }), 400, "providers.local.colour: unknown key"],
      [await put("/api/providers/__proto__", { type: "chat" }), 400, "__proto__"],
      [await put("/api/combos/__proto__", { targets: ["local/m"] }), 400, "__proto__"],
      [await put("/api/combos/loop", { targets: ["loop"] }), 400, "leads back to itself"],
    ] as const;
    for (const [response, status, message] of refusals) {
      expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(message)]);
    }
    expect(readFileSync(file(), "utf8")).toBe(before);
    expect([(await remove("/api/combos/smart")).status, (await remove("/api/providers/local")).status]).toEqual([
      204, 204,
    ]);
  });

  test("the first provider that is added leaves the detected ones in place, with no key in the file", async () => {
    rmSync(file());
    await put("/api/providers/local", { preset: "ollama" });
    const { providers } = await world.json("/api/providers");
    expect(providers.map(({ name }: any) => name)).toEqual(["chatgpt", "claude", "openai", "google", "local"]);
    expect(providers[3].settings.apiKey).toBe("$GEMINI_API_KEY");
    expect(readFileSync(file(), "utf8")).not.toContain("from-the-environment");
  });
});

describeOn("postgres", "settings changed through the API", (stores) => {
  test("reach every node, lose no concurrent edit, and are encrypted in the store", async () => {
    const place = await stores.place();
    const config = { providers: {}, store: { url: place.url }, nativeReasoningRetention: { modelSwitch: true } };
    const [one, two] = [await startGateway(config), await startGateway(config)];
    const inForce = (node: TestGateway) => node.services.config.current();
    try {
      await Promise.all([
        put("/api/providers/first", { preset: "ollama", apiKey: "secret-key" }, one),
        put("/api/providers/second", { preset: "vllm" }, two),
      ]);
      await put(RETENTION, null, one);
      await expect.poll(() => inForce(two).nativeReasoningRetention, { timeout: 30_000 }).toEqual(OFF);
      await one.restart();
      for (const node of [one, two]) {
        expect([...inForce(node).providers.keys()].sort()).toEqual(["first", "second"]);
        expect(inForce(node).providers.get("first")!.apiKeys).toEqual(["secret-key"]);
      }
      expect(JSON.stringify(await select(place, "SELECT * FROM settings"))).not.toMatch(/secret-key|ollama/);
    } finally {
      await Promise.all([one.close(), two.close()]);
    }
  });
});
