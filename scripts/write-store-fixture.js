// Writes test/fixtures/stores/v<schema version>.db.gz by using a real gateway, and beside it what a later release
// needs in order to go on from there. Run it after `npm run build`, once for each schema version that is released.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { createKey } from "../dist/server/access/keys.js";
import { startNode } from "../dist/server/node.js";
import { startSimulator } from "../dist/simulator/index.js";
import { migrations } from "../dist/store/schema/index.js";
import { backUp } from "../dist/store/transfer/transfer.js";

// State goes back only to the URL that issued it, so the test must be able to listen on this port again.
const PROVIDER_PORT = 24747;
const at = Date.UTC(2026, 11, 1);
const model = "google/gemini-3-pro-preview";
const env = { THROUGHLINE_SECRET_KEY: "5e".repeat(32) };

const home = mkdtempSync(join(tmpdir(), "throughline-fixture-"));
const sim = await startSimulator({ type: "gemini", port: PROVIDER_PORT });
const config = {
  providers: { google: { type: "gemini", baseUrl: sim.baseUrl, apiKey: "key-a" } },
  memory: { enabled: true },
};
const node = await startNode({ home, env, config, port: 0, now: () => at });

try {
  const { store, routing } = node.services;
  const { secret } = await createKey(store, { tenant: "acme", requestsPerMinute: 100, dailyCapUsd: 10 }, at);
  const headers = { authorization: `Bearer ${secret}`, "x-throughline-thread": "t", "x-throughline-project": "p" };
  const post = async (path, body) => {
    const response = await fetch(node.url + path, { method: "POST", headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.json();
  };

  const tools = [{ type: "function", name: "ls", parameters: { type: "object" } }];
  const request = { model, tools, store: true, input: [{ role: "user", content: "The launch code is walrus." }] };
  const step = async () => {
    sim.reply({ calls: [{ name: "ls" }] });
    const { id, output } = await post("/v1/responses", request);
    request.input.push(...output, { type: "function_call_output", call_id: output.at(-1).call_id, output: "a.txt" });
    return id;
  };
  await step();
  await post("/api/threads/t/inbox", { id: "adopted", text: "Mind the gap." });
  const responseId = await step();
  await post("/api/threads/t/inbox", { id: "pending", text: "Then rest." });
  const login = { accessToken: "made-up-access-token", refreshToken: "made-up-refresh-token" };
  await routing.addAccount({ provider: "chatgpt", id: "account-a" }, "work", login);
  await node.close();

  const target = new URL(`../test/fixtures/stores/v${migrations.length}`, import.meta.url);
  const signatures = sim.issued.map(({ value }) => value);
  const facts = { at, env, config, headers, request, responseId, signatures };
  await backUp({ file: store.location }, join(home, "backup.db"));
  writeFileSync(new URL(`${target}.db.gz`), gzipSync(readFileSync(join(home, "backup.db")), { level: 9 }));
  writeFileSync(new URL(`${target}.json`), `${JSON.stringify(facts, null, 2)}\n`);
} finally {
  await Promise.all([node.close(), sim.close()]);
  rmSync(home, { recursive: true });
}
