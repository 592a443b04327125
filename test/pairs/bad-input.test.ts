import { describe, expect, test } from "vitest";
import { clientProtocols } from "../support/agents.ts";
import { connect, upstreams, useGateway } from "./pairs.ts";

useGateway();

const user = (content: unknown) => [{ role: "user", content }];
const common = {
  model: { model: 7 },
  stream: { stream: "yes" },
  tools: { tools: {} },
  temperature: { temperature: "hot" },
};

/** The field that must be named, and the members that are wrong in it. */
const MISTAKES = {
  responses: {
    ...common,
    input: { input: 7 },
    "input[0]": { input: [7] },
    "input[0].role": { input: [{ role: "robot", content: "Hi." }] },
    "input[0].content[0].text": { input: user([{ type: "input_text", text: 7 }]) },
    "input[0].call_id": { input: [{ type: "function_call", name: "ls", arguments: "{}" }] },
    "tools[0].name": { tools: [{ type: "function" }] },
  },
  messages: {
    ...common,
    messages: { messages: "Hi." },
    max_tokens: { max_tokens: "many" },
    "messages[0].role": { messages: [{ role: "robot", content: "Hi." }] },
    "messages[0].content[0].text": { messages: user([{ type: "text" }]) },
    "messages[0].content[0].tool_use_id": { messages: user([{ type: "tool_result" }]) },
    "tools[0].name": { tools: [{ input_schema: {} }] },
  },
  chat: {
    ...common,
    messages: { messages: [] },
    max_tokens: { max_tokens: 0.5 },
    "messages[0].role": { messages: [{ role: "robot", content: "Hi." }] },
    "messages[0].content": { messages: user(7) },
    "messages[0].content[0].image_url.url": { messages: user([{ type: "image_url", image_url: {} }]) },
    "messages[0].tool_call_id": { messages: [{ role: "tool", content: "ok" }] },
    "tools[0].function.name": { tools: [{ type: "function", function: {} }] },
    "stream_options.include_usage": { stream_options: { include_usage: "yes" } },
  },
};

describe.each(clientProtocols)("a %s client", (client) => {
  test("is told which field is wrong, in its own error format, and nothing goes upstream", async () => {
    const { sim, agent } = await connect(client, upstreams[2]);
    agent.say("Go.");
    for (const [field, body] of Object.entries(MISTAKES[client])) {
      const reply = await agent.step({ body });
      const error = { type: "invalid_request_error", message: expect.stringContaining(`'${field}'`) };
      expect(reply.status, field).toBe(400);
      expect(reply.body).toMatchObject(
        client === "messages" ? { type: "error", error } : { error: { ...error, param: field } },
      );
    }
    expect(sim.requests).toEqual([]);
  });
});

test("a request for several choices is refused where only one could come back", async () => {
  const { agent } = await connect("chat", upstreams[1], { body: { n: 2 } });
  expect(await agent.run("Go.")).toMatchObject({ status: 400, error: { message: expect.stringMatching(/\bn\b/) } });
});
