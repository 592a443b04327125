import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { type Simulator, startSimulator } from "../../src/simulator/index.ts";
import { type AgentOptions, type ClientProtocol, createAgent } from "./agents.ts";
import { startGateway, type TestGateway } from "./gateway.ts";

/** A model of each protocol, under the provider names that `startProviders` gives. */
export const MODELS = {
  responses: "openai/gpt-5.5",
  messages: "claude/claude-opus-5-6",
  gemini: "google/gemini-3-pro-preview",
  chat: "deepseek/deepseek-reasoner",
};
export type Upstream = keyof typeof MODELS;
export const upstreams = Object.keys(MODELS) as Upstream[];
export const pairs = (["responses", "messages", "chat"] as const).flatMap((client) =>
  upstreams.map((upstream) => [client, upstream] as const),
);

export async function startProviders() {
  const sims: Record<Upstream, Simulator> = {
    responses: await startSimulator({ type: "openai" }),
    messages: await startSimulator({ type: "anthropic" }),
    gemini: await startSimulator({ type: "gemini" }),
    chat: await startSimulator({ type: "chat", flavour: "deepseek" }),
  };
  const providers = {
    openai: { type: "openai", baseUrl: sims.responses.baseUrl, apiKey: "key-a" },
    claude: { type: "anthropic", baseUrl: sims.messages.baseUrl, apiKey: "key-a" },
    google: { type: "gemini", baseUrl: sims.gemini.baseUrl, apiKey: "key-a" },
    deepseek: { preset: "deepseek", baseUrl: sims.chat.baseUrl, apiKey: "key-a" },
  } as const;
  const all = Object.values(sims);
  return {
    sims,
    providers,
    problems: () => all.flatMap((sim) => sim.problems),
    close: () => Promise.all(all.map((sim) => sim.close())),
  };
}

let threads = 0;

/** One gateway before a simulator of each protocol, for a whole file. A test fails if a simulator objects during it. */
export function useWorld<Gateway extends Pick<TestGateway, "url" | "api" | "close"> = TestGateway>(
  config: object | (() => Promise<object>) = {},
  start: (config: any) => Promise<Gateway> = startGateway as any,
) {
  let seen = new Map<Simulator, number>();
  const world = {
    ...({} as Awaited<ReturnType<typeof startProviders>> & { gateway: Gateway; config: any }),
    /** In a thread of its own. */
    agent: (client: ClientProtocol, upstream: Upstream, options: Partial<AgentOptions> = {}) =>
      createAgent(client, {
        baseUrl: world.gateway.url,
        model: MODELS[upstream],
        thread: `thread-${++threads}`,
        ...options,
      }),
    /** The problems since the last call, which are then no longer held against the test. */
    takeProblems() {
      const all = Object.values(world.sims);
      const fresh = all.flatMap((sim) => sim.problems.slice(seen.get(sim) ?? 0));
      seen = new Map(all.map((sim) => [sim, sim.problems.length]));
      return fresh;
    },
    /** A thread's turn records, oldest first. */
    async turns(thread: string | undefined, count: number) {
      const read = async () => (await (await world.gateway.api(`/api/turns?thread=${thread}`)).json()).turns;
      await expect
        .poll(async () => (await read()).filter((turn: any) => turn.outcome !== "running"))
        .toHaveLength(count);
      return (await read()).reverse();
    },
  };
  beforeAll(async () => {
    Object.assign(world, await startProviders());
    world.config = { providers: world.providers, ...(typeof config === "function" ? await config() : config) };
    world.gateway = await start(world.config);
  });
  afterEach(() => {
    for (const sim of Object.values(world.sims)) sim.heal();
    expect(world.takeProblems()).toEqual([]);
  });
  afterAll(async () => {
    await world.gateway?.close();
    await world.close();
  });
  return world;
}

export const lastRequest = (sim: Simulator) => sim.requests.at(-1)!;

/** The history that a simulator last saw, one line an entry. */
export const lastHistory = (sim: Simulator) =>
  lastRequest(sim).view!.history.flatMap(({ role, text, calls, results }) => [
    ...results.map((result) => `result: ${result.text}`),
    ...(text && role !== "system" && role !== "tool" ? [`${role}: ${text}`] : []),
    ...calls.map((call) => `call: ${call.name}`),
  ]);

export const lastState = (sim: Simulator) => lastRequest(sim).view!.history.flatMap((entry) => entry.state);
