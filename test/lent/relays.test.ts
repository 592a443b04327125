import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { createKey } from "../../src/server/access/keys.ts";
import { listen } from "../cli/user.ts";
import { served, signedIn } from "../routing/world.ts";
import { agentScript, callTo } from "../support/agent-scripts.ts";
import { PIXEL } from "../support/pixel.ts";
import { BARE, HELPER, useLending } from "./lending.ts";

const world = useLending();
const DRAWN = { created: 1, data: [{ b64_json: PIXEL }], usage: { input_tokens: 10, output_tokens: 1000 } };
const SEARCHES = { supports_standalone_web_search: true };
const WEB_RUN = 'text(await tools.web__run({ search_query: [{ q: "lighthouses" }] }));';
const webRun = agentScript((view) => [() => callTo(view, "exec", WEB_RUN)]);

/** OpenAI: a simulator for turns, and fixed answers on the relayed paths. */
async function openai(type: "openai" | "chatgpt", more = {}) {
  const sim = await world.simulate(type);
  const relayed: { path: string; headers: any; body: any }[] = [];
  const refusals: [number, object][] = [];
  const server = createServer(async (request, response) => {
    const [path, headers, body] = [request.url!, request.headers as any, await buffer(request)];
    // Codex must then keep its bundled catalogue and its own default model, and not take one of ours.
    if (path.startsWith("/models")) return void response.writeHead(404).end();
    if (/alpha|images/.test(path)) {
      relayed.push({ path, headers, body: JSON.parse(String(body)) });
      const [status, answer] = refusals.shift() ?? [
        200,
        path.includes("alpha") ? { output: "Eleven, says OpenAI." } : DRAWN,
      ];
      return void response.writeHead(status).end(JSON.stringify(answer));
    }
    delete headers["content-length"];
    const reply = await fetch(sim.baseUrl + path, {
      method: request.method,
      headers,
      body: body.length ? body : undefined,
    });
    response
      .writeHead(reply.status, { "content-type": reply.headers.get("content-type") ?? "" })
      .end(await reply.text());
  });
  return { sim, relayed, refusals, provider: served(sim, { baseUrl: (await listen(server)).url, ...more }) };
}

function call(path: string, model: string, body: object, headers = {}, thread = "relaying") {
  const metadata = JSON.stringify({ thread_id: thread, session_id: thread, model });
  return world.gateway.post(`/v1${path}`, body, { "x-codex-turn-metadata": metadata, ...headers });
}
const draw = (model: string, headers = {}, thread?: string) =>
  call("/images/generations", model, { model: "gpt-image-2", prompt: "A lighthouse." }, headers, thread);

test("Codex's own search reaches the thread's account, under the provider's name for the model", async () => {
  const { sim, relayed, provider } = await openai("openai", { apiKey: "key-a" });
  await world.lend({ search: HELPER }, { providers: { openai: provider } });
  sim.script = webRun;
  const { code, output } = await world.codex({ model: "openai/gpt-6.3-astra", builtIn: true }).run("Search.");
  expect(code, output).toBe(0);
  expect(relayed).toMatchObject([
    { path: "/alpha/search", headers: { authorization: "Bearer key-a" }, body: { model: "gpt-6.3-astra" } },
  ]);
  expect(sim.requests.at(-1)!.raw).toContain("Eleven, says OpenAI.");
});

test("Codex, signed in and on its default model, searches and draws through its own login", async () => {
  const { sim, relayed, provider } = await openai("chatgpt");
  await world.lend({}, { providers: { chatgpt: provider } });
  const account = await listen(createServer((_, response) => response.writeHead(404).end()));
  const config = { model: undefined, sandbox_mode: undefined, chatgpt_base_url: account.url };
  const codex = world.codex({ builtIn: true, apiKey: "", config });
  const tokens = sim.login("ann");
  writeFileSync(join(codex.codexHome, "auth.json"), JSON.stringify({ tokens, last_refresh: new Date() }));
  const drawing = 'await tools.image_gen__imagegen({ prompt: "A lighthouse." });';
  sim.script = agentScript((view) => [() => callTo(view, "exec", WEB_RUN), () => callTo(view, "exec", drawing)]);
  const { code, output } = await codex.run("Search, and draw.", {
    env: { CODEX_REFRESH_TOKEN_URL_OVERRIDE: sim.tokenUrl },
  });
  expect(code, output).toBe(0);
  const headers = { authorization: `Bearer ${tokens.access_token}`, "chatgpt-account-id": "ann" };
  expect(relayed).toMatchObject([
    { path: "/alpha/search", headers },
    { path: "/images/generations", headers, body: { model: "gpt-image-2", prompt: "A lighthouse." } },
  ]);
});

test("on another vendor's model, Codex's search is lent, or else the model learns why not after one try", async () => {
  const { relayed, provider } = await openai("openai", { apiKey: "key-a" });
  const more = { providers: { openai: provider }, aliases: { "gpt-6.3-astra": BARE } };
  const codex = world.codex({ model: "gpt-6.3-astra", provider: SEARCHES });
  const lent = await world.lend({ search: HELPER }, more);
  lent.bare.script = webRun;
  lent.helper.reply({ search: "lighthouses", text: "Eleven, says the helper." });
  await codex.run("A private question.");
  expect(lent.bare.requests.at(-1)!.view!.results[0]!.text).toMatch(/says the helper[\s\S]*https:/);
  expect(lent.helper.requests[0]!.raw).not.toContain("private");

  const { bare } = await world.lend({}, more);
  bare.script = webRun;
  expect((await codex.run("Search.")).code).toBe(0);
  expect(bare.requests.at(-1)!.view!.results[0]!.text).toContain("needs an OpenAI or ChatGPT account");
  expect((await world.turns(3)).map(({ purpose }) => purpose)).toEqual(["turn", "search", "turn"]);
  expect(relayed).toEqual([]);
});

