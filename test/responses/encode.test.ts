import { describe, expect, test } from "vitest";
import { applyNativeRules } from "../../src/protocols/responses/native.ts";
import { writeJson } from "../../src/wire/json-write.ts";
import { decode, message, sent, upstream } from "./codec.ts";

const chatgpt = upstream("gpt-5.5", { type: "chatgpt" });
const user = { role: "user", content: "go" };
const reasoning = { id: "rs_1", type: "reasoning", summary: [], encrypted_content: "gAAAblobAAZ" };
const call = { id: "fc_1", type: "function_call", call_id: "c1", name: "f", arguments: "{}" };
const result = { type: "function_call_output", call_id: "c1", output: "ok" };

const encode = (body, codec = upstream()) => codec.encode(decode(body).request, {});

/** As a request from another protocol arrives: with no bytes of its own. */
function translate(body, codec = upstream()) {
  const { request } = decode(body);
  const items = request.items.map((item) => ({ ...item, id: undefined, wire: undefined }));
  return codec.encode({ ...request, items, wire: undefined }, {});
}

describe("a request of the same protocol", () => {
  test("keeps its bytes", () => {
    const item = '{"type":"future", "n":12345678901234567890,"2":"\\u00e9"}';
    const text = String(writeJson(encode(`{"model":"x/y","seed2":1.0,"input":[${item}]}`).body));
    expect(text).toBe(`{"model":"gpt-5.5","seed2":1.0,"stream":true,"input":[${item}]}`);
  });

  test("loses only the ids that would be refused", () => {
    const ours = message("a", "msg_tl0123456789abcdef01234567");
    const input = [user, reasoning, call, result, ours, { ...user, id: "odd.id" }, reasoning, user];
    const ids = sent(encode({ input })).input.map((item) => item.id);
    expect(ids).toEqual([undefined, "rs_1", "fc_1", undefined, undefined, undefined, undefined, undefined]);
  });

  test("reasoning without a blob goes only to a server that reads it as text", () => {
    const local = {
      id: "rs_local1",
      type: "reasoning",
      status: "completed",
      content: [{ type: "reasoning_text", text: "x" }],
    };
    const body = { store: false, input: [user, local, message("a")] };
    for (const codec of [chatgpt, upstream()]) expect(sent(encode(body, codec)).input).toEqual([user, message("a")]);
    const open = sent(encode(body, upstream("gpt-oss", { official: false })));
    expect(open.input[1]).toEqual({ type: "reasoning", summary: [], content: local.content });
  });

  test("meets the Codex backend's contract", () => {
    const input = [{ role: "system", content: "rules" }, user];
    const encoded = encode({ input, max_output_tokens: 99, metadata: {}, service_tier: "flex", store: true }, chatgpt);
    expect(sent(encoded)).toEqual({
      model: "gpt-5.5",
      store: false,
      stream: true,
      input: [{ role: "developer", content: "rules" }, user],
    });
    expect(encoded.losses).toEqual(["parameter:max_output_tokens", "parameter:metadata", "parameter:service_tier"]);
  });

  test.each([
    ["gpt-5.5", "minimal", { reasoning: { effort: "low" } }],
    ["gpt-5.5", "none", { reasoning: { effort: "none" }, temperature: 0.2 }],
    ["o3", "max", { reasoning: { effort: "high" } }],
    ["gpt-4.1", "high", { temperature: 0.2 }],
    ["house-model", "max", { reasoning: { effort: "max" }, temperature: 0.2 }],
  ])("%s takes effort %s as %j", (model, effort, expected) => {
    const { reasoning, temperature } = sent(encode({ reasoning: { effort }, temperature: 0.2 }, upstream(model)));
    expect({ reasoning, temperature }).toEqual(expected);
  });

  test("gets the gateway's tools where the client put its own", () => {
    const withRecall = (body) => {
      const { request } = decode(body);
      const wire = { ...request.wire!, addedTools: [{ kind: "function" as const, name: "recall" }] };
      return sent(upstream().encode({ ...request, wire }, {}));
    };
    expect(withRecall({ tools: [{ type: "web_search" }] }).tools).toMatchObject([
      { type: "web_search" },
      { name: "recall" },
    ]);
    const lite = withRecall({ input: [{ type: "additional_tools", role: "developer", tools: [] }, user] });
    expect(lite.tools).toBeUndefined();
    expect(lite.input[1]).toMatchObject({ type: "additional_tools", tools: [{ name: "recall" }] });
  });
});

