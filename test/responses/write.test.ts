import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { responsesClient } from "../../src/protocols/responses/client.ts";
import { formatSse } from "../../src/wire/sse.ts";
import { added, completed, created, decode, done, message, read, textDelta, write } from "./codec.ts";

function throughSdk(frames) {
  const fetch = async () => new Response(formatSse(frames), { headers: { "content-type": "text/event-stream" } });
  return new OpenAI({ apiKey: "k", baseURL: "http://127.0.0.1/v1", fetch }).responses
    .stream({ model: "m", input: "hi" })
    .finalResponse();
}

function attempt(id, text, listed = true) {
  const item = message(text, `msg_${id}`);
  const part = {
    type: "response.content_part.added",
    output_index: 0,
    content_index: 0,
    part: { type: "output_text", text: "" },
  };
  const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
  return [
    created(id),
    { ...created(id), type: "response.in_progress" },
    ...[added(message("", item.id)), part, textDelta(text), done(item)],
    completed({ id, usage, output: listed ? [item] : [] }),
  ].map((frame, sequence_number) => ({ ...frame, sequence_number }));
}

const counted = (events) => expect(events.map((event) => event.sequence_number)).toEqual([...events.keys()]);

describe("a relayed reply", () => {
  test("is the provider's frames, byte for byte", () => {
    const frames = attempt("resp_a", "hello").map((frame) => JSON.stringify(frame, null, 1));
    expect(write(read(frames)).frames.map(({ data }) => data)).toEqual(frames);
  });

  test("lists its items at the end even if the provider does not", async () => {
    const { frames, body } = write(read(attempt("resp_a", "hello", false)));
    expect(body().output).toEqual([message("hello", "msg_resp_a")]);
    expect((await throughSdk(frames)).output_text).toBe("hello");
  });

  test("joined from two attempts is one response", async () => {
    const second = read(attempt("resp_b", "two"));
    const usage = { uncached: 2, cacheRead: 0, cacheWrite: 0, output: 2 };
    const first = read(attempt("resp_a", "one ")).slice(0, -1);
    const { frames, events } = write([...first, "keep-alive", ...second.slice(1, -1), { ...second.at(-1), usage }]);
    counted(events);
    expect(await throughSdk(frames)).toMatchObject({
      id: "resp_a",
      output_text: "one two",
      usage: { total_tokens: 4 },
    });
  });

  test("carries the Codex backend's own events to Codex, but not to an SDK", async () => {
    const events = read([{ type: "codex.rate_limits" }, ...attempt("resp_a", "hello")]);
    expect(write(events).events[1].type).toBe("codex.rate_limits");
    const { frames } = write(events, decode({}, { "x-stainless-lang": "js" }));
    expect((await throughSdk(frames)).output_text).toBe("hello");
  });
});

test("a translated reply has every event that the SDK needs", async () => {
  const whole = (index, item) => [
    { type: "item_start", index, item },
    { type: "item_end", index, item },
  ];
  const call = { type: "tool_call", callId: "c1", name: "f", input: "{}" };
  const { frames, events } = write([
    { type: "start" },
    "keep-alive",
    { type: "item_start", index: 7, item: { type: "reasoning", id: "a", text: [] } },
    { type: "delta", index: 7, text: "thi" },
    { type: "item_end", index: 7, item: { type: "reasoning", text: ["think", "more"], seal: "handle" } },
    ...whole(7, {
      type: "message",
      id: "b",
      role: "assistant",
      parts: [{ type: "text", text: "hi" }],
      phase: "commentary",
    }),
    ...whole(1, { ...call, id: "c", kind: "function", namespace: "db" }),
    ...whole(2, { ...call, id: "d", kind: "custom", input: "patch" }),
    ...whole(3, { ...call, id: "e", kind: "tool_search", input: '{"query":"x"}' }),
    { type: "end", stop: "tool_calls", usage: { uncached: 1, cacheRead: 2, cacheWrite: 3, output: 4 } },
  ]);
  counted(events);
  expect(await throughSdk(frames)).toMatchObject({
    id: "resp_tl1",
    usage: { input_tokens: 6, input_tokens_details: { cached_tokens: 2 }, total_tokens: 10 },
    output: [
      { id: "rs_a", summary: [{ text: "think" }, { text: "more" }], encrypted_content: "handle" },
      { id: "msg_b", content: [{ text: "hi" }], phase: "commentary" },
      { id: "fc_c", type: "function_call", namespace: "db", arguments: "{}" },
      { id: "ctc_d", type: "custom_tool_call", input: "patch" },
      { id: "tsc_e", type: "tool_search_call", execution: "client", arguments: { query: "x" } },
    ],
  });
});

test.each([
  ["length", { status: "incomplete", incomplete_details: { reason: "max_output_tokens" } }],
  ["refusal", { status: "incomplete", incomplete_details: { reason: "content_filter" } }],
  ["pause", { status: "completed", end_turn: false }],
])("the stop reason %s ends as %j", (stop, response) => {
  expect(write([{ type: "start" }, { type: "end", stop }]).body()).toMatchObject(response);
});

describe("a failure", () => {
  test.each([
    ["cut", "server_error"],
    ["overloaded", "server_error"],
    ["context_overflow", "context_length_exceeded"],
    ["quota_exhausted", "insufficient_quota"],
    ["invalid_request", "invalid_prompt"],
  ])("of kind %s ends a stream with the code %s", (kind, code) => {
    const { events } = write([{ type: "start" }, { type: "failed", failure: { kind, message: "No." } }]);
    expect(events.at(-1)).toMatchObject({ type: "response.failed", response: { error: { code, message: "No." } } });
  });

  test("that passes by itself always says how long to wait", () => {
    const failure = { kind: "rate_limited" as const, message: "Slow down." };
    expect(responsesClient.encodeFailure(failure)).toMatchObject({ status: 429, headers: { "retry-after": "2" } });
    const { events } = write([{ type: "start" }, { type: "failed", failure: { ...failure, retryAfterMs: 1500 } }]);
    expect(events.at(-1).response.error.message).toBe("Slow down. Please try again in 1.5s.");
  });

  test("that came as a bare error event keeps its code and message", () => {
    const { events } = write(
      read([created(), { type: "error", code: "invalid_encrypted_content", message: "Bad blob." }]),
    );
    expect(events.at(-1).response).toMatchObject({
      id: "resp_1",
      error: { code: "invalid_encrypted_content", message: "Bad blob." },
    });
  });
});
