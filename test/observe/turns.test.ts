import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { createKey } from "../../src/server/access/keys.ts";
import { type Fault, type Simulator, startSimulator } from "../../src/simulator/index.ts";
import { createAgent } from "../support/agents.ts";
import { ADMIN_TOKEN, startGateway } from "../support/gateway.ts";

const TYPES = ["openai", "anthropic", "gemini", "chat"] as const;
const PROTOCOLS = ["responses", "messages", "chat"] as const;
let sims: Simulator[];

beforeAll(async () => {
  sims = await Promise.all(TYPES.map((type) => startSimulator({ type })));
});
afterAll(() => Promise.all(sims.map((sim) => sim.close())));

async function start(config = {}) {
  const entries = sims.map(({ type, baseUrl }) => [type, { type, baseUrl, apiKey: `PRIVATE-key-${type}` }]);
  const gateway = await startGateway({ providers: Object.fromEntries(entries), ...config });
  onTestFinished(gateway.close);
  return gateway;
}

test("no key, ciphertext or conversation text reaches logs, metrics or records, whatever goes wrong", async () => {
  const gateway = await start({ limits: { attempts: 1 }, memory: { enabled: true } });
  const quoted = "PRIVATE-quoted-by-the-provider";
  const error = { message: quoted, code: quoted, type: quoted, param: quoted, status: quoted };
  const faults: Fault[] = [
    ...(["auth", "quota", "overflow", "opaque_value", "reset"] as const),
    { type: "server_error", afterItems: 1 },
    { type: "cut", afterItems: 1 },
    { type: "raw", status: 400, body: { error } },
    { type: "raw", status: 502, body: `<html>${quoted}</html>` },
    { type: "raw", frames: [`data: {"${quoted}\n\n`] },
    { type: "raw", frames: [{ type: "error", error }] },
  ];
  const models = ["openai/gpt-5", "anthropic/claude-sonnet-4-5", "gemini/gemini-3-pro-preview", "chat/some-model"];
  let failed = 0;
  for (const [place, sim] of sims.entries()) {
    const protocol = PROTOCOLS[place % PROTOCOLS.length]!;
    const options = {
      baseUrl: gateway.url,
      model: models[place]!,
      thread: `t${place}`,
      apiKey: "PRIVATE-client-login",
    };
    const agent = createAgent(protocol, { ...options, system: "PRIVATE-system", answer: () => "PRIVATE-result" });
    sim.reply(
      { reasoning: "PRIVATE-thought", calls: [{ name: "ls", args: { path: "PRIVATE-path" } }] },
      "PRIVATE-text",
    );
    await agent.run("PRIVATE-prompt");
    await gateway.api(`/api/threads/t${place}/inbox`, { body: { text: "PRIVATE-steering" } });
    for (const fault of faults) {
      sim.fail(fault);
      agent.say("PRIVATE-prompt");
      if (!(await agent.step()).ok) failed += 1;
      sim.heal();
      await gateway.api("/api/accounts/reset", { body: {} });
    }
  }
  await gateway.post("/v1/responses", '{"input": PRIVATE-not-json');
  await gateway.post("/v1/messages", { model: models[1], max_tokens: 1, messages: [{ role: "PRIVATE-role" }] });
  expect(failed).toBeGreaterThan(30);

  const records = await (await gateway.api("/api/turns?limit=1000")).text();
  const metrics = await (await gateway.api("/metrics")).text();
  const log = readFileSync(join(gateway.home, "gateway.log"), "utf8");
  const ciphertexts = sims.flatMap(({ issued }) => issued.map(({ value }) => value.slice(-24)));
  expect(ciphertexts.length).toBeGreaterThan(3);
  for (const text of [log, metrics, records]) {
    expect(text).toContain("malformed_reply");
    for (const secret of ["PRIVATE", ADMIN_TOKEN, ...ciphertexts]) expect(text).not.toContain(secret);
  }
});

