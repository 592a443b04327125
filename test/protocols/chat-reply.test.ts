import { describe, expect, test } from "vitest";
import { chatClient } from "../../src/protocols/chat/client.ts";
import { chatUpstreamFor } from "../../src/providers/quirks/chat.ts";
import { parseBody } from "../../src/wire/body.ts";

const codec = chatUpstreamFor({ type: "chat", native: false, official: false, model: { id: "m" } });

const chunk = (delta, finish_reason: string | null = null, more = {}) => ({
  id: "c1",
  choices: [{ index: 0, delta, finish_reason }],
  ...more,
});
const call = (index, id, name, args) => chunk({ tool_calls: [{ index, id, function: { name, arguments: args } }] });
const stop = chunk({}, "stop");

function read(chunks, relay = false) {
  const reader = codec.createReader({ relay, request: { system: [], items: [], tools: [], settings: {} } });
  const events = [];
  for (const one of chunks) reader.read({ data: typeof one === "string" ? one : JSON.stringify(one) }, events);
  reader.finish(events);
  return {
    events,
    items: events.flatMap((event) => (event.type === "item_end" ? event.item : [])),
    last: events.at(-1),
  };
}

function write(events, members = {}) {
  const body = JSON.stringify({ model: "m", messages: [{ role: "user", content: "Go." }], ...members });
  const writer = chatClient.createWriter(chatClient.decode(parseBody(Buffer.from(body), "messages"), {}), {
    token: "t",
    now: 0,
  });
  const frames = [];
  for (const event of events) writer.write(event, frames);
  return { frames: frames.map((frame) => frame.data), body: JSON.parse(writer.body()) };
}

describe("two calls are read as two", () => {
  test.each([
    ["whole, both at index 0", [call(0, "a", "f", '{"x":1}'), call(0, "b", "f", "{}")]],
    [
      "with no index",
      [call(undefined, "a", "f", '{"x"'), call(undefined, null, null, ":1}"), call(undefined, "b", "f", "")],
    ],
    ["with neither index nor id", [call(null, null, "f", '{"x":1}'), call(null, null, "f", "{}")]],
    [
      "interleaved",
      [call(0, "a", "f", '{"x"'), call(1, "b", "f", "{"), call(0, null, null, ":1}"), call(1, null, null, "}")],
    ],
    ["under one id", [call(0, "a", "f", '{"x":1}'), call(1, "a", "f", "{}")]],
    ["with a fresh id on every piece", [call(0, "a", "f", '{"x"'), call(0, "z", "", ":1}"), call(1, "b", "f", "{}")]],
    [
      "streamed, then sent again whole",
      [call(0, "a", "f", '{"x"'), call(0, "a", "f", ":1}"), call(0, "a", "f", '{"x":1}'), call(1, "b", "f", "")],
    ],
    ["opened with empty arguments", [call(0, "a", "f", "{}"), call(0, null, null, '{"x":1}'), call(1, "b", "f", "{}")]],
    ["with arguments as an object", [call(0, "a", "f", { x: 1 }), call(1, "b", "f", {})]],
  ])("%s", (_, chunks) => {
    const { items, last } = read([...chunks, stop]);
    expect(items.map(({ name, input }) => name + input)).toEqual(['f{"x":1}', "f{}"]);
    expect(last.stop).toBe("tool_calls");
  });
});

test("a call that the length limit cut short is left out", () => {
  const { items, last } = read([call(0, "a", "f", "{}"), call(1, "b", "f", '{"x":'), chunk({}, "length")]);
  expect([items.map((item) => item.callId), last.stop]).toEqual([["a"], "length"]);
});

test.each([
  ["half a call and no finish reason", [call(0, "a", "f", '{"x"')], "cut"],
  ["[DONE] and no finish reason", [chunk({ content: "Hi" }), "[DONE]"], "cut"],
  ["reasoning that is no string", [chunk({ reasoning: 7 }), stop], "malformed_reply"],
  ["a signature that is no string", [chunk({ reasoning_details: [{ signature: {} }] }), stop], "malformed_reply"],
  ["a huge index", [call(2 ** 31, "a", "f", "{}"), stop], "malformed_reply"],
  ["a call with no name", [call(0, "a", null, "{}"), stop], "malformed_reply"],
  ["DeepSeek's lack of capacity", [chunk({ content: "Hi" }, "insufficient_system_resource")], "overloaded"],
  ["OpenRouter's error after a 200", [chunk({}, "error", { error: { code: 429, message: "Slow." } })], "rate_limited"],
])("%s gives one failure and no item", (_, chunks, kind) => {
  expect(read(chunks)).toMatchObject({ items: [], last: { type: "failed", failure: { kind } } });
});

