import { plain } from "../members.ts";
import type { Layout } from "../mends/layout.ts";

const TOOLS = ["tools[].parameters", "tools[].tools[].parameters"];

export const layout: Layout = {
  history: "input",
  toolSchemas: [...TOOLS, ...TOOLS.map((path) => `input[].${path}`)],
  outputSchemas: ["text.format.schema"],
  efforts: ["reasoning.effort"],
  limits: ["max_output_tokens"],
  thinkingOff: { reasoning: { effort: "none" } },
  toolChoice: "tool_choice",
  textPart: "input_text",
  userMessage: (text) => ({ type: "message", role: "user", content: [{ type: "input_text", text }] }),
  instruct: (body, text) => ({ ...body, instructions: `${plain(body.instructions) ?? ""}\n\n${text}`.trimStart() }),
};
