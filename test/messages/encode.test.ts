import { describe, expect, test } from "vitest";
import { textMessage } from "../../src/conversation/items.ts";
import { RawJson } from "../../src/conversation/text.ts";
import { messagesClient } from "../../src/protocols/messages/client.ts";
import { messagesUpstreamFor } from "../../src/providers/quirks/messages.ts";
import { parseBody } from "../../src/wire/body.ts";
import { encoded, modelRequest } from "../support/codecs.ts";

const codecFor = (id) => messagesUpstreamFor({ type: "anthropic", native: false, official: false, model: { id } });
const hello = textMessage("user", "Hello");
const translated = (model, parts) => encoded(codecFor(model), modelRequest({ items: [hello], ...parts }));
const decodeText = (text) => messagesClient.decode(parseBody(Buffer.from(text), "messages"), {}).request;
const decode = (body) =>
  decodeText(JSON.stringify({ model: "alias", max_tokens: 32_000, messages: [user("Hi")], ...body }));
const relayed = (model, body) => encoded(codecFor(model), decode(body));
const user = (content) => ({ role: "user", content });
const assistant = (...content) => ({ role: "assistant", content });
const thinking = (signature) => ({ type: "thinking", thinking: "", signature });
const use = (id) => ({ type: "tool_use", id, name: "ls", input: {} });
const result = (id) => ({ type: "tool_result", tool_use_id: id, content: "ok" });
const mark = { type: "ephemeral" };
const ls = { kind: "function", name: "ls" };

describe("a Messages client's own request", () => {
  test("keeps its bytes, unknown fields and big numbers included", () => {
    const body = (model) =>
      `{"model":"${model}","max_tokens":9,"new":{"b": 1e3},"stream":true,"messages":[{"z":12345678901234567890, "role":"user","content":[{"type":"hologram"}]}]}`;
    expect(encoded(codecFor("claude-opus-5-6"), decodeText(body("alias"))).text).toBe(body("claude-opus-5-6"));
  });

  test("is fitted to an older model behind an alias, and keeps its last breakpoint", () => {
    const note = {
      role: "system",
      content: [{ type: "text", text: "Note", cache_control: mark }],
      output_config: { effort: "low" },
    };
    const { body } = relayed("claude-haiku-4-5", {
      max_tokens: 128_000,
      thinking: { type: "adaptive" },
      output_config: { effort: "high" },
      messages: [user("Hi"), note],
    });
    expect(body).toMatchObject({ max_tokens: 64_000, thinking: { type: "enabled", budget_tokens: 4096 } });
    expect(body.output_config.effort).toBeUndefined();
    const reminder = { type: "text", text: "<system-reminder>\nNote\n</system-reminder>", cache_control: mark };
    expect(body.messages).toEqual([user([{ type: "text", text: "Hi" }, reminder])]);
  });

  test("is fitted to a newer model, and what that costs is recorded", () => {
    const { body, losses } = relayed("claude-opus-5-6", {
      temperature: 1,
      thinking: { type: "enabled", budget_tokens: 2000 },
      tool_choice: { type: "any" },
    });
    expect(body.thinking.type).toBe("adaptive");
    expect([body.temperature, body.tool_choice]).toEqual([undefined, undefined]);
    expect(losses).toEqual(["parameter:temperature", "parameter:tool_choice"]);
  });

  test("loses its thinking budget while in a tool loop that another model began", () => {
    const loop = (...opening) => ({
      thinking: { type: "enabled", budget_tokens: 2000 },
      context_management: { edits: [{ type: "clear_thinking_20251015" }] },
      messages: [user("Hi"), assistant(...opening, use("a")), user([result("a")])],
    });
    expect(relayed("claude-sonnet-4-5", loop(thinking("S"))).body).toMatchObject(loop(thinking("S")));
    const { body } = relayed("claude-sonnet-4-5", loop());
    expect([body.thinking, body.context_management]).toEqual([undefined, undefined]);
  });

  test("shows the billing line to Claude alone, and unsigned thinking to others alone", () => {
    const system = [
      { type: "text", text: "x-anthropic-billing-header: cch=1;" },
      { type: "text", text: "Be brief." },
    ];
    const body = { system, messages: [user("Hi"), assistant(thinking(""), use("a")), user([result("a")])] };
    expect(relayed("claude-opus-5-6", body).body).toMatchObject({ system, messages: [{}, assistant(use("a")), {}] });
    expect(relayed("deepseek-chat", body).body).toMatchObject({ ...body, system: system.slice(1) });
  });

  test("gets a breakpoint only if it is a conversation and has set none", () => {
    const system = "Long instructions. ".repeat(300);
    const messages = [user("Hi"), assistant({ type: "text", text: "Hello" }), user("More")];
    const added = (body) => relayed("claude-opus-5-6", body).body.cache_control;
    expect(added({ system, messages })).toEqual(mark);
    expect(added({ system })).toBeUndefined();
    expect(added({ system: [{ type: "text", text: system, cache_control: mark }], messages })).toBeUndefined();
  });

  test("takes a spliced user message ahead of its closing system message", () => {
    const request = decode({ messages: [user("Hi"), { role: "system", content: "Note" }] });
    const items = [...request.items, { ...textMessage("user", "Also this"), spliced: true }];
    expect(encoded(codecFor("claude-opus-5-6"), { ...request, items }).body.messages).toEqual([
      user([
        { type: "text", text: "Hi" },
        { type: "text", text: "Also this" },
      ]),
      { role: "system", content: "Note" },
    ]);
  });

  test("a refusal's path leads to the block as it was sent", () => {
    const request = decode({
      messages: [user("Hi"), assistant(thinking(""), thinking("A"), thinking("B"), use("a")), user([result("a")])],
    });
    const { locate } = codecFor("claude-opus-5-6").encode(request, {});
    const named = (path) => locate?.({ kind: "state_refused", message: `${path}: Invalid \`signature\`` });
    expect(named("messages.1.content.1")).toMatchObject({ seal: "B" });
    expect([named("messages.9.content.0"), named("somewhere")]).toEqual([undefined, undefined]);
  });
});

