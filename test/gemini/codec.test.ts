import { describe, expect, test } from "vitest";
import { textMessage } from "../../src/conversation/items.ts";
import { geminiUpstreamFor } from "../../src/providers/quirks/gemini.ts";
import { encoded, finishedItems, modelRequest, readAll } from "../support/codecs.ts";

const codecFor = (id) => geminiUpstreamFor({ type: "gemini", native: false, official: true, model: { id } });
const codec = codecFor("gemini-3-pro-preview");
const hello = textMessage("user", "Hello");
const send = (model, parts) => encoded(codecFor(model), modelRequest({ items: [hello], ...parts }));
const chunk = (parts, more = {}) => ({ candidates: [{ content: { role: "model", parts }, ...more }] });
const finish = (finishReason = "STOP") => chunk([], { finishReason });
const fn = (name) => ({ functionCall: { name, args: {} } });
const signed = (part, thoughtSignature = "S") => ({ ...part, thoughtSignature });
const call = (callId, signature?) => ({
  type: "tool_call",
  kind: "function",
  callId,
  name: "ls",
  input: "",
  signature,
});
const result = (callId, ...parts) => ({ type: "tool_result", callId, parts });

describe("a signature ends up on the item that it belongs to", () => {
  test.each([
    ["on the first of two calls", [signed(fn("a")), fn("b")], ["tool_call S", "tool_call"]],
    ["on an empty part after a text", [{ text: "a" }, { text: "b" }, signed({ text: "" })], ["message S"]],
    ["on the first part of a text", [signed({ text: "a" }), { text: "b" }, fn("c")], ["message S", "tool_call"]],
    ["on an empty part after the calls", [fn("a"), fn("b"), signed({ text: "" })], ["tool_call S", "tool_call"]],
    ["on a thought before a call", [signed({ text: "hm", thought: true }), fn("a")], ["reasoning", "tool_call S"]],
    ["on each of two texts", [signed({ text: "a" }), signed({ text: "b" }, "T")], ["message S", "message T"]],
    ["alone", [signed({})], ["message S"]],
  ])("%s", (_, parts, expected) => {
    const items = finishedItems(readAll(codec, [...parts.map((part) => chunk([part])), finish()]));
    expect(items.map(({ type, signature = "" }) => `${type} ${signature}`.trim())).toEqual(expected);
  });
});

test("a call keeps the digits of its arguments, and usage counts thoughts as output", () => {
  const usageMetadata = {
    promptTokenCount: 100,
    cachedContentTokenCount: 60,
    candidatesTokenCount: 5,
    thoughtsTokenCount: 20,
  };
  const frame =
    '{"candidates":[{"content":{"parts":[{"functionCall":{"name":"ls","args":{"n":12345678901234567890}}}]}}]}';
  const events = readAll(codec, [frame, finish(), { usageMetadata }]);
  expect(finishedItems(events)).toMatchObject([{ callId: "", input: '{"n":12345678901234567890}' }]);
  const usage = { uncached: 40, cacheRead: 60, cacheWrite: 0, output: 25, reasoning: 20 };
  expect(events.at(-1)).toEqual({ type: "end", stop: "tool_calls", usage });
});

test.each([
  ["no finish reason", [chunk([{ text: "a" }])], { failure: { kind: "cut" } }],
  [
    "a signature that is no string",
    [chunk([signed(fn("a"), 7 as any)]), finish()],
    { failure: { kind: "malformed_reply" } },
  ],
  [
    "arguments that are no object",
    [chunk([{ functionCall: { name: "a", args: "x" } }])],
    { failure: { kind: "malformed_reply" } },
  ],
  ["a call that Gemini could not parse", [finish("MALFORMED_FUNCTION_CALL")], { failure: { kind: "provider_error" } }],
  ["an error inside the stream", ['[{"error":{"code":503,"message":"Busy"}}]'], { failure: { kind: "overloaded" } }],
  ["a blocked prompt", [{ promptFeedback: { blockReason: "SAFETY" } }], { stop: "refusal" }],
  ["a reply that Vertex blocks", [{ candidates: [{ finishReason: "MODEL_ARMOR" }] }], { stop: "refusal" }],
  ["thinking that used up the tokens", [{ candidates: [{ finishReason: "MAX_TOKENS" }] }], { stop: "length" }],
])("a reply with %s ends once, with no item", (_, stream, ending) => {
  expect(readAll(codec, stream).filter(({ type }) => ["item_end", "end", "failed"].includes(type))).toMatchObject([
    ending,
  ]);
});

