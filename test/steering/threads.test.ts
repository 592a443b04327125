import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { formatArchive, parseArchives } from "../../src/continuity/archive.ts";
import { gate } from "../support/gate.ts";
import { CLI } from "../support/gateway.ts";
import { describeStores, select } from "../support/stores.ts";
import { lastHistory, lastRequest, useWorld } from "../support/world.ts";
import { post, showThread, states } from "./inbox.ts";

const world = useWorld({ memory: { enabled: true } });
const SECRET = `ghp_${"a1B2c3".repeat(6)}`;
const SECRET_ID = `ghp_${"z9Y8x7".repeat(5)}`;
const remove = (thread?: string) => world.gateway.api(`/api/threads/${thread}`, { method: "DELETE" });
const exported = async (thread = "") =>
  formatArchive((await world.gateway.services.store.exportThread({ tenant: "default", thread }))!);

/** A thread with a recall round, an adopted entry, a pending one, and Gemini's signatures. */
async function richThread() {
  const agent = world.agent("responses", "gemini");
  world.sims.gemini.reply(
    { calls: [{ name: "recall", args: { query: "x" } }] },
    { calls: [{ name: "ls" }] },
    `Done in ${agent.thread}.`,
  );
  await agent.say(`Go with ${SECRET}.`).step();
  await post(world.gateway, agent.thread, { id: SECRET_ID, text: "Use staging." });
  await agent.step();
  await post(world.gateway, agent.thread, { id: "later", text: `The token is ${SECRET}.`, runId: "gone" });
  return agent;
}

test("a thread is listed, newest first, from the moment its first request arrives", async () => {
  await world.agent("chat", "chat").run("An older one.");
  const agent = world.agent("chat", "chat");
  let listed: any;
  world.sims.chat.reply(async () => {
    listed = await (await world.gateway.api("/api/threads")).json();
    return "Hello.";
  });
  await agent.run("Fix the build.");
  expect(listed.threads[0]).toMatchObject({
    id: agent.thread,
    prompt: "Fix the build.",
    running: true,
    runId: expect.any(String),
  });
  expect((await showThread(world.gateway, agent.thread)).running).toBe(false);
});

test("deleting removes every row of a thread, and a turn in flight brings none back", async () => {
  const agent = await richThread();
  world.sims.gemini.reply(async () => {
    await remove(agent.thread);
    return "Still answered.";
  });
  expect((await agent.run("More.")).text).toBe("Still answered.");
  await world.gateway.restart();

  const place = { dir: world.gateway.home };
  const tables = await select(
    place,
    "SELECT m.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table' AND c.name = 'thread'",
  );
  expect(tables.length).toBeGreaterThan(8);
  for (const { name } of tables.filter(({ name }) => name !== "memory_tombstones")) {
    expect(await select(place, `SELECT * FROM ${name} WHERE thread = ?`, [agent.thread!]), name).toEqual([]);
  }
  expect((await remove(agent.thread)).status).toBe(404);
  await agent.run("Under the same id.");
  expect(lastHistory(world.sims.gemini).join()).not.toMatch(/staging|recall|token is/);
  world.takeProblems();
});

test("an export has no secret in its text, and the thread goes on from it with its receipts", async () => {
  const agent = await richThread();
  const file = join(world.gateway.home, "threads.jsonl");
  writeFileSync(file, (await exported(agent.thread)).trimEnd());
  expect((await world.gateway.cli("threads", "export", agent.thread!, "-o", file)).code).toBe(0);
  const text = readFileSync(file, "utf8");
  expect(text).toBe((await exported(agent.thread)).repeat(2));
  expect(text).not.toContain(SECRET);

  await remove(agent.thread);
  writeFileSync(file, `\uFEFF${text.replaceAll("\n", "\r\n\r\n").trimEnd()}`);
  expect((await world.gateway.cli("threads", "import", file)).stdout).toBe("Imported 1 thread.\n");
  const repeat = await post(world.gateway, agent.thread, { id: SECRET_ID, text: "Use staging." });
  expect([repeat.status, await states(world.gateway, agent.thread)]).toEqual([
    200,
    { [SECRET_ID]: "adopted", later: "pending" },
  ]);
  await agent.run("Next.");
  expect(lastRequest(world.sims.gemini).raw.match(/Use staging|"functionCall":\{[^}]*"recall"/g)).toHaveLength(2);
});

