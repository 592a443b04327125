import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { listen } from "../cli/user.ts";
import { served, useWorld } from "../routing/world.ts";

const world = useWorld();
const RESULT = { role: "user", content: [{ type: "tool_result", tool_use_id: "toolu_1", content: "Two files." }] };
const post = (model: string, thread: object, message: object = { role: "user", content: "Hello." }) =>
  world.gateway.post("/v1/messages", { model, max_tokens: 100, thread, messages: [message] });

test("a conversation that Anthropic holds cannot be continued on another protocol", async () => {
  const openai = await world.simulate("openai");
  await world.configure({ providers: { p: served(openai, { apiKey: "key-a" }) } });
  const reply = await post("p/gpt-5.5", { type: "continue", previous_message_id: "msg_1" });
  expect([reply.status, await reply.text()]).toEqual([400, expect.stringContaining("'thread' cannot be carried")]);
  expect(openai.requests).toEqual([]);
});

test("it is continued as it was written, on the account that holds it and on no other", async () => {
  const seen: { key: unknown; body: any }[] = [];
  let limited = "key-a";
  const server = createServer(async (request, response) => {
    const key = request.headers["x-api-key"];
    seen.push({ key, body: await json(request) });
    if (key === limited) return void response.writeHead(429).end('{"error":{"type":"rate_limit_error"}}');
    const content = [{ type: "text", text: "Hello." }];
    response.end(JSON.stringify({ id: `msg_${seen.length}`, type: "message", content, stop_reason: "end_turn" }));
  });
  const { url: baseUrl } = await listen(server);
  await world.configure({ providers: { p: { type: "anthropic", baseUrl, apiKeys: ["key-a", "key-b"] } } });
  const { id } = (await (await post("p/claude-opus-5-6", { type: "create" })).json()) as any;
  await world.gateway.api("/api/accounts/reset", { body: {} });
  await world.gateway.restart();

  const thread = { type: "continue", previous_message_id: id };
  seen.length = 0;
  limited = "";
  expect((await post("p/claude-opus-5-6", thread, RESULT)).status).toBe(200);
  expect(seen).toMatchObject([{ key: "key-b", body: { thread, messages: [RESULT] } }]);
  limited = "key-b";
  expect((await post("p/claude-opus-5-6", thread, RESULT)).ok).toBe(false);
  expect(seen.map(({ key }) => key)).not.toContain("key-a");
});
