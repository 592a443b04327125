import { describe, expect, test } from "vitest";
import { clientProtocols } from "../support/agents.ts";
import { bedrockChunk, bedrockMessage, signedFor } from "./vendors.ts";
import { useVendors } from "./world.ts";

const world = useVendors();

const OLDER = "eu.anthropic.claude-sonnet-4-5-20250929-v1:0";
const LS = { name: "ls", args: { path: "." } };
const EVENT_STREAM = { "content-type": "application/vnd.amazon.eventstream" };
const START = {
  type: "message_start",
  message: { id: "msg_1", role: "assistant", content: [], usage: { input_tokens: 3 } },
};

const configure = (more = {}) =>
  world.gateway.reconfigure({
    providers: {
      anthropic: world.provider("anthropic"),
      bedrock: world.provider("bedrock"),
      vertex: world.provider("vertex"),
      foundry: world.provider("foundry"),
      relay: { type: "anthropic", baseUrl: `${world.origin}/relay`, apiKey: "key" },
    },
    limits: { attempts: 1 },
    ...more,
  });
const stateSent = () => world.sims.anthropic.requests.at(-1)!.view!.history.flatMap((entry) => entry.state);

describe("Claude's thinking", () => {
  test.each(clientProtocols)(
    "survives failovers among Anthropic, Bedrock and Vertex for a %s client",
    async (client) => {
      const targets = [
        "anthropic/claude-opus-4-8",
        "bedrock/claude-opus-4-8",
        "bedrock/eu.anthropic.claude-opus-4-8",
        "vertex/claude-opus-4-8",
      ];
      await configure({ combos: { claude: { targets } }, limits: {} });
      const agent = world.agent(client, "claude");
      const sim = world.sims.anthropic;
      for (const [at, path] of ["/api.anthropic.com/", "/aws/anthropic/", "/aws/model/", "/google/"].entries()) {
        if (at > 0) sim.fail({ type: "rate_limit", retryAfterSeconds: 600 });
        if (at === 2) await world.gateway.restart();
        sim.reply({ calls: [LS] }, "Done.");
        expect((await agent.run("Go on.")).text).toBe("Done.");
        expect(world.last().url).toContain(path);
        expect(stateSent()).toHaveLength(2 * at + 1);
      }
    },
  );

  test.each(["foundry", "relay"])("goes neither to nor from %s, for which Anthropic does not vouch", async (other) => {
    await configure();
    for (const [from, to] of [
      ["bedrock", other],
      [other, "vertex"],
    ]) {
      const agent = world.agent("messages", `${from}/claude-opus-4-8`);
      await agent.run("One.");
      agent.model = `${to}/claude-opus-4-8`;
      expect((await agent.run("Two.")).ok).toBe(true);
      expect(stateSent()).toEqual([]);
    }
    // All hosts share one simulator, which misses what it issued.
    world.takeProblems();
  });
});

test("a cloud gets only the betas that it knows, under its own names, and the record lists the rest", async () => {
  await configure();
  const betas =
    "claude-code-20250219, advanced-tool-use-2025-11-20,fast-mode-2026-02-01,oauth-2025-04-20,new-2027-01-01";
  const options = { headers: { "anthropic-beta": betas }, body: { speed: "fast" } };
  const agent = world.agent("messages", `bedrock/${OLDER}`, options);
  await agent.run("Hello.");
  expect(world.last().body.anthropic_beta).toEqual(["tool-search-tool-2025-10-19"]);
  expect(world.last().body).toMatchObject({ anthropic_version: "bedrock-2023-05-31" });
  expect(world.last().body).not.toHaveProperty("speed");
  const record = async () => (await world.gateway.api(`/api/turns?thread=${agent.thread}`)).text();
  await expect.poll(record).toMatch(/beta:new-2027-01-01.*parameter:speed/);

  await world.agent("messages", "vertex/claude-haiku-4-5-20251001", options).run("Hello.");
  expect(world.last().url).toContain("/models/claude-haiku-4-5@20251001:");
  expect(world.last().headers["anthropic-beta"]).toBe("claude-code-20250219,tool-search-tool-2025-10-19");
  await world
    .agent("messages", "vertex/claude-haiku-4-5", { headers: { "anthropic-beta": "new-2027-01-01" } })
    .run("Hi.");
  expect(world.last().headers).not.toHaveProperty("anthropic-beta");
});

