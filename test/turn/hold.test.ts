import { expect, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { gate } from "../support/gate.ts";
import { lastRequest, useWorld } from "../support/world.ts";

const world = useWorld({ timeouts: { holdMs: 600_000, keepAliveMs: 10 } });

test("once its provider has accepted, a Responses client gets keep-alives, and that provider's headers", async () => {
  const sim = await startSimulator({ type: "chatgpt" });
  const { access_token: apiKey } = sim.login("account-a");
  await world.gateway.reconfigure({ ...world.config, providers: { plan: { type: "chatgpt", baseUrl: sim.baseUrl } } });
  const heard = gate();
  sim.reply({ reasoning: false, items: [{ wait: heard.opened }, { call: { name: "ls" } }] });
  const agent = world.agent("responses", "responses", { model: "plan/gpt-5.5", apiKey });
  const { error, headers } = await agent
    .say("Go.")
    .step({ onEvent: ({ type }) => type === "keepalive" && heard.open() });
  expect([error, headers["x-throughline-target"]]).toEqual([undefined, "plan/gpt-5.5"]);

  const state = sim.issued.find(({ kind }) => kind === "turn_state")!.value;
  await agent.step({ headers: { "x-codex-turn-state": headers["x-codex-turn-state"]! } });
  expect(lastRequest(sim).headers["x-codex-turn-state"]).toBe(state);
  await world.gateway.reconfigure(world.config);
  await sim.close();
});

test("a Messages client is still held, so that a late overflow reaches it as the status that makes it compact", async () => {
  const error = { code: "context_length_exceeded", message: "Your input exceeds the context window of this model." };
  const accepted = gate();
  const overdue = gate();
  async function* frames() {
    yield { type: "response.created", response: { id: "resp_1", output: [] } };
    accepted.open();
    await overdue.opened;
    yield { type: "response.failed", response: { id: "resp_1", error } };
  }
  world.sims.responses.fail({ type: "raw", frames: frames() });
  const running = world.agent("messages", "responses").run("Go.");
  await accepted.opened;

  // A Responses client that came later gets a keep-alive, so the first client's would have been due by now.
  world.sims.responses.reply({ reasoning: false, items: [{ wait: overdue.opened }, { text: "Done." }] });
  const witness = world.agent("responses", "responses").say("Go.");
  await witness.step({ onEvent: ({ type }) => type === "keepalive" && overdue.open() });
  const reply = await running;
  expect([reply.status, reply.error?.message]).toEqual([400, expect.stringContaining("prompt is too long")]);
});
