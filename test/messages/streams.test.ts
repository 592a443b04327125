import { describe, expect, test } from "vitest";
import { textMessage } from "../../src/conversation/items.ts";
import { messagesClient } from "../../src/protocols/messages/client.ts";
import { messagesUpstreamFor } from "../../src/providers/quirks/messages.ts";
import { encoded, finishedItems, modelRequest, readAll } from "../support/codecs.ts";

const codec = messagesUpstreamFor({
  type: "anthropic",
  native: false,
  official: true,
  model: { id: "claude-opus-5-6" },
});
const usage = { input_tokens: 10, cache_creation_input_tokens: 20, cache_read_input_tokens: 30, output_tokens: 1 };
const start = {
  type: "message_start",
  message: { id: "msg_1", type: "message", role: "assistant", model: "asked", content: [], usage },
};
const open = (index, content_block) => ({ type: "content_block_start", index, content_block });
const delta = (index, delta) => ({ type: "content_block_delta", index, delta });
const stop = (index, more = {}) => ({ type: "content_block_stop", index, ...more });
const end = (stop_reason = "end_turn") => [
  { type: "message_delta", delta: { stop_reason }, usage: { input_tokens: null, output_tokens: 7 } },
  { type: "message_stop" },
];
const text = (index, text) => [
  open(index, { type: "text", text: "" }),
  delta(index, { type: "text_delta", text }),
  stop(index),
];
const call = (index, partial_json) => [
  open(index, { type: "tool_use", id: "toolu_1", name: "ls", input: {} }),
  delta(index, { type: "input_json_delta", partial_json }),
  stop(index),
];
const thinking = open(0, { type: "thinking", thinking: "", signature: "" });

function write(events, stream = true) {
  const writer = messagesClient.createWriter(
    { request: { system: [], items: [], tools: [] }, model: "asked", stream } as any,
    { token: "tl0", now: 0 },
  );
  const frames: any[] = [];
  for (const event of events) writer.write(event, frames);
  return { events: frames.map((frame) => JSON.parse(frame.data)), body: () => writer.body() };
}

describe("a stream that contradicts itself fails once, and finishes no item", () => {
  test.each([
    ["a signature that is no string", [thinking, delta(0, { type: "signature_delta", signature: 7 }), stop(0)]],
    ["sealed data that is no string", [open(0, { type: "redacted_thinking", data: {} }), stop(0)]],
    ["text in a thinking block", [thinking, delta(0, { type: "text_delta", text: "a" }), stop(0)]],
    ["a huge index", text(2 ** 31, "a")],
    ["a block that starts twice", [thinking, thinking]],
    ["a delta for no block", [delta(3, { type: "text_delta", text: "a" })]],
    ["a block that never stops", [thinking]],
    ["half of a call's input", call(0, '{"path":')],
    ["a call without a name", [open(0, { type: "tool_use", id: "a", input: {} }), stop(0)]],
    ["a second start", [start]],
    ["an event that is not JSON", ["<html>"]],
  ])("%s", (_, middle) => {
    const events = readAll(codec, [start, ...middle, ...end()]);
    expect(events.filter(({ type }) => ["item_end", "end", "failed"].includes(type))).toMatchObject([
      { failure: { kind: "malformed_reply" } },
    ]);
  });
});

test("a call is finished with no input, unless the reply ran out of tokens there", () => {
  expect(finishedItems(readAll(codec, [start, ...call(0, ""), ...end("tool_use")]))).toMatchObject([{ input: "{}" }]);
  for (const partial of ["", '{"path":"/ho']) {
    const events = readAll(codec, [start, ...call(0, partial), ...end("max_tokens")]);
    expect(finishedItems(events)).toEqual([]);
    expect(events.at(-1)).toMatchObject({
      stop: "length",
      usage: { uncached: 10, cacheWrite: 20, cacheRead: 30, output: 7 },
    });
  }
});

