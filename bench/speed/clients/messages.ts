import { ARGUMENTS, reasoningValue, STOCK_TEXT, THOUGHT, TOOL } from "../content.ts";
import { type Client, entries, PARAMETERS } from "./client.ts";

type Block = Record<string, unknown>;

const BREAKPOINT = { cache_control: { type: "ephemeral" } };

/** As Claude Code: a cache breakpoint moves to the end of the history on every turn. */
export const messages: Client = {
  name: "Messages",
  path: "/v1/messages",
  textDelta: '"text_delta"',
  headers: (thread) => ({ "anthropic-version": "2023-06-01", "x-claude-code-session-id": thread }),

  envelope({ model, instructions, tools, prompt }, thread) {
    const history = [{ role: "user", content: [{ type: "text", text: prompt }] }];
    const rest = {
      system: [{ type: "text", text: instructions, ...BREAKPOINT }],
      tools: tools.map((tool) => ({ ...tool, input_schema: PARAMETERS })),
      metadata: { user_id: JSON.stringify({ session_id: thread }) },
      max_tokens: 32_000,
      thinking: { type: "adaptive" },
      stream: true,
    };
    const head = JSON.stringify({ model, messages: history }).slice(0, -2);
    return [Buffer.from(head), Buffer.from(`],${JSON.stringify(rest).slice(1)}`)];
  },

  step({ items, call }, output) {
    const withResult = (extra: object) =>
      entries([
        { role: "assistant", content: items },
        { role: "user", content: [{ type: "tool_result", tool_use_id: call?.id, content: output, ...extra }] },
      ]);
    return { bytes: withResult({}), last: withResult(BREAKPOINT) };
  },

  read(events) {
    const items: Block[] = [];
    let input = "";
    let endings = 0;
    for (const data of events) {
      const { type, index, content_block, delta } = JSON.parse(data);
      if (type === "content_block_start") items[index] = content_block;
      else if (type === "message_stop") endings++;
      else if (delta?.type === "input_json_delta") input += delta.partial_json;
      else if (type === "content_block_delta") {
        const member = delta.type.slice(0, -"_delta".length);
        const block = items[index] as Block;
        block[member] = (block[member] ?? "") + delta[member];
      }
    }
    const use = items.find((block) => block.type === "tool_use");
    if (use) use.input = JSON.parse(input);
    return {
      items,
      text: items.map((block) => block.text ?? "").join(""),
      call: use && { id: String(use.id), name: String(use.name), input },
      complete: endings === 1,
    };
  },

  invent(serial) {
    const call = { id: `toolu_${serial.repeat(2)}`, name: TOOL, input: ARGUMENTS };
    const text = `${serial} ${STOCK_TEXT}`;
    const items = [
      { type: "thinking", thinking: THOUGHT, signature: reasoningValue(serial) },
      { type: "text", text },
      { type: "tool_use", id: call.id, name: TOOL, input: JSON.parse(ARGUMENTS) },
    ];
    return { items, text, call, complete: true };
  },
};
