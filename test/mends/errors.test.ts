import { describe, expect, onTestFinished, test } from "vitest";
import { chatUpstreamFor } from "../../src/providers/quirks/chat.ts";
import { geminiUpstreamFor } from "../../src/providers/quirks/gemini.ts";
import { messagesUpstreamFor } from "../../src/providers/quirks/messages.ts";
import { responsesUpstreamFor } from "../../src/providers/quirks/responses.ts";
import { startSimulator } from "../../src/simulator/index.ts";
import { useStage } from "./stage.ts";

const stage = useStage();

const query = { type: "chat", native: false, official: false, model: { id: "mystery" } } as const;
const codecs = [chatUpstreamFor, responsesUpstreamFor, messagesUpstreamFor, geminiUpstreamFor].map((create) =>
  create(query),
);

describe.each(codecs)("a $protocol server", (codec) => {
  test.each([
    [
      400,
      { error: { type: "too_many_prompt_tokens", message: "The total length of all messages is too long." } },
      "context_overflow",
    ],
    [
      400,
      { error: "This model's maximum prompt length is 131072 but the request contains 537812 tokens." },
      "context_overflow",
    ],
    [400, { message: "Input is too long for requested model." }, "context_overflow"],
    [400, { error: { message: "Range of input length should be [1, 129024]" } }, "context_overflow"],
    [
      422,
      { error: "Input validation error: `inputs` must have less than 4096 tokens. Given: 5000" },
      "context_overflow",
    ],
    [
      500,
      { error: "The number of tokens to keep from the initial prompt is greater than the context length" },
      "context_overflow",
    ],
    [400, { error: { message: "Prompt 超长" } }, "context_overflow"],
    [429, { error: { message: "Too many tokens, please wait before trying again." } }, "rate_limited"],
    [
      400,
      { error: { message: "max_tokens is too large: 32000. This model supports at most 16384." } },
      "invalid_request",
    ],
    [400, { code: "invalid-argument", error: "Incorrect API key provided." }, "unauthenticated"],
    [403, { error: "Your team doesn't have any credits yet." }, "quota_exhausted"],
    [400, { error: "Model not found: grok-0" }, "not_found"],
    [
      422,
      { detail: [{ loc: ["body", "seed"], msg: "Extra inputs", input: "invalid api key, prompt is too long" }] },
      "invalid_request",
    ],
  ])("that answers %i with %j means %s", (status, body, kind) => {
    expect(codec.classify(status, {}, JSON.stringify(body)).kind).toBe(kind);
  });
});

test.each([
  ["a bad key under a 400", { code: "invalid-argument", error: "Incorrect API key provided." }],
  [
    "a model that one account lacks",
    { detail: "The 'X' model is not supported when using Codex with a ChatGPT account." },
  ],
])("after %s, the next account answers", async (_, body) => {
  const { sim, agent } = await stage({
    sim: { type: "openai" },
    provider: { apiKey: undefined, apiKeys: ["key-a", "key-b"] },
  });
  sim.fail({ type: "raw", status: 400, body });
  expect((await agent.run("Go.")).ok).toBe(true);
  expect(new Set(sim.requests.map(({ account }) => account)).size).toBe(2);
});

test("when one target overflows and the next is down, the client is told to compact", async () => {
  const { gateway, config, name, sim, newAgent } = await stage({ sim: { type: "chat" } });
  const down = await startSimulator({ type: "chat" });
  onTestFinished(() => down.close());
  const providers = { ...config.providers, down: { type: "chat", baseUrl: down.baseUrl } };
  await gateway.reconfigure({ providers, combos: { both: { targets: [`${name}/a`, "down/b"] } } });
  sim.fail("overflow");
  down.fail("server_error", 2);
  expect((await newAgent({ model: "both" }).run("Go.")).error?.code).toBe("context_length_exceeded");
  expect(down.requests).toHaveLength(2);
});

test("a web page in place of a reply is named, with what to check", async () => {
  const { sim, agent } = await stage({ sim: { type: "chat" } });
  sim.fail({ type: "raw", frames: ["\n<!doctype html><title>Open WebUI</title>"] });
  expect((await agent.run("Go.")).error?.message).toMatch(/an HTML page \("Open WebUI"\).*base URL/);
});
