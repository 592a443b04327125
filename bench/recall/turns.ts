import { randomUUID } from "node:crypto";
import { createGateway } from "#dist/index.js";
import { startSimulator } from "#dist/simulator/index.js";

const ROUNDS = 10;
const TURNS = 30;

/** Times streamed turns through a gateway on that home: alone, and while its search route is never idle. */
export async function timeTurns(home: string, searches: readonly { project: string; query: string }[]) {
  const simulator = await startSimulator({ type: "openai", keepRequests: 0 });
  const token = randomUUID();
  const providers = { openai: { type: "openai", baseUrl: simulator.baseUrl, apiKey: "key" } } as const;
  const config = { providers, memory: { enabled: true } };
  const gateway = await createGateway({ home, port: 0, config, env: { THROUGHLINE_ADMIN_TOKEN: token } });

  async function call(path: string, init: RequestInit): Promise<number> {
    const started = performance.now();
    const response = await fetch(gateway.url + path, init);
    const text = await response.text();
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${text}`);
    return performance.now() - started;
  }

  async function turns(durations: number[]): Promise<void> {
    for (let turn = 0; turn < TURNS; turn++) {
      const body = JSON.stringify({ model: "openai/gpt-5.5", input: randomUUID(), stream: true, store: false });
      const headers = { "content-type": "application/json" };
      durations.push(await call("/v1/responses", { method: "POST", headers, body }));
    }
  }

  let asked = 0;
  async function searchUntil(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const { project = "", query: q = "" } = searches[asked++ % searches.length] ?? {};
      const headers = { authorization: `Bearer ${token}` };
      await call(`/api/memory/search?${new URLSearchParams({ project, q })}`, { headers });
    }
  }

  const durations = { alone: [] as number[], beside: [] as number[] };
  try {
    await turns([]);
    for (let round = 0; round < ROUNDS; round++) {
      await turns(durations.alone);
      const done = new AbortController();
      await Promise.all([searchUntil(done.signal), turns(durations.beside).finally(() => done.abort())]);
    }
  } finally {
    await gateway.close();
    await simulator.close();
  }
  return durations;
}
