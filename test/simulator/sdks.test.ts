import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { flavours } from "../../src/simulator/chat/flavours.ts";
import { startSimulator } from "../../src/simulator/index.ts";

const TEXT = "I will look at both of them, one after the other.";
const ARGS = { path: "a rather long path, so that it takes several deltas" };
const schema = { type: "object", properties: { path: { type: "string" } } } as const;

async function start(options) {
  const sim = await startSimulator(options);
  onTestFinished(() => sim.close());
  sim.reply({ reasoning: "Two reads.", text: TEXT, calls: [{ name: "read", args: ARGS }] }, "Done.");
  return sim;
}

test.each(["openai", "chatgpt"])(
  "the openai package reads a Responses stream from %s, and replays it",
  async (type) => {
    const sim = await start({ type });
    const client = new OpenAI({ baseURL: sim.baseUrl, apiKey: "key", maxRetries: 0 });
    const input: any[] = [{ role: "user", content: "Go." }];
    const tools: any = [{ type: "function", name: "read", parameters: schema, strict: false }];
    const ask = () => client.responses.stream({ model: "gpt-5.5", store: false, input, tools });

    // The Codex backend leaves the final output empty.
    await ask()
      .on("response.output_item.done", ({ item }) => input.push(item))
      .finalResponse();
    expect(input.slice(1)).toMatchObject([
      { type: "reasoning", encrypted_content: sim.issued.find(({ kind }) => kind === "reasoning")!.value },
      { content: [{ text: TEXT }] },
      { arguments: JSON.stringify(ARGS) },
    ]);
    input.push({ type: "function_call_output", call_id: input[3].call_id, output: "ok" });
    expect((await ask().finalResponse()).status).toBe("completed");
    expect(sim.problems).toEqual([]);
  },
);

test.each(Object.keys(flavours))("the openai package reads a Chat stream from %s", async (flavour) => {
  const sim = await start({ type: "chat", flavour });
  const client = new OpenAI({ baseURL: sim.baseUrl, apiKey: "key", maxRetries: 0 });
  const stream = client.chat.completions.stream({
    model: "m",
    messages: [{ role: "user", content: "Go." }],
    stream_options: { include_usage: true },
  });
  expect(await stream.finalChatCompletion()).toMatchObject({
    choices: [
      { message: { content: TEXT, tool_calls: [{ function: { name: "read", arguments: JSON.stringify(ARGS) } }] } },
    ],
    usage: { prompt_tokens: sim.requests[0].usage!.input },
  });
});

test("Anthropic's package reads a Messages stream, and replays it", async () => {
  const sim = await start({ type: "anthropic" });
  const client = new Anthropic({ baseURL: sim.baseUrl, apiKey: "key", maxRetries: 0 });
  const messages: any[] = [{ role: "user", content: "Go." }];
  const tools = [{ name: "read", input_schema: schema }];
  const ask = () =>
    client.messages.stream({ model: "claude-opus-5-6", max_tokens: 999, messages, tools }).finalMessage();

  const { content }: any = await ask();
  expect(content).toMatchObject([{ signature: sim.issued[0].value }, { text: TEXT }, { input: ARGS }]);
  messages.push({ role: "assistant", content });
  messages.push({ role: "user", content: [{ type: "tool_result", tool_use_id: content[2].id, content: "ok" }] });
  expect((await ask()).stop_reason).toBe("end_turn");
  expect(sim.problems).toEqual([]);
});

test("Google's package reads a Gemini stream, and replays it", async () => {
  const sim = await start({ type: "gemini" });
  const client = new GoogleGenAI({
    apiKey: "key",
    vertexai: false,
    httpOptions: { baseUrl: new URL(sim.baseUrl).origin },
  });
  const tools = [{ functionDeclarations: [{ name: "read", parametersJsonSchema: schema }] }];
  const contents = [];
  async function send(part) {
    contents.push({ role: "user", parts: [part] });
    const request = { model: "gemini-3-pro-preview", contents, config: { tools } };
    const parts = [];
    for await (const chunk of await client.models.generateContentStream(request)) {
      parts.push(...chunk.candidates![0].content!.parts!.filter((one) => one.text !== "" || one.thoughtSignature));
    }
    contents.push({ role: "model", parts });
    return { parts, text: parts.map((part) => (part.thought ? "" : (part.text ?? ""))).join("") };
  }

  const { parts, text } = await send({ text: "Go." });
  const { functionCall, thoughtSignature } = parts.find((part) => part.functionCall);
  expect([text, functionCall.args, thoughtSignature]).toEqual([TEXT, ARGS, sim.issued[0].value]);
  const functionResponse = { id: functionCall.id, name: "read", response: { output: "ok" } };
  expect((await send({ functionResponse })).text).toBe("Done.");
  expect(sim.problems).toEqual([]);
});
