import { once } from "node:events";
import { mkdirSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { readGatewayRecord } from "../../src/config/home.ts";
import { createUser, listen, read, write } from "./user.ts";

/** Its models are named, so nothing ever connects to it. */
const local = { type: "chat", baseUrl: "http://127.0.0.1:1/v1", models: { small: { contextWindow: 50_000 }, big: {} } };
const config = { providers: { local } };

/** Takes an agent's place: says what it was given, then exits, or waits for a signal. */
const STAND_IN = `
const [mode, ...args] = process.argv.slice(2);
process.on("SIGTERM", () => process.exit(42));
console.log(JSON.stringify({ args, env: process.env }));
if (mode === "wait") setInterval(() => {}, 1000);
else process.exitCode = Number(mode);`;

function userWithStandIn(settings: object = config) {
  const user = createUser({ config: settings });
  user.install("opencode", STAND_IN);
  return user;
}

test("run starts the gateway, and hands over the arguments, the project and the exit code", async () => {
  const user = userWithStandIn({ ...config, routes: { default: "local/big" } });
  mkdirSync(join(user.work, ".git"));
  const args = ["two words", "$HOME", "--help", ""];
  const env = { HTTP_PROXY: "http://127.0.0.1:1", no_proxy: "intranet" };
  const { code, stdout, stderr } = await user.throughline(["run", "opencode", "--", "7", ...args], { env });

  expect(code, stderr).toBe(7);
  const given = JSON.parse(stdout);
  expect(given.args).toEqual(args);
  expect(given.env.NO_PROXY).toBe("intranet,127.0.0.1");
  const { model, provider } = JSON.parse(given.env.OPENCODE_CONFIG_CONTENT);
  expect(model).toBe("throughline/local/big");
  expect(provider.throughline.models["local/small"].limit.context).toBe(50_000);
  expect(decodeURIComponent(provider.throughline.options.headers["x-throughline-project"])).toBe(user.work);
  expect(readdirSync(given.env.TMPDIR)).toEqual([]);
});

test("an unknown model and an agent that is not installed each get their remedy", async () => {
  const user = userWithStandIn();
  const unknown = await user.throughline(["run", "opencode", "--model", "locl/big"]);
  expect(unknown).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining('"local/big"') });
  const missing = await user.throughline(["run", "codex"], { env: { PATH: "" } });
  expect(missing).toMatchObject({ code: 1, stderr: expect.stringContaining("npm install -g @openai/codex") });
});

test("run says so when the agent has saved a model that only the gateway has", async () => {
  const user = createUser({ config });
  const save = `require("fs").writeFileSync(${JSON.stringify(user.claudeFile)}, '{ "model": "local/big" }')`;
  write(user.claudeFile, '{ "apiKeyHelper": "mine" }');
  user.install("claude", save);

  expect((await user.throughline(["run", "claude"])).stderr).toContain("saved local/big as its default");
});

describe.skipIf(process.platform === "win32")("signals", () => {
  test("reach the agent, and the end of one run leaves the gateway to another that began with it", async () => {
    const user = userWithStandIn();
    const probe = await listen(createServer());
    probe.close();
    const env = { THROUGHLINE_PORT: String(probe.port) };
    const runs = [0, 1].map(() => user.throughline(["run", "opencode", "wait"], { env }));
    await Promise.all(runs.map(({ child }) => once(child.stdout!, "data")));
    const gateway = readGatewayRecord(user.home)!;

    runs[0].child.kill("SIGTERM");
    expect((await runs[0]).code).toBe(42);
    runs[1].kill();
    await runs[1];
    expect((await fetch(`${gateway.url}/readyz`)).status).toBe(200);

    expect((await user.throughline(["stop"])).stdout).toContain("Stopped");
    await expect(fetch(`${gateway.url}/healthz`)).rejects.toThrow();
    expect(await user.throughline(["status"])).toMatchObject({ code: 1, stdout: "The gateway is not running.\n" });
  });
});

test("a gateway of another version is noticed, and not stopped unasked", async () => {
  const user = createUser();
  const asked: string[] = [];
  const { url } = await listen(
    createServer((request, response) => {
      asked.push(request.url!);
      response.end(JSON.stringify({ name: "throughline", version: "0.0.1", data: [] }));
    }),
  );
  write(user.home.gatewayFile, JSON.stringify({ pid: process.pid, url }));
  onTestFinished(() => write(user.home.gatewayFile, ""));

  expect((await user.throughline(["models"])).stderr).toContain("The running gateway is version 0.0.1");
  expect(asked).toEqual(["/healthz", "/v1/models"]);
});

test("a gateway that cannot start gives its reason, also past a record that a crash left", async () => {
  const user = userWithStandIn({ providers: { local: { ...local, type: "chatt" } } });
  write(user.home.gatewayFile, JSON.stringify({ pid: process.pid, url: "http://127.0.0.1:1" }));

  const { code, stderr } = await user.throughline(["run", "opencode"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/The gateway did not start.*providers\.local\.type/);
  expect(read(user.home.configFile)).toContain("chatt");
});
