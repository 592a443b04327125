import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { createAgent } from "../support/agents.ts";
import { runCli, spawnGateway } from "../support/gateway.ts";
import { served } from "./world.ts";

function temporaryHome() {
  const home = mkdtempSync(join(tmpdir(), "throughline-home-"));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  return home;
}

/** The real `codex login` needs a browser and ChatGPT. This one leaves what that leaves. */
function installCodex(bin: string, tokens: object) {
  const auth = JSON.stringify(JSON.stringify({ OPENAI_API_KEY: null, tokens }));
  const script = `require("fs").writeFileSync(process.env.CODEX_HOME + "/auth.json", ${auth});`;
  mkdirSync(bin);
  writeFileSync(join(bin, "codex"), `#!/usr/bin/env node\n${script}`, { mode: 0o755 });
  writeFileSync(join(bin, "codex.cmd"), '@node "%~dp0codex" %*');
}

test("an account is added, listed, reset and removed, and no token is left in the clear", async () => {
  const sim = await startSimulator({ type: "chatgpt" });
  const home = temporaryHome();
  const tokens = sim.login("ann");
  installCodex(join(home, "bin"), tokens);
  const env = { PATH: join(home, "bin") + delimiter + process.env.PATH };
  const gateway = await spawnGateway({ providers: { plan: served(sim) } }, { home, env });
  onTestFinished(() => Promise.all([gateway.close(), sim.close()]).then(() => {}));
  const ask = () => createAgent("messages", { baseUrl: gateway.url, model: "gpt-5.5" }).run("Hello.");

  expect((await gateway.cli("accounts", "add")).stdout).toContain("Added ann@example.com to plan");
  sim.exhaust("ann", 1800);
  await ask();
  expect((await gateway.cli("accounts", "list")).stdout).toMatch(/ann@example.com +ann +quota exhausted for 3\d min/);
  sim.restore("ann");
  expect((await gateway.cli("accounts", "reset", "ann@example.com")).stdout).toBe("Ended 1 cooldown.\n");
  expect((await ask()).ok).toBe(true);

  const files = readdirSync(home, { withFileTypes: true, recursive: true })
    .filter((entry) => entry.isFile() && entry.parentPath !== join(home, "bin"))
    .map(({ parentPath, name }) => join(parentPath, name));
  expect(files).toContain(join(home, "store.db"));
  for (const file of files) expect(readFileSync(file, "latin1")).not.toContain(tokens.refresh_token);
  expect((await gateway.cli("accounts", "remove", "ann")).code).toBe(0);
  expect((await ask()).status).toBe(400);
});

test("providers, combos and retention can be set up before any gateway runs", async () => {
  const home = temporaryHome();
  writeFileSync(join(home, "config.json"), '// mine\n{ "providers": {} }\n');
  const cli = (...args: string[]) => runCli(args, { THROUGHLINE_HOME: home, SystemRoot: process.env.SystemRoot });

  expect((await cli("providers", "set", "work", "--type", "openai", "--key-env", "A", "B")).code).toBe(0);
  expect((await cli("combos", "set", "mixed", "work/gpt-5.5=3", "work/gpt-5.4")).stdout).toContain("round-robin");
  expect(await cli("providers", "remove", "work")).toMatchObject({ code: 1, stderr: expect.stringContaining("mixed") });
  const { stdout } = await cli("retention", "--account-switch", "on", "--json");
  expect(JSON.parse(stdout)).toEqual({ modelSwitch: false, accountSwitch: true });

  const [comment, ...rest] = readFileSync(join(home, "config.json"), "utf8").split("\n");
  expect(comment).toBe("// mine");
  expect(JSON.parse(rest.join(""))).toEqual({
    providers: { work: { type: "openai", apiKeys: ["$A", "$B"] } },
    combos: { mixed: { strategy: "round-robin", targets: [{ model: "work/gpt-5.5", weight: 3 }, "work/gpt-5.4"] } },
    nativeReasoningRetention: { accountSwitch: true },
  });
});

test("routes and aliases are set, listed and removed, and a mistake changes nothing", async () => {
  const home = temporaryHome();
  writeFileSync(join(home, "config.json"), '{ "providers": { "local": { "preset": "ollama" } } }');
  const cli = (...args: string[]) => runCli(args, { THROUGHLINE_HOME: home, SystemRoot: process.env.SystemRoot });

  expect((await cli("aliases", "set", "team/cheap", "local/qwen3:8b")).code).toBe(0);
  expect((await cli("routes", "set", "Vision", "team/cheap")).code).toBe(0);
  expect((await cli("routes")).stdout).toMatch(/^vision +team\/cheap +Describes images/m);
  expect((await cli("routes", "set", "eyes", "local/x")).stderr).toContain("The routes are default, subagent");
  expect((await cli("routes", "set", "side", "locl/x")).stderr).toContain('no provider named "locl"');
  expect((await cli("aliases", "remove", "team/cheap")).stderr).toContain("routes.vision");
  expect((await cli("routes", "remove", "vision")).code).toBe(0);
  expect(JSON.parse(readFileSync(join(home, "config.json"), "utf8"))).toMatchObject({
    aliases: { "team/cheap": "local/qwen3:8b" },
    routes: {},
  });
});