describe("a request from another protocol", () => {
  test("keeps optional parameters optional, and calls in parallel unless told not to", () => {
    const parameters = { type: "object", properties: { q: {}, limit: {} }, required: ["q"] };
    const tools = [
      { type: "function", name: "a", parameters },
      { type: "function", name: "b", strict: true },
    ];
    expect(sent(translate({ tools }))).toMatchObject({
      tools: [{ strict: false, parameters }, { strict: true }],
      parallel_tool_calls: true,
      store: false,
    });
    expect(sent(translate({ tools, parallel_tool_calls: false })).parallel_tool_calls).toBe(false);
  });

  test("carries media, also in a tool's result", () => {
    const image = { type: "input_image", image_url: `data:image/png;base64,${"A".repeat(200)}`, detail: "low" };
    const file = { type: "input_file", filename: "a.pdf", file_data: "data:application/pdf;base64,QQ==" };
    const output = [{ type: "input_text", text: "see" }, image];
    const { input } = sent(translate({ input: [{ role: "user", content: [file] }, call, { ...result, output }] }));
    expect([input[0].content, input[2].output]).toEqual([[file], output]);
  });

  test("stays within the model's limits", () => {
    const codec = upstream("m", { model: { id: "m", maxOutputTokens: 1000 } });
    const limit = (max_output_tokens) => sent(translate({ max_output_tokens }, codec)).max_output_tokens;
    expect([limit(1), limit(500), limit(128_000)]).toEqual([16, 500, 1000]);
    expect(sent(translate({ prompt_cache_key: "k".repeat(200) })).prompt_cache_key).toHaveLength(64);
  });
});

describe("the native backend's rules", () => {
  const long = { ...message("x".repeat(5000)) };
  const encoded = encode({ prompt_cache_key: "k", input: [user, reasoning, call, result, long] }, chatgpt);

  test.each([
    ["as encoded", encoded],
    ["after a hook", { ...encoded, body: { ...sent(encoded), temperature: 1, store: true } }],
  ])("drop item ids and refused parameters, and keep blobs, call ids and the cache key, %s", (_, request) => {
    const ruled = applyNativeRules(request, { turnScoped: false, turn: "t1" });
    const input = [user, reasoning, call, result, long].map((item) => ({ ...item, id: undefined }));
    expect(sent(ruled)).toEqual({ model: "gpt-5.5", prompt_cache_key: "k", store: false, stream: true, input });
    expect(ruled.headers).toBeUndefined();
  });

  test("give a turn-scoped request its own id and no cache key", () => {
    const ruled = applyNativeRules(encoded, { turnScoped: true, turn: "t1" });
    expect([sent(ruled).prompt_cache_key, ruled.headers]).toEqual([undefined, { "x-client-request-id": "t1" }]);
  });
});

test("a refusal is traced to its item by id or by the ends of its blob", () => {
  const other = { ...reasoning, id: "rs_12", encrypted_content: "gAAAotherBBZ" };
  const encoded = encode({ input: [user, reasoning, other, call, result] });
  const named = (message) => encoded.locate?.({ kind: "state_refused", message })?.id;
  expect(named("The encrypted content for item rs_12 could not be verified.")).toBe("rs_12");
  expect(named("The encrypted content gAAA...bAAZ could not be verified.")).toBe("rs_1");
  expect(named("The encrypted content gAAA...Z could not be verified.")).toBeUndefined();
});
