// How long another client's turn waits while a gateway indexes one 20 MB tool result, and while `threads delete` removes
// it. `--against DIR` runs a second build in the same way.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs, promisify } from "node:util";
import { createWriter } from "../recall/generate.ts";

const BYTES = 20e6;
const LAST_WORD = "walrus";
const ADMIN_TOKEN = "admin-token-of-the-benchmark";
const REPLY = { choices: [{ index: 0, delta: { content: "Done." }, finish_reason: "stop" }] };

const { values } = parseArgs({ options: { against: { type: "string" } } });

function largeTurn(): string {
  const writer = createWriter(1);
  let text = "";
  while (text.length < BYTES) for (const memory of writer.thread(1_000)) text += `${memory.text}\n`;
  const call = { id: "c", type: "function", function: { name: "read", arguments: "{}" } };
  const messages = [
    { role: "user", content: "Read it." },
    { role: "assistant", tool_calls: [call] },
    { role: "tool", tool_call_id: "c", content: `${text.slice(0, BYTES)} ${LAST_WORD}` },
  ];
  return JSON.stringify({ model: "local/m", messages });
}

async function startBuild(root: string, baseUrl: string) {
  const home = mkdtempSync(join(tmpdir(), "throughline-stalls-"));
  const config = { providers: { local: { type: "chat", baseUrl } }, memory: { enabled: true } };
  writeFileSync(join(home, "config.json"), JSON.stringify(config));
  const env = { THROUGHLINE_HOME: home, THROUGHLINE_ADMIN_TOKEN: ADMIN_TOKEN };
  const script = resolve(root, "dist/cli/main.js");
  const child = spawn(process.execPath, [script, "serve", "--port", "0"], { env, stdio: ["ignore", "pipe", "ignore"] });
  const url = /listening on (\S+)/.exec(String(await once(child.stdout, "data")))?.[1];
  return {
    request: (path: string, thread: string, body?: string) =>
      fetch(url + path, {
        method: body ? "POST" : "GET",
        headers: { authorization: `Bearer ${ADMIN_TOKEN}`, "x-throughline-thread": thread },
        body,
      }),
    command: (...args: string[]) => promisify(execFile)(process.execPath, [script, ...args], { env }),
    async close() {
      child.kill();
      await once(child, "exit");
      rmSync(home, { recursive: true });
    },
  };
}

/** Small turns, one after another, for as long as the work takes. */
async function beside(gateway: Awaited<ReturnType<typeof startBuild>>, work: () => Promise<unknown>) {
  const startedAt = performance.now();
  const turns: number[] = [];
  let [failed, isOver] = [0, false];
  const working = work().finally(() => {
    isOver = true;
  });
  while (!isOver) {
    const sentAt = performance.now();
    const body = JSON.stringify({ model: "local/m", messages: [{ role: "user", content: `Turn ${sentAt}.` }] });
    const reply = await gateway.request("/v1/chat/completions", "small", body);
    await reply.text();
    if (!reply.ok) failed++;
    turns.push(performance.now() - sentAt);
    await sleep(20);
  }
  await working;
  return { longestTurnMs: Math.round(Math.max(...turns)), failed, workMs: Math.round(performance.now() - startedAt) };
}

async function measure(build: string, baseUrl: string, large: string) {
  const gateway = await startBuild(build, baseUrl);
  async function index(): Promise<void> {
    const reply = await gateway.request("/v1/chat/completions", "large", large);
    if (!reply.ok) throw new Error(await reply.text());
    const search = async () => (await gateway.request(`/api/memory/search?q=${LAST_WORD}`, "large")).text();
    while (!(await search()).includes(LAST_WORD)) await sleep(200);
  }
  try {
    await beside(gateway, () => sleep(1_000));
    return [
      { build, during: "nothing", ...(await beside(gateway, () => sleep(2_000))) },
      { build, during: "indexing", ...(await beside(gateway, index)) },
      { build, during: "deleting", ...(await beside(gateway, () => gateway.command("threads", "delete", "large"))) },
    ];
  } finally {
    await gateway.close();
  }
}

// Not the simulator, which would hold up this process while it read 20 MB.
const provider = createServer((request, response) => {
  request.resume().on("end", () => response.end(`data: ${JSON.stringify(REPLY)}\n\ndata: [DONE]\n\n`));
});
await once(provider.listen(0, "127.0.0.1"), "listening");
const baseUrl = `http://127.0.0.1:${(provider.address() as AddressInfo).port}/v1`;
const large = largeTurn();
const rows = [];
for (const build of values.against ? [".", values.against] : ["."])
  rows.push(...(await measure(build, baseUrl, large)));
console.table(rows);
provider.close();
