import type { GatewayClient } from "../gateway-client.ts";
import { DEMO_TOOL } from "./providers.ts";
import type { Story } from "./stories.ts";

interface Completion {
  choices: [{ message: { tool_calls?: { id: string }[] } }];
}

/** As long as a real agent's, so that providers cache it. */
const INSTRUCTIONS = "You are a simulated coding agent, playing a part in a demo. ".repeat(400);
const OUTPUT_LINE = "(simulated output of the command)\n";
const MAX_STEPS = 12;

const TOOLS = [
  {
    type: "function",
    function: {
      name: DEMO_TOOL,
      description: "Pretends to run a command.",
      parameters: { type: "object", properties: { command: { type: "string" } }, required: ["command"] },
    },
  },
];

/** Plays a story through the gateway's own routes, as a Chat Completions client. */
export async function playStory(gateway: GatewayClient, story: Story, thread: string, signal: AbortSignal) {
  const headers = { "x-throughline-thread": thread, "x-throughline-project": story.project };
  const messages: object[] = [{ role: "system", content: INSTRUCTIONS }];
  for (const { model, prompt, steer } of story.runs) {
    messages.push({ role: "user", content: prompt });
    for (let step = 1; step <= MAX_STEPS; step++) {
      const body = { model, messages, tools: TOOLS, reasoning_effort: "medium" };
      const reply = await gateway.call<Completion>("POST", "/v1/chat/completions", { body, headers, signal });
      const { message } = reply.choices[0];
      messages.push(message);
      if (!message.tool_calls?.length) break;
      for (const { id } of message.tool_calls) {
        messages.push({ role: "tool", tool_call_id: id, content: OUTPUT_LINE.repeat(20 * step) });
      }
      if (steer && step === 1) {
        await gateway.call("POST", `/api/threads/${thread}/inbox`, { body: { text: steer }, signal });
      }
    }
  }
}
