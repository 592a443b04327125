// What search by meaning finds and costs, through a gateway and a real embedder.
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { type GatewayNode, startNode } from "#dist/server/node.js";
import { createWriter } from "./generate.ts";
import { readLocomo } from "./locomo.ts";

const THREADS = 250;
const THREAD_LENGTH = 200;
const QUERIES = 100;
const tenant = "default";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { url: { type: "string" }, model: { type: "string" } },
});
if (values.url === undefined || values.model === undefined) {
  console.error("Give an embedder's base URL as --url and its model as --model, and perhaps a LoCoMo file.");
  process.exit(1);
}
const model = `embedder/${values.model}`;
const token = randomUUID();
const home = mkdtempSync(join(tmpdir(), "throughline-recall-"));
const config = { providers: { embedder: { type: "chat", baseUrl: values.url } }, memory: { enabled: true } } as const;
const options = { home, port: 0, env: { THROUGHLINE_ADMIN_TOKEN: token }, background: false };
// Two gateways on one store, which differ only in the route.
const gateways = {
  "by words": await startNode({ ...options, config }),
  "by words and meaning": await startNode({ ...options, config: { ...config, routes: { embeddings: model } } }),
};
const { store, embedding } = gateways["by words and meaning"].services;
try {
  if (positionals.length > 0) await measureRecall();
  await measureTime();
} finally {
  await Promise.all(Object.values(gateways).map((gateway) => gateway.close()));
  rmSync(home, { recursive: true });
}

async function search({ url }: GatewayNode, project: string, q: string): Promise<string[]> {
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch(`${url}/api/memory/search?${new URLSearchParams({ project, q })}`, { headers });
  return ((await response.json()) as { hits: { text: string }[] }).hits.map(({ text }) => text);
}

async function embedAll(): Promise<void> {
  await embedding.catchUp();
  if ((await embedding.unindexed(tenant)) > 0) throw new Error(`${values.url} did not embed every message.`);
}

async function measureRecall(): Promise<void> {
  const projects = positionals.flatMap(readLocomo);
  for (const { name: project, threads } of projects) {
    for (const [index, memories] of threads.entries()) {
      await store.importMemories({ tenant, project, thread: `${project} ${index}`, at: Date.now(), memories });
    }
  }
  await embedAll();
  for (const [name, gateway] of Object.entries(gateways)) {
    const shares: number[] = [];
    for (const { name: project, questions } of projects) {
      for (const { query, evidence } of questions) {
        const hits = await search(gateway, project, query);
        shares.push(evidence.filter((text) => hits.includes(text)).length / evidence.length);
      }
    }
    const recall = (100 * shares.reduce((sum, share) => sum + share)) / shares.length;
    console.log(`LoCoMo, ${shares.length} questions, ${name}: recall@10 ${recall.toFixed(1)}%`);
  }
}

/** The worst case: every memory is a message. Their vectors are random, which takes a search just as long. */
async function measureTime(): Promise<void> {
  const writer = createWriter(1);
  const project = "large";
  const queries: string[] = [];
  const remember = (thread: string, memories: ReturnType<typeof writer.thread>) =>
    store.importMemories({ tenant, project, thread, at: Date.now(), memories });
  await remember("first", writer.thread(1));
  await embedAll();
  const length = (await store.countVectors({ after: 0 }))[0]?.dimensions ?? 0;
  for (let index = 0; index < THREADS; index++) {
    const memories = writer.thread(THREAD_LENGTH);
    const before = await store.lastMemoryId();
    const vectors = Array.from({ length: await remember(`thread ${index}`, memories) }, (_, at) => ({
      id: before + 1 + at,
      vector: new Float32Array(length).map(() => Math.random() - 0.5),
    }));
    await store.saveVectors({ model, vectors });
    queries.push(writer.query(memories[0]?.text ?? ""));
  }
  const rows = Object.entries(gateways).map(([name, gateway]) => ({ name, gateway, ms: [] as number[] }));
  for (const query of queries.slice(0, QUERIES)) {
    for (const { gateway, ms } of rows) {
      const started = performance.now();
      await search(gateway, project, query);
      ms.push(performance.now() - started);
    }
  }
  for (const { name, ms } of rows) {
    const median = ms.sort((a, b) => a - b)[ms.length >> 1] ?? 0;
    console.log(`${THREADS * THREAD_LENGTH} messages, ${name}: median ${median.toFixed(1)} ms`);
  }
}