test.each([
  [
    "OpenAI",
    chunk({}, "stop", {
      usage: { prompt_tokens: 10, completion_tokens: 2, prompt_tokens_details: { cached_tokens: 4 } },
    }),
  ],
  ["DeepSeek", chunk({}, "stop", { usage: { prompt_tokens: 10, completion_tokens: 2, prompt_cache_hit_tokens: 4 } })],
  [
    "Kimi",
    {
      id: "c1",
      choices: [{ finish_reason: "stop", usage: { prompt_tokens: 10, completion_tokens: 2, cached_tokens: 4 } }],
    },
  ],
])("usage is read where %s puts it", (_, last) => {
  expect(read([last]).last.usage).toEqual({ uncached: 6, cacheRead: 4, cacheWrite: 0, output: 2 });
});

test("reasoning that comes after the text is not lost, and never holds the text back", () => {
  const sealed = { type: "reasoning.encrypted", data: "E1" };
  const chunks = [chunk({ reasoning: "Hm." }), chunk({ content: "Hi" }), chunk({ reasoning_details: [sealed] }), stop];
  const { events, items } = read(chunks);
  expect(events.slice(1, 6).map((event) => event.type)).toEqual([
    "item_start",
    "delta",
    "item_end",
    "item_start",
    "delta",
  ]);
  const [late] = (events.at(-1) as any).late;
  expect(late.index).toBe(0);
  const { body } = codec.encode({ system: [], items: items.with(0, late.item), tools: [], settings: {} }, {});
  expect(body.messages).toMatchObject([{ content: "Hi", reasoning: "Hm.", reasoning_details: [expect.anything()] }]);
  expect(JSON.parse(`${read(chunks, true).items[0].wire.json}`)).toEqual({
    reasoning: "Hm.",
    reasoning_details: [sealed],
  });
});

describe("to a Chat client", () => {
  test("a chunk of text goes out byte for byte", () => {
    const text =
      '{"id": "c1", "seed": 9007199254740993, "choices": [{"index": 0, "delta": {"content": "Hi", "novel": 1}}]}';
    expect(write(read([text, stop], true).events, { stream: true }).frames).toContain(text);
  });

  test("a chunk that holds everything at once is said once", () => {
    const tool_calls = [{ id: "a", function: { name: "f", arguments: "{}" }, novel: 1 }];
    const usage = { prompt_tokens: 3, completion_tokens: 2, cost: 0.5 };
    const all = chunk({ reasoning_content: "Hm.", content: "Hi", tool_calls }, "stop", { usage });
    const { body } = write(read([all], true).events);
    expect(body).toMatchObject({ usage, choices: [{ finish_reason: "tool_calls" }] });
    expect(body.choices[0].message).toMatchObject({ reasoning_content: "Hm.", content: "Hi", tool_calls });
  });

  test("further choices pass through", () => {
    const second = (delta, finish_reason?) => ({ id: "c1", choices: [{ index: 1, delta, finish_reason }] });
    const chunks = [
      second({ content: "B" }),
      chunk({ content: "A" }),
      stop,
      second({ content: "b" }, "length"),
      "[DONE]",
    ];
    expect(write(read(chunks, true).events).body.choices).toMatchObject([
      { message: { content: "A" }, finish_reason: "stop" },
      { message: { content: "Bb" }, finish_reason: "length" },
    ]);
  });

  test("two attempts make one reply, under one id, with a blank line between their texts", () => {
    const first = read([chunk({ content: "One." }), stop], true).events.slice(0, -1);
    const second = read([chunk({ content: "Two." }, "stop", { id: "c2" })], true).events.slice(1);
    const { frames, body } = write([...first, ...second]);
    expect(body.choices[0].message.content).toBe("One.\n\nTwo.");
    expect(frames.join()).not.toContain("c2");
  });

  test("usage is streamed only on request", () => {
    const { events } = read([chunk({}, "stop", { usage: { prompt_tokens: 3, completion_tokens: 2 } })], true);
    expect(write(events, { stream: true }).frames.join()).not.toContain("usage");
    expect(write(events, { stream: true, stream_options: { include_usage: true } }).frames.at(-2)).toContain("usage");
  });
});

test.each([
  [400, { object: "error", message: "This model's maximum context length is 4096 tokens." }, "context_overflow"],
  [400, [{ error: { message: "Function call is missing a thought_signature" } }], "state_refused"],
  [400, { error: { message: "Invalid schema for function 'rate_limit'." } }, "invalid_request"],
  [402, { error: { message: "Insufficient Balance" } }, "quota_exhausted"],
  [404, { error: "model 'x' not found" }, "not_found"],
  [429, { error: { type: "exceeded_current_quota_error", message: "Suspended." } }, "quota_exhausted"],
  [429, { error: { message: "The prompt is too long for your tokens per minute." } }, "rate_limited"],
  [502, "<html>", "provider_error"],
])("status %i with %j is %s", (status, body, kind) => {
  expect(codec.classify(status, {}, JSON.stringify(body)).kind).toBe(kind);
});