test("images go to the account that the thread is on, and are priced as what they are", async () => {
  const { sim, relayed, provider } = await openai("openai", { apiKeys: ["key-a", "key-b"] });
  await world.lend({}, { providers: { openai: provider } });
  sim.exhaust("key-a");
  await world.ask("openai/gpt-5.5", { thread: "drawing" });
  await world.gateway.api("/api/accounts/reset", { body: {} });
  expect(await (await draw("openai/gpt-5.5", {}, "drawing")).json()).toEqual(DRAWN);
  expect(relayed).toMatchObject([{ headers: { authorization: "Bearer key-b" }, body: { model: "gpt-image-2" } }]);
  expect(await world.turns(1)).toMatchObject([
    { thread: "drawing", attempts: [{ model: "gpt-image-2", cost: expect.any(Number) }] },
  ]);
});

test("a login goes to ChatGPT alone, and never onto a key's bill", async () => {
  const [plan, api] = [await openai("chatgpt"), await openai("openai", { apiKey: "key-a" })];
  await world.lend({}, { providers: { api: api.provider, plan: plan.provider } });
  const { apiKey, headers } = signedIn(plan.sim, "ann");
  const login = { authorization: `Bearer ${apiKey}`, ...headers };
  const edit = { model: "gpt-image-2", prompt: "Bluer.", images: [{ image_url: `data:image/png;base64,${PIXEL}` }] };
  expect((await call("/images/edits", "gpt-6.3-astra", edit, login)).status).toBe(200);
  expect(plan.relayed).toMatchObject([{ path: "/images/edits", headers: login, body: edit }]);
  expect((await world.turns(1))[0].attempts[0].cost).toBeUndefined();
  expect((await draw(BARE, login)).status).toBe(400);
  expect([plan.relayed.length, api.relayed.length]).toEqual([1, 0]);
});

test("a spent image quota reaches the client, and does not bench the thread's account", async () => {
  const { refusals, provider } = await openai("openai", { apiKey: "key-a" });
  await world.lend({}, { providers: { openai: provider } });
  refusals.push([429, { error: { code: "insufficient_quota", message: "No more images today." } }]);
  const reply = await draw("openai/gpt-5.5");
  expect([reply.status, await reply.text()]).toEqual([429, expect.stringContaining("No more images today.")]);
  expect((await world.ask("openai/gpt-5.5")).ok).toBe(true);
});

test("a server that lacks the path, and a thread that was moved to another vendor, both have the model told why", async () => {
  const { relayed, refusals, provider } = await openai("openai", { apiKey: "key-a" });
  await world.lend({}, { providers: { openai: provider } });
  const search = async () => {
    const reply = await call("/alpha/search", "openai/gpt-5.5", { model: "gpt-5.5", commands: {} }, {}, "moving");
    return [reply.status, await reply.text()];
  };
  const told = [400, expect.stringContaining("Web search is not available")];
  await world.ask("openai/gpt-5.5", { thread: "moving" });
  refusals.push([404, { detail: "Not Found" }]);
  expect(await search()).toEqual(told);
  await world.gateway.api("/api/threads/moving/move", { body: { model: BARE } });
  expect(await search()).toEqual(told);
  expect(relayed).toHaveLength(1);
});

test("bad input is refused with its cause", async () => {
  await world.lend({});
  const form = { "content-type": "multipart/form-data; boundary=x" };
  for (const [body, headers, cause] of [
    ["--x--", form, "JSON"],
    ["{", {}, "JSON"],
    ["{}", {}, "model"],
  ] as const) {
    const reply = await world.gateway.post("/v1/images/edits", body, headers);
    expect([reply.status, await reply.text()]).toEqual([400, expect.stringContaining(cause)]);
  }
});

test("a client key's models and a provider's cap hold on a relayed path", async () => {
  const { relayed, provider } = await openai("openai", { apiKey: "key-a" });
  await world.lend({}, { providers: { openai: provider, capped: { ...provider, dailyCapUsd: 0 } } });
  const keyFor = async (...models: string[]) => {
    const { secret } = await createKey(world.gateway.services.store, { tenant: "team", models }, Date.now());
    return { authorization: `Bearer ${secret}` };
  };
  expect((await draw("openai/gpt-5.5", await keyFor("bare/*"))).status).toBe(403);
  expect((await draw("openai/gpt-5.5", await keyFor("openai/gpt-5.5"))).status).toBe(403);
  expect((await draw("capped/gpt-5.5", await keyFor("*"))).status).toBe(429);
  expect((await draw("openai/gpt-5.5")).status).toBe(401);
  expect(relayed).toEqual([]);
  expect((await draw("openai/gpt-5.5", await keyFor("openai/*"))).status).toBe(200);
  expect(relayed[0]!.headers.authorization).toBe("Bearer key-a");
});
