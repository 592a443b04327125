import { ARGUMENTS, reasoningValue, STOCK_TEXT, THOUGHT, TOOL } from "../content.ts";
import { type Client, entries, PARAMETERS } from "./client.ts";

interface Item {
  readonly type: string;
  readonly call_id: string;
  readonly name: string;
  readonly arguments: string;
}

/** As Codex: nothing is stored, and each finished item goes back into the history. */
export const responses: Client = {
  name: "Responses",
  path: "/v1/responses",
  textDelta: "response.output_text.delta",
  headers: (thread) => ({ "session-id": thread, "thread-id": thread }),

  envelope({ model, instructions, tools, prompt }, thread) {
    const input = [{ type: "message", role: "user", content: [{ type: "input_text", text: prompt }] }];
    const rest = {
      tools: tools.map((tool) => ({ type: "function", ...tool, strict: false, parameters: PARAMETERS })),
      tool_choice: "auto",
      parallel_tool_calls: true,
      reasoning: { effort: "medium", summary: "auto" },
      store: false,
      stream: true,
      include: ["reasoning.encrypted_content"],
      prompt_cache_key: thread,
    };
    const head = JSON.stringify({ model, instructions, input }).slice(0, -2);
    return [Buffer.from(head), Buffer.from(`],${JSON.stringify(rest).slice(1)}`)];
  },

  step({ items, call }, output) {
    const bytes = entries([...items, { type: "function_call_output", call_id: call?.id, output }]);
    return { bytes, last: bytes };
  },

  read(events) {
    const items: Item[] = [];
    let text = "";
    let endings = 0;
    for (const data of events) {
      const event = JSON.parse(data);
      if (event.type === "response.output_text.delta") text += event.delta;
      else if (event.type === "response.output_item.done") items.push(event.item);
      else if (event.type === "response.completed") endings++;
    }
    const call = items.find((item) => item.type === "function_call");
    return {
      items,
      text,
      call: call && { id: call.call_id, name: call.name, input: call.arguments },
      complete: endings === 1,
    };
  },

  invent(serial) {
    const call = { id: `call_${serial.repeat(2)}`, name: TOOL, input: ARGUMENTS };
    const text = `${serial} ${STOCK_TEXT}`;
    const summary = [{ type: "summary_text", text: THOUGHT }];
    const items = [
      { type: "reasoning", summary, encrypted_content: reasoningValue(serial) },
      { type: "message", role: "assistant", content: [{ type: "output_text", text }] },
      { type: "function_call", call_id: call.id, name: TOOL, arguments: ARGUMENTS },
    ];
    return { items, text, call, complete: true };
  },
};