test("a relayed stream is the provider's own, with events and blocks that we have never heard of", () => {
  const novel = [{ type: "weather" }, open(1, { type: "hologram" }), delta(1, { type: "light_delta" }), stop(1)];
  const withdrawn = [...call(2, '{"pa').slice(0, 2), stop(2, { incomplete: true }), ...text(2, "Again")];
  const stream = [start, { type: "ping" }, ...text(0, "Hi"), ...novel, ...withdrawn, ...end("some_new_reason")];
  expect(write(readAll(codec, stream, true)).events).toEqual(stream);
});

test("a reply joined from two attempts is numbered as one, and tells the ending that it is given", () => {
  const first = readAll(codec, [start, ...text(0, "One"), ...end()], true).slice(0, -1);
  const second = readAll(codec, [start, ...call(0, '{"n":12345678901234567890}'), ...end()], true).slice(1);
  const ending = {
    ...second.pop(),
    stop: "tool_calls",
    usage: { uncached: 1, cacheRead: 2, cacheWrite: 3, output: 4 },
  };
  const reply = write([...first, ...second, ending], false);
  expect(reply.events.flatMap((event) => event.index ?? [])).toEqual([0, 0, 0, 1, 1, 1]);
  expect(reply.body()).toContain('"input":{"n":12345678901234567890}');
  expect(JSON.parse(reply.body())).toMatchObject({
    id: "msg_1",
    content: [{ text: "One" }, { name: "ls" }],
    stop_reason: "tool_use",
    usage: { input_tokens: 1, cache_read_input_tokens: 2, cache_creation_input_tokens: 3, output_tokens: 4 },
  });
});

test("a translated reply has no empty text block, which Anthropic would refuse when it came back", () => {
  const whole = (index, item) => ["item_start", "item_end"].map((type) => ({ type, index, item }));
  const items = [
    textMessage("assistant", ""),
    { type: "reasoning", text: ["A", "B"], seal: "handle" },
    textMessage("assistant", "Hi"),
  ];
  const reply = write(
    [{ type: "start" }, ...items.flatMap((item, index) => whole(index, item)), { type: "end", stop: "stop" }],
    false,
  );
  expect(JSON.parse(reply.body()).content).toEqual([
    { type: "thinking", thinking: "A\n\nB", signature: "handle" },
    { type: "text", text: "Hi" },
  ]);
});

test("for another protocol a search is one item, which goes back as both of its blocks", () => {
  const use = { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "node" } };
  const found = {
    type: "web_search_tool_result",
    tool_use_id: use.id,
    content: [{ url: "https://example.com", encrypted_content: "E" }],
  };
  const query = delta(0, { type: "input_json_delta", partial_json: '{"query":"node"}' });
  const items = finishedItems(
    readAll(codec, [start, open(0, { ...use, input: {} }), query, stop(0), open(1, found), stop(1), ...end()]),
  );
  expect(items).toMatchObject([{ type: "search", query: "node", sources: [{ url: "https://example.com" }] }]);
  expect(encoded(codec, modelRequest({ items })).body.messages[1].content).toEqual([use, found]);
});

test.each([
  [400, "messages.1.content.0: Invalid `signature` in `thinking` block", "state_refused"],
  [
    400,
    "messages.1.content.0: `thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified.",
    "state_refused",
  ],
  [400, "tools.0.input_schema: the property `signature` is invalid", "invalid_request"],
  [400, "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000", "context_overflow"],
  [413, "Request exceeds the maximum size", "context_overflow"],
  [400, "Your credit balance is too low to access the Anthropic API.", "quota_exhausted"],
  [429, "This request would exceed your rate limit.", "rate_limited"],
  [529, "Overloaded", "overloaded"],
])("HTTP %i, %s", (status, message, kind) => {
  expect(codec.classify(status, { "retry-after": "3" }, JSON.stringify({ error: { message } }))).toMatchObject({
    kind,
    retryAfterMs: 3000,
  });
});
