import { afterAll, afterEach, beforeAll, expect } from "vitest";
import type { ConfigInput } from "../../src/config/schema.ts";
import { type Simulator, type SimulatorOptions, startSimulator } from "../../src/simulator/index.ts";
import { type AgentOptions, type AgentReply, type ClientProtocol, createAgent } from "../support/agents.ts";
import { startGateway, type TestGateway } from "../support/gateway.ts";

/** One gateway for a file, on a clock that tests can move. Each test brings its own simulators and config. */
export function useWorld(env: Record<string, string> = {}) {
  let skew = 0;
  let threads = 0;
  let simulators: Simulator[] = [];
  const world = {
    gateway: undefined as unknown as TestGateway,
    now: () => Date.now() + skew,
    advance(ms: number) {
      skew += ms;
    },
    async simulate(type: SimulatorOptions["type"], options: Partial<SimulatorOptions> = {}) {
      const simulator = await startSimulator({ type, ...options });
      simulators.push(simulator);
      return simulator;
    },
    configure: (config: ConfigInput) => world.gateway.reconfigure(config),
    /** In a thread of its own. */
    agent: (model: string, options: Partial<AgentOptions> = {}, protocol: ClientProtocol = "responses") =>
      createAgent(protocol, { baseUrl: world.gateway.url, model, thread: `thread-${++threads}`, ...options }),
    ask: (model: string, options?: Partial<AgentOptions>, protocol?: ClientProtocol) =>
      world.agent(model, options, protocol).run("Hello."),
    json: async (path: string, init?: Parameters<TestGateway["api"]>[1]): Promise<any> =>
      (await world.gateway.api(path, init)).json(),
  };
  beforeAll(async () => {
    world.gateway = await startGateway({ providers: {} }, { now: world.now, env });
  });
  afterEach(async () => {
    const used = simulators;
    simulators = [];
    skew = 0;
    await Promise.all(used.map((simulator) => simulator.close()));
    await world.gateway.api("/api/accounts/reset", { body: {} });
    expect(used.flatMap((simulator) => simulator.problems)).toEqual([]);
  });
  afterAll(() => world.gateway.close());
  return world;
}

/** A provider's settings for a simulator. */
export const served = (simulator: Simulator, more: object = {}) => ({
  type: simulator.type,
  baseUrl: simulator.baseUrl,
  ...(simulator.type === "chatgpt" ? { tokenUrl: simulator.tokenUrl, native: true } : {}),
  ...more,
});

export const targetOf = (reply: AgentReply) => reply.headers["x-throughline-target"] ?? reply.error?.message;

/** The account of each generation request that has come since the last call. */
export const takeAccounts = (simulator: Simulator) =>
  simulator.requests
    .splice(0)
    .filter(({ method, path }) => method === "POST" && !path.includes("oauth"))
    .map(({ account }) => account);

/** What Codex sends when it is signed in to ChatGPT. */
export function signedIn(simulator: Simulator, account: string) {
  return { apiKey: simulator.login(account).access_token, headers: { "chatgpt-account-id": account } };
}
