import { expect, onTestFinished, test } from "vitest";
import type { Simulator } from "../../src/simulator/index.ts";
import { runCommand } from "../support/agent-scripts.ts";
import { createClaude, createCodex } from "../support/clients/index.ts";
import { lastHistory, lastState, MODELS, type Upstream, useWorld } from "../support/world.ts";
import { expectStablePrefix, saidIn, states, steerFrom } from "./inbox.ts";

const world = useWorld();

const codex = (webSocket: boolean) => (model: string) =>
  createCodex({ baseUrl: `${world.gateway.url}/v1`, model, webSocket });
const claude = (model: string) => createClaude({ baseUrl: world.gateway.url, model });

test.each([
  ["Codex over HTTP", "responses", codex(false)],
  ["Codex over a WebSocket", "messages", codex(true)],
  ["Claude Code", "messages", claude],
  ["Claude Code", "gemini", claude],
] as const)("%s on %s is steered from its directory, and resumed", async (_, upstream: Upstream, create) => {
  const sim: Simulator = world.sims[upstream];
  const client = create(MODELS[upstream]);
  onTestFinished(() => client.close());
  const from = sim.requests.length;
  let thread = "";

  sim.reply(
    async (view) => {
      await steerFrom(client.work, world.gateway, "--queue", "--id", "queued", "<Then the changelog.>");
      ({ thread } = await steerFrom(client.work, world.gateway, "--id", "steered", "<Use staging.>"));
      return { text: "<Looking.>", calls: [runCommand()(view)[0]!()] };
    },
    "<Staging it is.>",
    "<Changelog written.>",
    "<Shipped.>",
  );
  expect(await client.run("<Migrate.>")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("<Changelog written.>"),
  });
  expect(await states(world.gateway, thread)).toEqual({ queued: "adopted", steered: "adopted" });

  await world.gateway.restart();
  expect(await client.resume("<Ship it.>")).toMatchObject({ code: 0, stdout: expect.stringContaining("<Shipped.>") });
  expect(saidIn(lastHistory(sim))).toEqual([
    "user: Migrate.",
    "assistant: Looking.",
    "result",
    "user: Use staging.",
    "assistant: Staging it is.",
    "user: Then the changelog.",
    "assistant: Changelog written.",
    "user: Ship it.",
  ]);
  expect(sim.requests.length - from).toBe(4);
  expectStablePrefix(sim.requests.slice(from));
  expect(lastState(sim)).toHaveLength(3);
});
