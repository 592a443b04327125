import { asString } from "../../wire/unknown.ts";
import { elementsOf, membersOf, plain } from "../members.ts";
import type { Layout } from "../mends/layout.ts";

export const layout: Layout = {
  history: "messages",
  toolSchemas: ["tools[].function.parameters"],
  outputSchemas: ["response_format.json_schema.schema"],
  efforts: ["reasoning_effort", "reasoning.effort"],
  limits: ["max_tokens", "max_completion_tokens"],
  thinkingOff: { thinking: { type: "disabled" }, reasoning_effort: undefined, reasoning: undefined },
  toolChoice: "tool_choice",
  stop: "stop",
  textPart: "text",
  userMessage: (content) => ({ role: "user", content }),
  instruct(body, text) {
    const messages = elementsOf(body.messages) ?? [];
    const first = membersOf(messages[0]);
    // Many chat templates take one system message only.
    if (!/^(system|developer)$/.test(asString(plain(first?.role)) ?? "")) {
      return { ...body, messages: [{ role: "system", content: text }, ...messages] };
    }
    const parts = elementsOf(first?.content);
    const content = parts ? [...parts, { type: "text", text }] : `${plain(first?.content)}\n\n${text}`;
    return { ...body, messages: messages.with(0, { ...first, content }) };
  },
};
