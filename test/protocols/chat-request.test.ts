import { expect, test } from "vitest";
import { chatClient } from "../../src/protocols/chat/client.ts";
import { chatUpstreamFor } from "../../src/providers/quirks/chat.ts";
import { parseBody } from "../../src/wire/body.ts";
import { writeJson } from "../../src/wire/json-write.ts";

const user = { role: "user", content: "Go." };
const tools = [{ type: "function", function: { name: "ls" } }];
const call = { id: "a", type: "function", function: { name: "ls", arguments: "{}" } };

function decode(members: object | string, headers = {}) {
  const text = typeof members === "string" ? members : JSON.stringify({ model: "p/m", messages: [user], ...members });
  return chatClient.decode(parseBody(Buffer.from(text), "messages"), headers);
}

function encode(request, preset?, id = "m") {
  const codec = chatUpstreamFor({ type: "chat", preset, native: false, official: false, model: { id } });
  const { body, losses } = codec.encode(request, {});
  const text = writeJson(body).toString();
  return { text, body: JSON.parse(text), losses };
}

test("a Chat server gets the client's bytes", () => {
  const messages = `[{"role": "developer", "content": "\\u0041"},{"content": "", "role": "assistant", "x": 1.0}]`;
  const { text } = encode(decode(`{"model":"p/m","seed":9007199254740993,"messages":${messages}}`).request);
  expect(text).toContain(`"model":"m","seed":9007199254740993,"messages":${messages}`);
});

test("a message keeps its unknown fields when its reasoning is taken out and its call renamed", () => {
  const assistant = {
    role: "assistant",
    content: "Hi",
    name: "bot",
    reasoning_content: "Hm.",
    tool_calls: [{ ...call, x: 1 }],
  };
  const { request } = decode({ messages: [assistant] });
  const [, message, toolCall] = request.items;
  expect(encode({ ...request, items: [message, { ...toolCall, callId: "b" }] }).body.messages).toEqual([
    { role: "assistant", content: "Hi", name: "bot", tool_calls: [{ ...call, id: "b", x: 1 }] },
  ]);
});

test("the signature of Gemini's Chat endpoint goes out only while the call holds it", () => {
  const signed = { ...call, extra_content: { google: { thought_signature: "S1" } } };
  const { request } = decode({ messages: [{ role: "assistant", tool_calls: [signed] }] });
  const sentWith = (signature) =>
    encode({ ...request, items: [{ ...request.items[0], signature }] }).body.messages[0].tool_calls;
  expect([sentWith("S1"), sentWith(undefined)]).toEqual([[signed], [call]]);
});

test("a reasoning model of OpenAI's gets its limit renamed, and the parameters that it refuses are recorded", () => {
  const { body, losses } = encode(decode({ max_tokens: 9, temperature: 0, stop: "x" }).request, "azure", "gpt-5.5");
  expect(Object.keys(body).sort()).toEqual(["max_completion_tokens", "messages", "model", "stream", "stream_options"]);
  expect(losses).toEqual(["parameter:stop", "parameter:temperature"]);
});

test.each([
  [{ reasoning_effort: "high" }, { effort: "high" }],
  [{ reasoning: { max_tokens: 2000 } }, { budgetTokens: 2000 }],
  [{ reasoning: { enabled: false } }, { effort: "none" }],
  [{ thinking: { type: "disabled" }, reasoning_effort: "high" }, { effort: "none" }],
])("%j asks for %j", (members, reasoning) => {
  expect(decode(members).request.settings.reasoning).toMatchObject(reasoning);
});

const prompted = (content: string, more = {}) => ({ messages: [{ role: "system", content }, user], ...more });

test.each([
  [
    "opencode's turn",
    prompted("<env>\n  Working directory: C:\\a b\r\n</env>", { tools }),
    { "x-session-id": "s" },
    { thread: "s", purpose: "turn", workingDirectory: "C:\\a b" },
  ],
  [
    "opencode's sub-agent",
    {},
    { "x-session-id": "c", "x-parent-session-id": "s" },
    { thread: "s", agent: "c", purpose: "turn" },
  ],
  [
    "opencode's title",
    prompted("You are a title generator."),
    { "x-session-id": "s" },
    { thread: "s", purpose: "side" },
  ],
  [
    "pi's turn",
    prompted("Hi.\nCurrent working directory: /a", { tools }),
    {},
    { purpose: "turn", workingDirectory: "/a" },
  ],
  ["pi's compaction", prompted("You are a context summarization assistant."), {}, { purpose: "compaction" }],
  ["a shared cache key", { prompt_cache_key: "all" }, {}, { purpose: "turn" }],
])("%s is placed in its thread", (_, members, headers, hints) => {
  expect(decode(members, headers).hints).toEqual(hints);
});

test.each([
  ["deepseek", ""],
  ["kimi", " "],
])("%s gets its own stand-in for reasoning that is missing, and that is recorded", (preset, standIn) => {
  const sent = (more) => {
    const messages = [
      user,
      { role: "assistant", tool_calls: [call], ...more },
      { role: "tool", tool_call_id: "a", content: "" },
    ];
    const { body, losses } = encode(decode({ messages, tools }).request, preset);
    return [body.messages[1].reasoning_content, losses];
  };
  expect(sent({})).toEqual([standIn, ["reasoning:missing"]]);
  expect(sent({ reasoning_content: "Why." })).toEqual(["Why.", []]);
});