test("a reply's request id leads to its log line and its record, and the metrics count it", async () => {
  const gateway = await start();
  const agent = createAgent("messages", { baseUrl: gateway.url, model: "openai/gpt-5", thread: "traced" });
  agent.say("Hello.");
  const id = (await agent.step()).headers["x-throughline-request-id"];
  const { output } = sims[0]!.requests.at(-1)!.usage!;
  expect(await (await gateway.api(`/api/turns/${id}`)).json()).toMatchObject({
    thread: "traced",
    attempts: [{ provider: "openai", usage: { output }, cost: expect.any(Number) }],
  });
  await gateway.services.observer.flush();
  expect(readFileSync(join(gateway.home, "gateway.log"), "utf8")).toContain(`"requestId":"${id}"`);
  expect(await (await gateway.api("/metrics")).text()).toContain(
    `throughline_tokens_total{provider="openai",model="gpt-5",kind="output"} ${output}\n`,
  );
});

test("a turn that outlives its deleted thread leaves its usage, but no record in the thread's successor", async () => {
  const gateway = await start();
  const agent = () => createAgent("chat", { baseUrl: gateway.url, model: "openai/gpt-5", thread: "reused" });
  let successor: string | undefined;
  sims[0]!.reply(async () => {
    expect((await gateway.api("/api/threads/reused", { method: "DELETE" })).ok).toBe(true);
    const second = agent();
    second.say("Second.");
    successor = (await second.step()).headers["x-throughline-request-id"];
    return "Late.";
  });
  const first = agent();
  first.say("First.");
  await first.step();
  expect(await (await gateway.api("/api/turns")).json()).toMatchObject({ turns: [{ id: successor }] });
  expect(await (await gateway.api("/api/usage")).json()).toMatchObject({ total: { turns: 2 } });
});

test("a turn is not affected by a log that cannot be written, or by an observer that throws", async () => {
  const gateway = await start();
  const agent = createAgent("responses", { baseUrl: gateway.url, model: "openai/gpt-5" });
  async function expectAnswer() {
    sims[0]!.reply("Still here.");
    agent.say("Hello.");
    expect(await agent.step()).toMatchObject({ ok: true, terminals: 1, text: "Still here." });
  }
  mkdirSync(join(gateway.home, "gateway.log"));
  await expectAnswer();
  await gateway.services.observer.flush();

  const broken = (["started", "finished"] as const).map((method) =>
    vi.spyOn(gateway.services.observer, method).mockImplementation(() => {
      throw new Error("broken");
    }),
  );
  await expectAnswer();
  await expectAnswer();
  for (const method of broken) expect(method).toHaveBeenCalled();
});

test("a client key sees only its own tenant's turns and usage, and cannot sign in to the dashboard", async () => {
  const gateway = await start();
  const { secret: key } = await createKey(gateway.services.store, { tenant: "acme" }, Date.now());
  const ids = [];
  for (const apiKey of [key, ADMIN_TOKEN]) {
    const agent = createAgent("chat", { baseUrl: gateway.url, model: "openai/gpt-5", thread: "same-id", apiKey });
    agent.say("Hello.");
    ids.push((await agent.step()).headers["x-throughline-request-id"]);
  }
  const asKey = (path: string, method = "GET") =>
    gateway.api(path, { method, headers: { authorization: `Bearer ${key}` } });
  expect(await (await asKey("/api/turns")).json()).toMatchObject({ turns: [{ id: ids[0] }] });
  expect(await (await asKey("/api/usage?by=tenant")).json()).toMatchObject({ rows: [{ tenant: "acme" }] });
  expect((await asKey(`/api/turns/${ids[1]}`)).status).toBe(404);
  expect((await asKey("/api/usage?tenant=default")).status).toBe(403);
  expect((await asKey("/api/sign-in-codes", "POST")).status).toBe(403);
  expect(await (await gateway.api("/api/usage")).json()).toMatchObject({ total: { turns: 2 } });
  for (const query of ["usage?by=colour", "usage?since=lately", "turns?limit=0", "turns?thread=%00"]) {
    expect((await gateway.api(`/api/${query}`)).status, query).toBe(400);
  }
});
