import OpenAI from "openai";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { FailureError } from "../../src/conversation/failure.ts";
import { createAgent } from "../support/agents.ts";
import { startGateway } from "../support/gateway.ts";
import { select } from "../support/stores.ts";
import { added, completed, created, done } from "./codec.ts";
import { heard, MODELS, startProviders, TYPES } from "./providers.ts";

let world, gateway, api;
beforeAll(async () => {
  world = await startProviders();
  gateway = await startGateway({ providers: world.providers, limits: { attempts: 1 } });
  api = new OpenAI({ baseURL: `${gateway.url}/v1`, apiKey: "login", maxRetries: 0 }).responses;
});
afterEach(() => expect(TYPES.flatMap((type) => world.sims[type].problems)).toEqual([]));
afterAll(() => Promise.all([gateway.close(), world.close()]));

const agentOn = (type, options = {}) =>
  createAgent("responses", { baseUrl: gateway.url, model: MODELS[type], apiKey: "login", ...options });

test.each(TYPES)("the compaction endpoint's output, on %s, is the input from which the model goes on", async (type) => {
  const [sim, model] = [world.sims[type], MODELS[type]];
  sim.reply("Fastnet.", { reasoning: false, text: "We chose Fastnet." });
  const first = await api.create({ model, input: "Name a lighthouse." });
  const compacted = await api.compact({ model, previous_response_id: first.id });
  expect(compacted).toMatchObject({
    object: "response.compaction",
    output: [{ role: "user" }, { type: "compaction" }],
  });
  await api.create({ model, input: [...compacted.output, { role: "user", content: "Which?" }] });
  expect(heard(sim).join("\n")).toMatch(/^Name a lighthouse.*We chose Fastnet.*Which\?$/s);
});

test("a stream that contradicts itself ends in one failure, and leaves nothing in the store", async () => {
  const item = { id: "rs_1", type: "reasoning", summary: [], encrypted_content: "gAAAbroken" };
  const delta = { type: "response.reasoning_summary_text.delta", output_index: 0, summary_index: 0, delta: "unsaid" };
  world.sims.openai.fail({ type: "raw", frames: [created(), added(item), delta, done(item), completed()] });
  const reply = await agentOn("openai", { thread: "broken", body: { store: true } })
    .say("Think.")
    .step();
  expect(reply).toMatchObject({ ok: false, terminals: 1, items: [] });
  for (const table of ["ledger", "responses"]) {
    expect(await select({ dir: gateway.home }, `SELECT * FROM ${table} WHERE thread = 'broken'`)).toEqual([]);
  }
});

test("a response that cannot be stored fails instead of completing", async () => {
  const full = new FailureError({ kind: "unavailable", message: "The disk is full." });
  vi.spyOn(gateway.services.store, "saveResponse").mockRejectedValueOnce(full);
  const reply = await agentOn("anthropic", { body: { store: true } })
    .say("Keep this.")
    .step();
  expect(reply).toMatchObject({ ok: false, terminals: 1, error: { message: "The disk is full." } });
  expect(reply.events.map((event) => event.sequence_number)).toEqual([...reply.events.keys()]);
});

test("a request that leans on a conversation at OpenAI is refused for any other provider", async () => {
  const request = api.create({ model: MODELS.gemini, input: "Go on.", conversation: "conv_1" });
  await expect(request).rejects.toMatchObject({ status: 400, message: expect.stringContaining("conversation") });
});