test("only a step's first call gets the dummy, only if unsigned, and only where one is required", () => {
  const items = [hello, call("a"), call("b"), result("a"), result("b"), call("c", "S"), result("c")];
  const signatures = (model) =>
    send(model, { items }).body.contents.flatMap(({ parts }) =>
      parts.filter((part) => part.functionCall).map((part) => part.thoughtSignature),
    );
  expect(signatures("gemini-3.5-flash")).toEqual(["skip_thought_signature_validator", undefined, "S"]);
  expect(signatures("gemini-2.5-flash")).toEqual([undefined, undefined, "S"]);
});

test("a result's image goes inside its response or, for an older model, after the step's last", () => {
  const image = { type: "image", source: { type: "base64", mediaType: "image/png", data: "AAAA" } };
  const inline = { inlineData: { mimeType: "image/png", data: "AAAA" } };
  const items = [hello, call("a"), call("b"), result("a", image), result("b")];
  expect(send("gemini-3.5-flash", { items }).body.contents[2].parts[0].functionResponse.parts).toEqual([inline]);
  const answer = { functionResponse: { name: "ls" } };
  expect(send("gemini-2.5-flash", { items }).body.contents.slice(2)).toMatchObject([
    { parts: [answer, answer] },
    { parts: [inline] },
  ]);
});

test.each([
  ["gemini-3.5-flash", "none", { includeThoughts: false, thinkingLevel: "MINIMAL" }],
  ["gemini-3.1-pro-preview", "minimal", { includeThoughts: true, thinkingLevel: "LOW" }],
  ["gemini-3-pro-preview", "max", { includeThoughts: true, thinkingLevel: "HIGH" }],
  ["gemini-2.5-flash", "none", { includeThoughts: false, thinkingBudget: 0 }],
  ["gemini-2.5-pro", "none", { includeThoughts: false, thinkingBudget: 128 }],
  ["gemini-2.5-flash", "max", { includeThoughts: true, thinkingBudget: 24_576 }],
  ["gemini-2.0-flash", "high", undefined],
])("%s at effort %s", (model, effort, config) => {
  expect(send(model, { settings: { reasoning: { effort } } }).body.generationConfig.thinkingConfig).toEqual(config);
});

test("search stands beside functions only for a model that allows both", () => {
  const tools = [{ kind: "function", name: "ls" }, { kind: "web_search" }];
  expect(send("gemini-3.5-flash", { tools }).body).toMatchObject({
    tools: [{}, { googleSearch: {} }],
    toolConfig: { includeServerSideToolInvocations: true },
  });
  expect(send("gemini-2.5-flash", { tools })).toMatchObject({ body: { tools: [{}] }, losses: ["tool:web_search"] });
  expect(send("gemini-2.5-flash", { tools: tools.slice(1) }).body.tools).toEqual([{ googleSearch: {} }]);
});

test("a model's name stays one segment of the path", () => {
  expect(send("models/../files?x=", {}).path).toBe("/models/..%2Ffiles%3Fx%3D:streamGenerateContent?alt=sse");
});

test.each([
  [429, { details: [{ retryDelay: "34.07s" }] }, "rate_limited", 34_070],
  [429, { message: "Please retry in 250ms." }, "rate_limited", 250],
  [
    429,
    { details: [{ retryDelay: "34s" }, { violations: [{ quotaId: "RequestsPerDay" }] }] },
    "quota_exhausted",
    undefined,
  ],
  [400, { message: "Thought signature is not valid" }, "state_refused", undefined],
  [400, { message: "Function call is missing a thought_signature" }, "invalid_request", undefined],
  [400, { details: [{ reason: "API_KEY_INVALID" }] }, "unauthenticated", undefined],
])("HTTP %i, %j", (status, error, kind, retryAfterMs) => {
  const failure = codec.classify(status, {}, JSON.stringify([{ error }]));
  expect([failure.kind, failure.retryAfterMs]).toEqual([kind, retryAfterMs]);
});
