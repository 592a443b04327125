import { closeSync, openSync, writeSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { openStore } from "../../src/store/store.ts";
import { createUser, listen, write } from "./user.ts";

async function examine(user, args: string[] = [], env = {}) {
  const { code, stdout, stderr } = await user.throughline(["doctor", "--json", ...args], { env });
  expect(stderr).toBe("");
  const findings = JSON.parse(stdout);
  const about = (subject) =>
    findings.filter((one) => one.subject === subject).map((one) => `${one.state}: ${one.message} ${one.fix ?? ""}`);
  return { code, stdout, about };
}

async function simulated(type) {
  const simulator = await startSimulator({ type, keys: ["good-key"] });
  onTestFinished(() => simulator.close());
  return { type, baseUrl: simulator.baseUrl };
}

test("a healthy set-up passes, with the gateway down and up", async () => {
  const providers = {
    google: { ...(await simulated("gemini")), apiKey: "good-key" },
    claude: { ...(await simulated("anthropic")), auth: "forward" },
  };
  const user = createUser({ config: { providers } });
  const down = await user.throughline(["doctor"]);
  expect(down.code, down.output).toBe(0);
  expect(down.stdout).toMatch(/ok +provider google +Answers.*ok +provider claude +Reachable.*No faults found/s);

  await user.throughline(["models"]);
  const { code, about } = await examine(user);
  expect(code).toBe(0);
  expect(about("gateway")).toEqual([expect.stringMatching(/^ok: Ready/)]);
  expect(about("store")).toEqual([expect.stringMatching(/^ok/)]);
});

test("each provider's fault is named with its fix, and no key is shown", async () => {
  const [openai, chat] = [await simulated("openai"), await simulated("chat")];
  const providers = {
    pool: { ...openai, apiKeys: ["good-key", "revoked-key"] },
    keyless: chat,
    unset: { ...chat, apiKey: "$NOT_SET" },
    misplaced: { ...chat, baseUrl: `${chat.baseUrl}/chat`, apiKey: "good-key" },
    down: { type: "chat", baseUrl: "http://127.0.0.1:1/v1" },
  };
  const { code, stdout, about } = await examine(createUser({ config: { providers } }));

  expect(code).toBe(1);
  expect(about("provider pool")).toEqual([
    expect.stringMatching(/^ok: Key 1/),
    expect.stringMatching(/^fault: Key 2.*401.*Check that the key/),
  ]);
  expect(about("provider keyless")[0]).toMatch(/^fault.*`apiKey`/);
  expect(about("provider unset")[0]).toMatch(/^fault.*NOT_SET/);
  expect(about("provider misplaced")[0]).toMatch(/^fault.*404.*`baseUrl`/);
  expect(about("provider down")[0]).toMatch(/^fault.*ECONNREFUSED/);
  expect(stdout).not.toMatch(/good-key|revoked-key/);
});

test("it ends although providers and the store never finish answering", async () => {
  const { url, port } = await listen(
    createServer((request, response) => {
      if (request.url!.startsWith("/silent")) return;
      response.writeHead(request.url!.startsWith("/refusing") ? 500 : 200);
      const drip = setInterval(() => response.write(" "), 20);
      response.on("close", () => clearInterval(drip));
    }).on("clientError", () => {}),
  );
  const names = ["silent", "dripping", "refusing"];
  const providers = Object.fromEntries(names.map((name) => [name, { type: "chat", baseUrl: `${url}/${name}` }]));
  const user = createUser({ config: { providers, store: { url: `postgres://me:hunter2@127.0.0.1:${port}/db` } } });
  const { code, stdout, about } = await examine(user, ["--timeout", "1"]);

  expect(code).toBe(1);
  for (const name of names) expect(about(`provider ${name}`)[0]).toMatch(/^fault/);
  expect(about("store")[0]).toMatch(/^fault/);
  expect(stdout).not.toContain("hunter2");
});

test("a mistake in the config, a port that is taken and an agent's broken file are all found in one go", async () => {
  const user = createUser();
  write(user.home.configFile, '{\n  "providers": {},\n  "combo": {}\n}');
  write(user.claudeFile, '{\n  "env": {},\n}');
  const { port } = await listen(createServer((_request, response) => response.end("someone else")));
  const { code, about } = await examine(user, [], { THROUGHLINE_PORT: String(port) });

  expect(code).toBe(1);
  expect(about("config")[0]).toMatch(/^fault.*line 3/);
  expect(about("gateway")[0]).toMatch(new RegExp(`^fault.*port ${port}.*THROUGHLINE_PORT`));
  expect(about("Claude Code")[0]).toMatch(/^fault.*line 3/);
});

test("damage deep in the store is found", async () => {
  const user = createUser({ config: { providers: {} } });
  await (await openStore({ dir: user.home.dir, secretKey: () => "" })).close();
  const file = openSync(join(user.home.dir, "store.db"), "r+");
  writeSync(file, Buffer.alloc(4096, 0xff), 0, 4096, 10 * 4096);
  closeSync(file);

  expect((await examine(user)).about("store")[0]).toMatch(/^fault.*damaged.*Restore a backup/);
});

test("many providers bring no warning from Node", async () => {
  const google = { ...(await simulated("gemini")), apiKey: "good-key" };
  const providers = Object.fromEntries(Array.from({ length: 12 }, (_, at) => [`p${at}`, google]));
  expect((await examine(createUser({ config: { providers } }))).code).toBe(0);
});
