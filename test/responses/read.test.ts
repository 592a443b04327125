import { describe, expect, test } from "vitest";
import { added, completed, created, done, message, read, textDelta, upstream } from "./codec.ts";

const reasoning = (fields = {}) => ({ id: "rs_1", type: "reasoning", summary: [], ...fields });
const summaryDelta = (delta, summary_index = 0) => ({
  type: "response.reasoning_summary_text.delta",
  output_index: 0,
  summary_index,
  delta,
});
const call = (fields = {}) => ({
  id: "fc_1",
  type: "function_call",
  call_id: "c1",
  name: "f",
  arguments: "",
  ...fields,
});
const incomplete = { type: "response.incomplete", response: { incomplete_details: { reason: "max_output_tokens" } } };
const types = (events) => events.map((event) => event.type);

describe("a stream that contradicts itself fails once, and its broken item never ends", () => {
  test.each([
    ["a blob that is no string", [added(reasoning()), done(reasoning({ encrypted_content: 7 }))]],
    ["an announced blob that is no string", [added(reasoning({ encrypted_content: {} })), done(reasoning())]],
    ["a summary that differs", [added(reasoning()), summaryDelta("a"), done(reasoning({ summary: [{ text: "b" }] }))]],
    ["a summary that vanishes", [added(reasoning()), summaryDelta("a"), done(reasoning())]],
    ["text that differs", [added(message("")), textDelta("a"), done(message("ab"))]],
    ["a huge item index", [added(message(""), 1e9), done(message("a"), 1e9)]],
    ["a huge part index", [added(reasoning()), summaryDelta("a", 1e9), done(reasoning())]],
    ["a negative index", [added(message("")), textDelta("a", { content_index: -1 })]],
    ["an item that never ends", [added(call())]],
    ["a call cut short in a complete response", [added(call()), done(call({ status: "incomplete" }))]],
    ["two items at one index", [added(message("")), added(call())]],
    ["an item that changes its type", [added(message("")), done(call())]],
    ["text for a call", [added(call()), textDelta("a")]],
    ["a frame that is no JSON", [added(call()), '{"type":']],
  ])("%s", (_, frames) => {
    const events = read([created(), ...frames, completed()]);
    expect(events.filter((event) => ["item_end", "end", "failed"].includes(event.type))).toMatchObject([
      { type: "failed", failure: { kind: "malformed_reply" } },
    ]);
  });
});

describe("harmless quirks are accepted", () => {
  test.each([
    ["nothing but finished items", [{ type: "response.output_item.done", item: message("a") }, completed()]],
    ["deltas with no announcement", [created(), textDelta("a"), done(message("a")), completed(), "[DONE]"]],
    ["items only in the last event", [created(), completed({ output: [message("a")] })]],
    ["the ending's older name", [created(), done(message("a")), { ...completed(), type: "response.done" }]],
  ])("%s", (_, frames) => {
    const events = read(frames, { relay: false });
    expect(types(events)).toEqual(["start", "item_start", "delta", "item_end", "end"]);
    expect(events[2].text).toBe("a");
  });

  test("the blob is the finished item's, not the announced one's", () => {
    const frames = [added(reasoning({ encrypted_content: "gA" })), done(reasoning({ encrypted_content: "gAAA" }))];
    expect(read([created(), ...frames, completed()]).map((event) => event.item?.seal)).toEqual([
      ...[undefined, undefined, "gAAA", undefined],
    ]);
  });

  test("a summary may be cut off where the client asked for that", () => {
    const body = { stream_options: { reasoning_summary_delivery: "sequential_cutoff" } };
    const frames = [
      created(),
      added(reasoning()),
      summaryDelta("a"),
      done(reasoning()),
      summaryDelta("b"),
      completed(),
    ];
    expect(read(frames, { body }).at(-1).type).toBe("end");
  });
});

test("a length stop keeps half a message but never half a call", () => {
  const cutCall = [added(call(), 1), done(call({ status: "incomplete", arguments: '{"a' }), 1)];
  const events = read([created(), added(message("")), textDelta("half"), ...cutCall, incomplete]);
  expect(events.filter((event) => event.type === "item_end")).toMatchObject([{ item: { parts: [{ text: "half" }] } }]);
  expect(events.at(-1).stop).toBe("length");
});

test("a stream with no ending is cut", () => {
  expect(read([created(), done(message("a")), "[DONE]"]).at(-1).failure.kind).toBe("cut");
});

test("cached tokens are taken out of the input", () => {
  const usage = {
    input_tokens: 100,
    input_tokens_details: { cached_tokens: 60, cache_write_tokens: 30 },
    output_tokens: 5,
  };
  expect(read([completed({ usage })]).at(-1).usage).toEqual({ uncached: 10, cacheRead: 60, cacheWrite: 30, output: 5 });
});

describe("errors are named by what to do about them", () => {
  test.each([
    [400, { code: "invalid_encrypted_content" }, "state_refused", undefined],
    [
      404,
      { message: "Item with id 'rs_1' not found. Items are not persisted when `store` is false." },
      "state_refused",
      undefined,
    ],
    [400, { code: "context_length_exceeded" }, "context_overflow", undefined],
    [400, { type: "invalid_request_error", message: "Invalid value for 'tool_choice'." }, "invalid_request", undefined],
    [429, { code: "rate_limit_exceeded", message: "Please try again in 250ms." }, "rate_limited", 250],
    [429, { type: "usage_limit_reached", resets_in_seconds: 500_000 }, "quota_exhausted", 500_000_000],
    [429, { code: "project_spend_limit_exceeded" }, "quota_exhausted", undefined],
    [503, { code: "server_is_overloaded" }, "overloaded", undefined],
    [500, { code: "server_error" }, "provider_error", undefined],
  ])("%i %j, as a status and inside a stream", (status, error, kind, retryAfterMs) => {
    const expected = { kind, retryAfterMs };
    expect(upstream().classify(status, {}, JSON.stringify({ error }))).toMatchObject(expected);
    for (const frame of [
      { type: "error", error },
      { type: "response.failed", response: { error } },
    ]) {
      expect(read([created(), frame]).at(-1).failure).toMatchObject(expected);
    }
  });

  test("the Codex backend's detail is the message, and a proxy's page is not passed on", () => {
    expect(upstream().classify(400, {}, '{"detail":"Store must be set to false"}').message).toBe(
      "Store must be set to false",
    );
    expect(upstream().classify(502, { "retry-after": "3" }, "<html>")).toEqual({
      kind: "provider_error",
      message: "The provider answered with status 502.",
      retryAfterMs: 3000,
    });
  });
});
