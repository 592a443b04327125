import { elementsOf, plain } from "../members.ts";
import type { Layout } from "../mends/layout.ts";

export const layout: Layout = {
  history: "messages",
  toolSchemas: ["tools[].input_schema"],
  outputSchemas: ["output_config.format.schema", "output_format.schema"],
  efforts: ["output_config.effort"],
  limits: ["max_tokens"],
  // An edit that clears thinking is refused when thinking is off.
  thinkingOff: { thinking: { type: "disabled" }, context_management: undefined },
  toolChoice: "tool_choice",
  stop: "stop_sequences",
  textPart: "text",
  userMessage: (content) => ({ role: "user", content }),
  instruct(body, text) {
    const blocks = elementsOf(body.system) ?? (plain(body.system) ? [{ type: "text", text: body.system }] : []);
    return { ...body, system: [...blocks, { type: "text", text }] };
  },
};
