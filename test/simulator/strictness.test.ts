import { describe, expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../src/simulator/index.ts";
import { createAgent } from "../support/agents.ts";

/** What is wrong, the edit that makes it so, and the refusal's words or the count that must notice. */
type Case = [string, (body: any) => unknown, RegExp | "droppedReasoning" | "silentDrops"];

const CALL = { calls: [{ name: "ls" }] };
const set = (pick: (body: any) => any, members: object) => (body) => Object.assign(pick(body), members);
const top = (members: object) => set((body) => body, members);

/** Takes one step with a simulator, and returns a way to send it the next request, edited. */
async function afterOneCall(options, protocol, model) {
  const sim = await startSimulator(options);
  onTestFinished(() => sim.close());
  sim.reply(CALL);
  const agent = createAgent(protocol, { baseUrl: sim.baseUrl, model, apiKey: "key-a", system: "Be brief." });
  const post = (path: string, body: object, key = "key-a") => {
    const headers = { authorization: `Bearer ${key}`, "anthropic-version": "2023-06-01" };
    return fetch(`http://127.0.0.1:${sim.port}${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  };
  await agent.run("Go.");
  expect([sim.problems, sim.requests.length]).toEqual([[], 2]);
  const { path, body } = sim.requests[1];
  return {
    sim,
    body: structuredClone(body) as any,
    send: async (edited, key?) => (await post(path, edited, key)).text(),
  };
}

function expectNoticed(sim, sign: Case[2]) {
  if (typeof sign === "string") expect(sim.counts).toMatchObject({ refusals: 0, [sign]: 1 });
  else expect(sim.refusals).toEqual([expect.stringMatching(sign)]);
}

function refuses(options, protocol, model: string, cases: Case[]) {
  test.each(cases)("%s", async (_, edit, sign) => {
    const { sim, body, send } = await afterOneCall(options, protocol, model);
    edit(body);
    await send(body);
    expectNoticed(sim, sign);
  });
}

describe("the OpenAI simulator notices", () => {
  refuses({ type: "openai" }, "responses", "gpt-5.5", [
    ["a blob that it did not issue", set((body) => body.input[1], { encrypted_content: "x" }), /could not be verified/],
    ["a blob under a new id", set((body) => body.input[1], { id: "rs_new" }), /item_id did not match/],
    ["an id without its blob", set((body) => body.input[1], { encrypted_content: null }), /not persisted/],
    ["reasoning without its successor", (body) => body.input.splice(2), /required following item/],
    ["a result without its call", set((body) => body.input[3], { call_id: "other" }), /No tool call found/],
    ["a call without its result", (body) => body.input.pop(), /No tool output found/],
    ["an id with the wrong prefix", set((body) => body.input[2], { id: "toolu_1" }), /begins with 'fc'/],
    ["an illegal tool name", set((body) => body.tools[0], { name: "a.b" }), /does not match pattern/],
    ["another protocol's parameter", top({ max_tokens: 5 }), /Unknown parameter/],
    ["a temperature for a reasoning model", top({ temperature: 0.2 }), /Unsupported parameter/],
    ["dropped reasoning", (body) => body.input.splice(1, 1), "droppedReasoning"],
    ["another model family's reasoning", top({ model: "gpt-6" }), "silentDrops"],
  ]);

  test("another account's blob", async () => {
    const { sim, body, send } = await afterOneCall({ type: "openai" }, "responses", "gpt-5.5");
    expect(await send(body, "key-b")).toContain("organization_id did not match");
    expect(sim.counts.foreignValues).toBe(1);
  });
});

describe("the Anthropic simulator notices", () => {
  const thinking = (body) => body.messages[1].content[0];
  refuses({ type: "anthropic" }, "messages", "claude-opus-5-6", [
    ["a signature that it did not issue", set(thinking, { signature: "x" }), /Invalid `signature`/],
    ["edited thinking", set(thinking, { thinking: "Other." }), /cannot be modified/],
    ["a changed system prompt", top({ system: "Be long." }), /bound to a different conversation/],
    ["a tool that was removed", (body) => body.tools.pop(), /bound to a different conversation/],
    ["a call without its result", set((body) => body.messages[2], { content: "Hi." }), /without `tool_result`/],
    ["blank text", set((body) => body.messages[0].content[0], { text: " " }), /non-whitespace/],
    ["a choice at a schema's root", set((body) => body.tools[0].input_schema, { anyOf: [] }), /top level/],
    ["a thinking budget on a new model", top({ thinking: { type: "enabled", budget_tokens: 2000 } }), /not supported/],
    ["too many output tokens", top({ max_tokens: 500_000 }), /maximum allowed/],
    ["a prefill", (body) => body.messages.push({ role: "assistant", content: "So" }), /prefill/],
    ["dropped thinking", (body) => body.messages[1].content.shift(), "droppedReasoning"],
  ]);
});

describe("the Chat simulators notice", () => {
  const assistant = (body) => body.messages[2];
  refuses({ type: "chat", flavour: "deepseek" }, "chat", "deepseek-v4-pro", [
    ["missing reasoning", set(assistant, { reasoning_content: undefined }), /must be passed back/],
    ["a blank in place of real reasoning", set(assistant, { reasoning_content: "" }), "droppedReasoning"],
    ["the developer role", set((body) => body.messages[0], { role: "developer" }), /not one of/],
    ["a call without its result", (body) => body.messages.pop(), /must be followed by tool messages/],
    ["an image in a result", set((body) => body.messages[3], { content: [{ type: "image_url" }] }), /only allowed/],
    ["an empty list of tools", top({ tools: [] }), /empty array/],
  ]);
  refuses({ type: "chat", flavour: "kimi" }, "chat", "kimi-k2.6", [
    ["empty reasoning on a call", set(assistant, { reasoning_content: "" }), /reasoning_content is missing/],
  ]);
});

async function postTo(sim, path: string, body: object) {
  const headers = { authorization: "Bearer key-a", "x-goog-api-key": "key-a" };
  return (await fetch(sim.baseUrl + path, { method: "POST", headers, body: JSON.stringify(body) })).text();
}

describe("the Codex backend's simulator refuses", () => {
  test.each<Case>([
    ["storing", top({ store: true }), /Store must be set to false/],
    ["a reply that is not streamed", top({ stream: false }), /Stream must be set to true/],
    ["a limit on output", top({ max_output_tokens: 100 }), /Unsupported parameter/],
    ["a system message", set((body) => body.input[0], { role: "system" }), /System messages/],
  ])("%s", async (_, edit, sign) => {
    const sim = await startSimulator({ type: "chatgpt" });
    onTestFinished(() => sim.close());
    const body = { model: "gpt-5.5", store: false, stream: true, input: [{ role: "user", content: "Go." }] };
    edit(body);
    await postTo(sim, "/responses", body);
    expectNoticed(sim, sign);
  });
});

describe("the Gemini simulator notices", () => {
  const call = (body) => body.contents[1].parts[0];
  const declaring = (declaration: object) => top({ tools: [{ functionDeclarations: [declaration] }] });
  test.each<Case>([
    ["a missing signature", set(call, { thoughtSignature: undefined }), /missing a thought_signature/],
    ["a signature that it did not issue", set(call, { thoughtSignature: "eA==" }), /Corrupted thought signature/],
    [
      "a dummy in place of a real one",
      set(call, { thoughtSignature: "skip_thought_signature_validator" }),
      "droppedReasoning",
    ],
    ["a call without its response", (body) => body.contents.pop(), /number of function response parts/],
    [
      "a response under another name",
      set((body) => body.contents[2].parts[0].functionResponse, { name: "x" }),
      "silentDrops",
    ],
    ["a field that it does not know", top({ store: false }), /Unknown name/],
    [
      "JSON Schema in `parameters`",
      declaring({ name: "ls", parameters: { additionalProperties: false } }),
      /Unknown name/,
    ],
    ["a name that starts with a digit", declaring({ name: "7z" }), /Invalid function name/],
  ])("%s", async (_, edit, sign) => {
    const sim = await startSimulator({ type: "gemini" });
    onTestFinished(() => sim.close());
    sim.reply(CALL);
    const path = "/models/gemini-3-pro-preview:generateContent";
    const contents: any[] = [{ role: "user", parts: [{ text: "Go." }] }];
    const { content } = JSON.parse(await postTo(sim, path, { contents })).candidates[0];
    const functionResponse = { id: content.parts[0].functionCall.id, name: "ls", response: { output: "ok" } };
    const body = { contents: [...contents, content, { role: "user", parts: [{ functionResponse }] }] };
    await postTo(sim, path, body);
    expect(sim.problems).toEqual([]);
    edit(body);
    await postTo(sim, path, body);
    expectNoticed(sim, sign);
  });
});
