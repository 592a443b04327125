import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { describePairs, useGateway } from "./pairs.ts";

const gateway = useGateway();

const schema = { type: "object", properties: { path: { type: "string" } } } as const;
const options = { apiKey: "unused", maxRetries: 0 };

/** Each takes one step with an SDK's stream helper, and replays the SDK's own objects as its documentation shows. */
const steps = {
  async responses(model: string, input: any[]) {
    const client = new OpenAI({ ...options, baseURL: `${gateway().url}/v1` });
    const tools: any = [{ type: "function", name: "read", parameters: schema, strict: false }, { type: "web_search" }];
    const response = await client.responses.stream({ model, input, tools, store: false }).finalResponse();
    if (response.error) throw new Error(response.error.message);
    const calls = response.output.filter((item) => item.type === "function_call");
    input.push(
      ...response.output,
      ...calls.map(({ call_id }) => ({ type: "function_call_output", call_id, output: "ok" })),
    );
    return { text: response.output_text, args: calls.map((call) => JSON.parse(call.arguments)) };
  },
  async messages(model: string, messages: any[]) {
    const client = new Anthropic({ ...options, baseURL: gateway().url });
    const tools: any = [
      { name: "read", input_schema: schema },
      { type: "web_search_20250305", name: "web_search" },
    ];
    const { content } = await client.messages.stream({ model, messages, tools, max_tokens: 9999 }).finalMessage();
    const calls = content.filter((block) => block.type === "tool_use");
    const results = calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: "ok" }));
    messages.push({ role: "assistant", content }, ...(calls.length > 0 ? [{ role: "user", content: results }] : []));
    return { text: content.map((block: any) => block.text ?? "").join(""), args: calls.map((call) => call.input) };
  },
  async chat(model: string, messages: any[]) {
    const client = new OpenAI({ ...options, baseURL: `${gateway().url}/v1` });
    const tools: any = [{ type: "function", function: { name: "read", parameters: schema } }];
    const stream = client.chat.completions.stream({ model, messages, tools, web_search_options: {} });
    const { message } = (await stream.finalChatCompletion()).choices[0];
    const calls: any[] = message.tool_calls ?? [];
    messages.push(message, ...calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: "ok" })));
    return { text: message.content ?? "", args: calls.map((call) => JSON.parse(call.function.arguments)) };
  },
};

describePairs(
  ({ client, start }) => {
    test("the SDK's stream helper accepts every kind of reply, and what it keeps can be sent back", async () => {
      const { sim, agent } = await start();
      const history = [{ role: "user", content: `Go, ${agent.model}.` }];
      const step = () => steps[client](agent.model, history);
      const ask = (content: string) => history.push({ role: "user", content }) && step();
      const args = [{ path: "a path that is long enough for several deltas" }, {}];
      const reasoning = "A thought that is long enough to come in several deltas.";

      sim.reply({ reasoning, text: "Reading both.", calls: args.map((one) => ({ name: "read", args: one })) });
      expect(await step()).toEqual({ text: "Reading both.", args });
      sim.reply({
        items: [
          { reasoning: "Hidden.", redacted: true },
          { text: "One." },
          { reasoning: "More." },
          { text: `Two, ${agent.model}.` },
        ],
      });
      expect((await step()).text).toMatch(/^One\.\s*Two, \S+$/);
      sim.reply({ search: "node releases", text: "Found." });
      expect((await ask("Search.")).text).toBe("Found.");
      sim.reply({ text: "So far", stop: "length" });
      expect((await ask("More.")).text).toBe("So far");
      sim.reply({ text: "Half", fault: { type: "server_error", afterItems: 2 } });
      await expect(ask("Again.")).rejects.toThrow(/error/i);
    });
  },
  [true],
);

const said = { type: "message", role: "assistant", content: [{ type: "output_text", text: "Hi." }] };
const called = { type: "function_call", call_id: "c1", name: "read", arguments: '{"path":"a"}' };
const saying = { type: "response.output_text.delta", delta: "Hi." };
const finished = (item) => ({ type: "response.output_item.done", item });
const toolUse = { type: "tool_use", id: "c1", name: "read", input: { path: "a" } };
const message = { content: "Hi.", tool_calls: [{ id: "c1", function: { name: "read", arguments: '{"path":"a"}' } }] };
const parts = [{ text: "Hi." }, { functionCall: { name: "read", args: { path: "a" } } }];
const candidate = { candidates: [{ content: { parts }, finishReason: "STOP" }] };

/** The same reply, from servers that say as little as they can, or that ignore `stream`. */
const TERSE = {
  responses: [
    {
      frames: [
        { type: "response.created", response: { id: "r" } },
        saying,
        finished(said),
        finished(called),
        { type: "response.completed" },
      ],
    },
    { frames: [saying, { type: "response.completed", response: { output: [said, called] } }] },
    { frames: [saying, { ...finished(called), output_index: 1 }, { type: "response.completed", response: {} }] },
    { body: { output: [said, called] } },
  ],
  messages: [{ body: { content: [{ type: "text", text: "Hi." }, toolUse], stop_reason: "tool_use" } }],
  gemini: [{ body: candidate }, { body: [candidate] }],
  chat: [{ frames: [{ choices: [{ delta: message, finish_reason: "stop" }] }] }, { body: { choices: [{ message }] } }],
};

describePairs(
  ({ client, upstream, start }) => {
    test("it accepts the reply of a terse server too, and an error in the body of a 200 keeps its words", async () => {
      const { sim, agent } = await start();
      const step = () => steps[client](agent.model, [{ role: "user", content: "Go." }]);
      for (const reply of TERSE[upstream.protocol]) {
        sim.fail({ type: "raw", status: 200, ...reply });
        expect(await step()).toEqual({ text: "Hi.", args: [{ path: "a" }] });
      }
      sim.fail({ type: "raw", status: 200, body: { error: { message: "No model is loaded." } } });
      await expect(step()).rejects.toThrow("No model is loaded.");
    });
  },
  [true],
);