test("InvokeModel is asked to cache on the last block, and a long history is signed as it is sent", async () => {
  await configure();
  const agent = world.agent("messages", `bedrock/${OLDER}`, {
    effort: null,
    headers: { "x-amz-date": "20200101T000000Z", "x-amz-extra": "1" },
  });
  for (let at = 0; at < 100; at++)
    agent.history.push({ role: at % 2 ? "assistant" : "user", content: `é ${at} `.repeat(20) });
  expect((await agent.run("Last.")).ok).toBe(true);
  expect(world.last().body.messages.at(-1).content.at(-1)).toEqual({
    type: "text",
    text: "Last.",
    cache_control: { type: "ephemeral" },
  });
  expect(signedFor(world.last())).toBe("eu-west-1 bedrock");
});

test("a model's name stays one segment of a cloud's path", async () => {
  await configure();
  await world.agent("chat", "bedrock/claude/../../other?x#y").run("Hello.");
  expect(world.last().url).toBe("/aws/model/claude%2F..%2F..%2Fother%3Fx%23y/invoke-with-response-stream");
  expect(signedFor(world.last())).toBe("eu-west-1 bedrock");
  world.takeProblems();
});

test("Bedrock has no search and Vertex has no ids on Gemini's calls", async () => {
  await configure();
  await world.agent("responses", "bedrock/claude-opus-4-8", { webSearch: true }).run("Hello.");
  expect(world.last().raw).not.toContain("web_search");
  world.sims.gemini.reply({ calls: [LS] }, "Done.");
  await world.agent("responses", "vertex/gemini-3.5-flash").run("Hello.");
  expect(world.last().raw).toContain("functionResponse");
  expect(world.last().raw).not.toContain('"id"');
});

test.each([
  [400, "ValidationException", "Input is too long for requested model.", 400, "prompt is too long"],
  [400, "ValidationException", "The provided model identifier is invalid.", 404, "not_found_error"],
  [400, "ValidationException", "messages.0.content: Field required", 400, "Field required"],
  [
    403,
    "UnrecognizedClientException:http://internal/",
    "The security token included in the request is invalid.",
    401,
    "authentication_error",
  ],
  [403, "AccessDeniedException", "You don't have access to the model.", 403, "permission_error"],
  [429, "ThrottlingException", "Too many requests, please wait before trying again.", 429, "rate_limit_error"],
])("Bedrock's %i %s reaches a client in Anthropic's words", async (status, exception, message, expected, words) => {
  await configure();
  world.answer({ status, headers: { "x-amzn-errortype": exception }, body: { message } });
  const reply = await world.agent("messages", `bedrock/${OLDER}`).run("Hello.");
  expect(reply).toMatchObject({ status: expected, raw: expect.stringContaining(words) });
  expect(reply.error?.message).toContain(message);
});

test("Vertex's own errors, which may come in a list, do too", async () => {
  await configure();
  world.answer({
    status: 429,
    body: [JSON.stringify([{ error: { code: 429, message: "Quota exceeded.", status: "RESOURCE_EXHAUSTED" } }])],
  });
  const reply = await world.agent("messages", "vertex/claude-opus-4-8").run("Hello.");
  expect(reply).toMatchObject({ status: 429, error: { type: "rate_limit_error", message: "Quota exceeded." } });
});

describe("Bedrock's binary stream", () => {
  const whole = Buffer.concat(
    [
      START,
      { keepAlive: true },
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
      { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "Line one,\n路径." } },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 4 } },
      { type: "message_stop", "amazon-bedrock-invocationMetrics": { inputTokenCount: 3 } },
    ].map(bedrockChunk),
  );
  const replyTo = async (...body: Buffer[]) => {
    await configure();
    world.answer({ headers: EVENT_STREAM, body });
    return world.agent("messages", `bedrock/${OLDER}`, { stream: false }).run("Hello.");
  };

  test("is read however it is split", async () => {
    expect((await replyTo(...[...whole].map((byte) => Buffer.of(byte)))).text).toBe("Line one,\n路径.");
  });

  test("may end in an exception", async () => {
    const headers = { ":message-type": "exception", ":exception-type": "throttlingException" };
    const reply = await replyTo(bedrockChunk(START), bedrockMessage(headers, { message: "Too many tokens." }));
    expect(reply).toMatchObject({ status: 429, error: { message: "Too many tokens." } });
  });

  test.each([
    ["cut", () => whole.subarray(0, 500), "closed the stream"],
    ["damaged", () => Buffer.from(whole).fill(65, 500, 501), "checksum"],
    ["no such stream", () => Buffer.from("<html>Bad gateway</html>"), "longer than any"],
  ])("is a failure if it is %s", async (_name, bytes, words) => {
    expect(await replyTo(bytes())).toMatchObject({ status: 502, raw: expect.stringContaining(words) });
  });
});