describe("another protocol's request", () => {
  test.each([
    ["claude-opus-5-6", "xhigh", { type: "adaptive", display: "summarized" }, "xhigh"],
    ["claude-opus-5-6", "none", undefined, "low"],
    ["claude-sonnet-5-5", "none", { type: "between_tools" }, "low"],
    ["anthropic/claude-sonnet-4.6", "xhigh", { type: "adaptive", display: "summarized" }, "high"],
    ["claude-opus-4-7", "none", { type: "disabled" }, undefined],
    ["claude-opus-4-5-20251101", "minimal", { type: "enabled", budget_tokens: 1024 }, "low"],
    ["claude-opus-4-20250514", "max", { type: "enabled", budget_tokens: 24_000 }, undefined],
    ["claude-3-5-haiku-latest", "high", undefined, undefined],
  ])("%s at effort %s", (model, effort, thinking, sent) => {
    const { body } = translated(model, { settings: { reasoning: { effort } } });
    expect([body.thinking, body.output_config?.effort]).toEqual([thinking, sent]);
  });

  test("is cached at its instructions, at the last turn's end and at its own", () => {
    const exchange = [hello, textMessage("assistant", "Hi")];
    const { body } = translated("claude-opus-5-6", {
      system: ["A"],
      items: [textMessage("developer", "B"), ...exchange, ...exchange, hello],
    });
    expect(body.system).toEqual([
      { type: "text", text: "A" },
      { type: "text", text: "B", cache_control: mark },
    ]);
    expect(body.messages.map((message) => "cache_control" in message.content[0])).toEqual([
      false,
      false,
      true,
      false,
      true,
    ]);
  });

  test("survives a history of blank text, broken arguments and unreadable media", () => {
    const svg = { type: "image", source: { type: "base64", mediaType: "image/svg+xml", data: "PHN2Zy8+" } };
    const items = [
      textMessage("assistant", " \n"),
      { type: "tool_call", kind: "function", callId: "a", name: "ls", input: '{"path":' },
      { type: "tool_result", callId: "a", parts: [svg] },
    ];
    const { body, losses } = translated("claude-opus-5-6", { items });
    expect(body.messages.map((message) => message.role)).toEqual(["user", "assistant", "user"]);
    expect(body.messages[1].content).toEqual([{ ...use("a"), input: { invalid_json: '{"path":' } }]);
    expect(body.messages[2].content[0].content[0].text).toMatch(/image was left out/);
    expect(losses).toEqual(["part:image"]);
  });

  test("has a union at a schema's root merged into one object", () => {
    const branch = (kind, own) => ({
      properties: { kind: { const: kind }, [own]: { type: "string" } },
      required: ["kind", own],
    });
    const schema = RawJson.of(
      JSON.stringify({ oneOf: [branch("a", "x"), { $ref: "#/$defs/b" }], $defs: { b: branch("b", "y") } }),
    );
    const sent = translated("claude-opus-5-6", { tools: [{ ...ls, schema }] }).body.tools[0].input_schema;
    const properties = {
      kind: { anyOf: [{ const: "a" }, { const: "b" }] },
      x: { type: "string" },
      y: { type: "string" },
    };
    expect(sent).toEqual({ type: "object", properties, required: ["kind"], $defs: expect.anything() });
  });

  test("gives up a thinking budget before a forced tool", () => {
    const settings = { reasoning: { effort: "high" }, toolChoice: { type: "tool", name: "ls" }, temperature: 1.7 };
    const { body, losses } = translated("claude-sonnet-4-5", { tools: [ls], settings });
    expect([body.thinking, body.tool_choice, body.temperature]).toEqual([undefined, { type: "tool", name: "ls" }, 1]);
    expect(losses).toEqual(["parameter:reasoning", "parameter:temperature"]);
  });
});
