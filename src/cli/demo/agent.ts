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

const tool = (name: string) => ({
  type: "function",
  function: {
    name,
    description: "Pretends to run a command.",
    parameters: { type: "object", properties: { command: { type: "string", minLength: 1 } }, required: ["command"] },
  },
});

const instructions = (thread: string, branch: string) => ({
  role: "system",
  content: `Session: ${thread}\nCurrent branch: ${branch}\n${INSTRUCTIONS}`,
});

export interface Stage {
  readonly gateway: GatewayClient;
  readonly signal: AbortSignal;
  pause(ms: number): void;
}

/** Plays a story through the gateway's own routes, as a Chat Completions client. */
export async function playStory({ gateway, signal, pause }: Stage, story: Story, thread: string) {
  const headers = { "x-throughline-thread": thread, "x-throughline-project": story.project };
  const messages: object[] = [instructions(thread, "main")];
  const tools = [tool(DEMO_TOOL)];
  for (const { model, prompt, steer, pauseMinutes = 0, newTool, branch } of story.runs) {
    pause(pauseMinutes * 60_000);
    if (newTool) tools.push(tool(newTool));
    if (branch) messages[0] = instructions(thread, branch);
    messages.push({ role: "user", content: prompt });
    for (let step = 1; step <= MAX_STEPS; step++) {
      const body = { model, messages, tools, reasoning_effort: "medium" };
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
