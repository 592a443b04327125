import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createAgent } from "../support/agents.ts";
import { CLI, runCli } from "../support/gateway.ts";

const home = mkdtempSync(join(tmpdir(), "throughline-home-"));
const env = { SystemRoot: process.env.SystemRoot, THROUGHLINE_HOME: home };
let demo: ReturnType<typeof spawn>;
let output = "";

const printed = (pattern: RegExp) => pattern.exec(output)![1]!;
const inDemo = (...args: string[]) => runCli(args, { ...env, THROUGHLINE_HOME: printed(/THROUGHLINE_HOME=(.*)/) });

beforeAll(async () => {
  writeFileSync(join(home, "config.json"), "the real config, which the demo must not read");
  demo = spawn(process.execPath, [CLI, "serve", "--demo", "--port", "0"], { env });
  await new Promise((resolve, reject) => {
    for (const stream of [demo.stdout!, demo.stderr!]) {
      stream.on("data", (chunk) => {
        output += chunk;
        if (/THROUGHLINE_HOME=.*\n/.test(output)) resolve(output);
      });
    }
    demo.on("close", () => reject(new Error(output)));
  });
});

afterAll(() => {
  demo.kill("SIGKILL");
  rmSync(home, { recursive: true, force: true, maxRetries: 5 });
});

test("the demo plays failover, switches, steering and recall, and `turns` explains them", async () => {
  expect(output).not.toContain("agent stopped");
  const turns = JSON.parse((await inDemo("turns", "--limit", "500", "--json")).stdout);
  const attempts = turns.flatMap((turn: any) => turn.attempts);
  expect(turns.filter((turn: any) => turn.outcome === "failed")).toEqual([]);
  expect(turns).toContainEqual(expect.objectContaining({ steered: 1 }));
  expect(attempts).toContainEqual(expect.objectContaining({ cause: "recall" }));

  const failover = turns.find((turn: any) => turn.attempts.at(-1)?.cause === "failover" && turn.outcome !== "running");
  const { stdout } = await inDemo("turns", failover.id);
  expect(stdout).toMatch(/1\. openai\/gpt-5.*\n +overloaded, HTTP 503/);
  expect(stdout).toMatch(/anthropic\/claude-sonnet-4-5.*\(failover\)/);
  expect(stdout).toContain("OpenAI reasoning ×1 from openai/gpt-5: stripped, issued by another provider");
});

test("the demo shows a cooldown, a repair with its lesson, and why the cache missed", async () => {
  const turns = JSON.parse((await inDemo("turns", "--limit", "500", "--json")).stdout);
  const causes = turns.map((turn: any) => turn.cacheMiss?.cause);
  expect(causes).toEqual(expect.arrayContaining(["tools", "instructions", "idle"]));
  expect(turns.flatMap((turn: any) => turn.attempts)).toContainEqual(expect.objectContaining({ cause: "repair" }));
  expect((await inDemo("lessons")).stdout).toContain("minLength");

  const moved = turns.find((turn: any) => turn.skipped?.[0].target.startsWith("kimi/"));
  expect((await inDemo("turns", moved.id.slice(0, 12))).stdout).toMatch(/Skipped +kimi\S+: cooling down/);
  expect((await inDemo("usage")).stdout).toMatch(/^the cache expired during a pause .* \$[\d.]+$/m);
});

test("`usage` shows a plan's cost as unknown, and names a bad time", async () => {
  const { stdout } = await inDemo("usage", "--since", "2d");
  expect(stdout).toMatch(/^chatgpt\/gpt-5 .* unknown$/m);
  expect(stdout).toMatch(/^total .* \$[\d.]+\+$/m);
  expect(await inDemo("usage", "--since", "2026-02-30")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('not "2026-02-30"'),
  });
});

test("a client with no key of its own gets an answer", async () => {
  const agent = createAgent("messages", { baseUrl: printed(/listening on (\S+)/), model: "claude-haiku-4-5" });
  expect(await agent.run("Say marmalade.")).toMatchObject({ ok: true, text: expect.stringContaining("marmalade") });
});

test("`dashboard` finds the demo, and its link signs in once", async () => {
  const link = new URL((await runCli(["dashboard", "--print"], env)).stdout);
  const signIn = () =>
    fetch(new URL("/sign-in", link), { method: "POST", headers: { "x-sign-in-code": link.hash.split("=")[1]! } });
  const { token }: any = await (await signIn()).json();
  const about = await fetch(new URL("/api/dashboard", link), { headers: { authorization: `Bearer ${token}` } });
  expect(await about.json()).toMatchObject({ demo: true });
  expect((await signIn()).status).toBe(401);
});

test("it leaves nothing in the real home", async () => {
  await Promise.all([once(demo, "exit"), inDemo("stop")]);
  expect(demo.exitCode).toBe(0);
  expect(readdirSync(home)).toEqual(["config.json"]);
});
