import { afterAll, beforeAll, describe, expect, onTestFinished } from "vitest";
import { type SimulatorOptions, startSimulator } from "../../src/simulator/index.ts";
import { type AgentOptions, type ClientProtocol, clientProtocols, createAgent } from "../support/agents.ts";
import { startGateway, type TestGateway } from "../support/gateway.ts";

export interface Upstream extends SimulatorOptions {
  protocol: ClientProtocol | "gemini";
  model: string;
}

export const upstreams: Upstream[] = [
  { protocol: "responses", type: "openai", model: "gpt-5.5" },
  { protocol: "messages", type: "anthropic", model: "claude-opus-5-6" },
  { protocol: "gemini", type: "gemini", model: "gemini-3-pro-preview" },
  // The one Chat server with signed reasoning, files and a search of its own.
  { protocol: "chat", type: "chat", flavour: "openrouter", model: "anthropic/claude-opus-5.6" },
];

export const IMAGE = `iVBORw0KGgo${"A".repeat(201)}`;
export const FILE = `JVBERi0xLjQK${"B".repeat(200)}`;

let gateway: TestGateway;
let connections = 0;

export function useGateway(): () => TestGateway {
  beforeAll(async () => {
    gateway = await startGateway({ providers: {}, limits: { attempts: 1 } });
  });
  afterAll(() => gateway.close());
  return () => gateway;
}

/** A new simulator behind the file's gateway, and an agent for it. The simulator must find no fault by the test's end. */
export async function connect(client: ClientProtocol, upstream: Upstream, options: Partial<AgentOptions> = {}) {
  const { type, flavour } = upstream;
  const sim = await startSimulator(upstream);
  onTestFinished(async () => {
    await sim.close();
    expect(sim.problems, sim.problems[0]).toEqual([]);
  });
  // A name of its own keeps one test's cooldowns from the next.
  const name = `p${connections++}`;
  const preset = flavour === "plain" ? undefined : flavour;
  const provider = { type, preset, baseUrl: sim.baseUrl, apiKey: "key-a" };
  await gateway.reconfigure({ providers: { [name]: provider }, limits: { attempts: 1 } });
  const agent = createAgent(client, {
    baseUrl: gateway.url,
    model: `${name}/${upstream.model}`,
    thread: name,
    ...options,
  });
  return {
    sim,
    agent,
    /** The latest request that reached the provider. */
    sent: () => sim.requests.findLast((request) => request.method === "POST") as any,
  };
}

export interface Pair {
  client: ClientProtocol;
  upstream: Upstream;
  stream: boolean;
  isSame: boolean;
  start(options?: Partial<AgentOptions>, changes?: Partial<Upstream>): ReturnType<typeof connect>;
}

/** Defines the same tests for each of the twelve pairs of client and upstream protocol. */
export function describePairs(define: (pair: Pair) => void, streams = [true, false]): void {
  for (const client of clientProtocols) {
    for (const upstream of upstreams) {
      for (const stream of streams) {
        const start: Pair["start"] = (options, changes) =>
          connect(client, { ...upstream, ...changes }, { stream, ...options });
        describe(`${client} to ${upstream.protocol}, ${stream ? "streamed" : "whole"}`, () => {
          define({ client, upstream, stream, isSame: client === upstream.protocol, start });
        });
      }
    }
  }
}

/** Each request's history must begin with the one before it, under the same tools. */
export function expectStablePrefix(sim): void {
  const views = sim.requests.flatMap((request) => request.view ?? []);
  for (const [at, view] of views.slice(1).entries()) {
    const { history, tools } = views[at];
    expect({ history: view.history.slice(0, history.length), tools: view.tools }).toEqual({ history, tools });
  }
}
