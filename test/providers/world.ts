import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { type AgentOptions, type ClientProtocol, createAgent } from "../support/agents.ts";
import { startGateway, type TestGateway } from "../support/gateway.ts";
import { startVendors, type Vendors } from "./vendors.ts";

/** One gateway before every vendor, for a whole file. A test fails if a simulator objects during it. */
export function useVendors() {
  let threads = 0;
  const world = {
    ...({} as Vendors & { gateway: TestGateway }),
    /** Moves the gateway's clock. */
    laterMs: 0,
    last: () => world.requests.at(-1),
    agent: (client: ClientProtocol, model: string, options: Partial<AgentOptions> = {}) =>
      createAgent(client, { baseUrl: world.gateway.url, model, thread: `thread-${++threads}`, ...options }),
  };
  beforeAll(async () => {
    Object.assign(world, await startVendors());
    world.gateway = await startGateway({ providers: {} }, { env: world.env, now: () => Date.now() + world.laterMs });
  });
  afterEach(async () => {
    world.requests.length = 0;
    await world.gateway.services.routing.reset({});
    expect(world.takeProblems()).toEqual([]);
  });
  afterAll(async () => {
    await world.gateway.close();
    await world.close();
  });
  return world;
}
