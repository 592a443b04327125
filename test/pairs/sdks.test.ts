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