test("a damaged export is refused by line number, and nothing of it is imported", async () => {
  const agent = await richThread();
  const lines = (await exported(agent.thread)).trimEnd().split("\n");
  const damaged = (index: number, line?: string) => lines.toSpliced(index, 1, ...(line ? [line] : [])).join("\n");
  expect(() => parseArchives(damaged(2, '{"type":"inbox"}'))).toThrow(/^Line 3: id/);
  expect(() => parseArchives(damaged(4))).toThrow("Line 1: its thread lacks 1 of its lines.");
  expect(() => parseArchives(damaged(0, lines[0]?.replace('"format":1', '"format":2')))).toThrow(
    /Line 1.*newer version/,
  );

  await remove(agent.thread);
  const file = join(world.gateway.home, "damaged.jsonl");
  writeFileSync(file, `${lines.join("\n")}\n${damaged(1, lines[1]?.slice(0, 30))}`);
  const { code, stderr } = await world.gateway.cli("threads", "import", file);
  expect([code, stderr]).toEqual([1, expect.stringContaining(`Line ${lines.length + 2}: it is not valid JSON.`)]);
  expect((await world.gateway.api(`/api/threads/${agent.thread}`)).status).toBe(404);
});

test("an export that was saved as UTF-16 imports, is never appended to, and one in Latin-1 is refused", async () => {
  const { thread } = await richThread();
  const text = (await exported(thread)).replaceAll("Use staging", "Usé staging");
  const file = join(world.gateway.home, "saved.jsonl");
  const littleEndian = Buffer.from(`\uFEFF${text}`, "utf16le");
  for (const bytes of [littleEndian, Buffer.from(littleEndian).swap16()]) {
    await remove(thread);
    writeFileSync(file, bytes);
    expect((await world.gateway.cli("threads", "import", file)).stdout).toBe("Imported 1 thread.\n");
    expect(await exported(thread)).toContain("Usé staging");
    expect((await world.gateway.cli("threads", "export", thread, "-o", file)).stderr).toContain("is not UTF-8");
  }
  writeFileSync(file, text, "latin1");
  expect((await world.gateway.cli("threads", "import", file)).stderr).toContain("is not valid UTF-8");
});

describeStores("an import", (stores) => {
  test("gives the same export, however often it is repeated", async () => {
    const text = await exported((await richThread()).thread);
    const archives = parseArchives(text);
    const { id: thread, updatedAt: at } = archives[0]!.thread;
    const store = await stores.open();
    for (const epoch of ["one", "two"]) await store.importThreads({ tenant: "t", archives, epoch, at });
    const again = formatArchive((await store.exportThread({ tenant: "t", thread }))!);
    const comparable = (archive: string) => archive.split("\n").map((line) => line && JSON.parse(line));
    expect(comparable(again)).toEqual(expect.arrayContaining(comparable(text)));
    expect(comparable(again)).toHaveLength(comparable(text).length);
  });
});

test("steer takes the agent that runs in the current repository, or lists the candidates", async () => {
  const root = realpathSync(world.gateway.home);
  const cwd = join(root, "docs");
  for (const folder of [cwd, join(root, ".git")]) mkdirSync(folder);
  const steer = (...args: string[]) =>
    promisify(execFile)(process.execPath, [CLI, "steer", ...args], { cwd, env: world.gateway.env });
  const agent = world.agent("messages", "messages", { headers: { "x-throughline-project": encodeURIComponent(root) } });
  await expect(steer("Too early.")).rejects.toThrow(
    /No agent is running in this directory.*FIRST PROMPT.*Fix the build/s,
  );

  const done = gate();
  world.sims.messages.reply(() => done.opened.then(() => "Working."), "Noted.");
  const running = agent.run("Go.");
  await expect.poll(async () => (await showThread(world.gateway, agent.thread)).running).toBe(true);
  const steering = steer("--wait", "--id", "s1", "--run", "current", "use the staging database");
  await expect.poll(() => states(world.gateway, agent.thread), { timeout: 30_000 }).toEqual({ s1: "pending" });
  done.open();
  expect((await steering).stdout).toContain(`s1 is adopted in ${agent.thread}`);
  expect((await running).text).toBe("Working.\n\nNoted.");
});
