import { spawn } from "node:child_process";
import { appendFileSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createLog } from "../../src/observe/log.ts";
import { openLogFile } from "../../src/observe/log-file.ts";
import { createMetrics } from "../../src/observe/metrics.ts";
import { CLI, runCli } from "../support/gateway.ts";
import { attempt, NOON, turn } from "./sample-turn.ts";

function logFile() {
  const dir = mkdtempSync(join(tmpdir(), "throughline-log-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return { dir, path: join(dir, "gateway.log"), env: { THROUGHLINE_HOME: dir } };
}

const line = (message: string) => `${JSON.stringify({ time: new Date(NOON), level: "info", message })}\n`;

test("an error is logged by its name, code and frames, never by its message", () => {
  let written = "";
  const cause = Object.assign(new RangeError("private cause"), { code: "E_CAUSE" });
  const log = createLog(
    (text) => (written += text),
    () => NOON,
  );
  log.error("Failed.", { requestId: "r1", error: new Error("private\n    at private (frame.js:1:1)", { cause }) });
  log.error("Failed.", { error: "a private string" });
  expect(written).not.toContain("private");
  expect(JSON.parse(written.split("\n")[0]!)).toMatchObject({
    requestId: "r1",
    error: { stack: expect.arrayContaining([expect.stringContaining("log.test.ts")]), cause: { code: "E_CAUSE" } },
  });
});

test("the log is two bounded files", async () => {
  const { dir, path } = logFile();
  const file = openLogFile(path, 1000);
  for (let count = 0; count < 50; count++) {
    file.append(`${"x".repeat(99)}\n`);
    await file.flush();
  }
  expect(readdirSync(dir).map((name) => statSync(join(dir, name)).size)).toEqual([600, 1100]);
});

test("`logs` reads across a rotation, and takes damaged and foreign lines", async () => {
  const { path, env } = logFile();
  expect((await runCli(["logs"], env)).stderr).toContain("Nothing has been logged");
  writeFileSync(`${path}.1`, line("too old") + line("older"));
  writeFileSync(
    path,
    `\ufeff${line("\u001b[31mred").replace("\n", "\r\n")}\n{"time":\nnull\n${line("unfinished").trim()}`,
  );
  const { stdout } = await runCli(["logs", "-n", "4"], env);
  expect(stdout.split("\n")).toEqual([
    expect.stringMatching(/INFO older$/),
    expect.stringMatching(/INFO red$/),
    '{"time":',
    "null",
    "",
  ]);
});

test("`logs --follow` misses and repeats nothing when the file is rotated", async () => {
  const { path, env } = logFile();
  writeFileSync(path, line("one"));
  const child = spawn(process.execPath, [CLI, "logs", "--follow", "--json"], { env });
  onTestFinished(() => void child.kill());
  let output = "";
  child.stdout.on("data", (chunk) => (output += chunk));
  await expect.poll(() => output, { timeout: 30_000 }).toBe(line("one"));
  appendFileSync(path, line("two"));
  renameSync(path, `${path}.1`);
  writeFileSync(path, line("three"));
  await expect.poll(() => output, { timeout: 30_000 }).toBe(["one", "two", "three"].map(line).join(""));
});

test("a client cannot grow the metrics by inventing model names", async () => {
  const metrics = createMetrics(() => 0);
  const models = async () => new Set((await metrics.text()).match(/model="[^"]*"/g));
  for (let count = 0; count < 300; count++) {
    metrics.count(turn({ attempts: [attempt({ model: `typo-${count}`, failure: "not_found" })] }));
  }
  expect(await models()).toEqual(new Set(['model="other"']));
  for (let count = 0; count < 300; count++) metrics.count(turn({ attempts: [attempt({ model: `any-${count}` })] }));
  expect((await models()).size).toBe(101);
});
