import { elementsOf, membersOf } from "../members.ts";
import type { Layout } from "../mends/layout.ts";

export const layout: Layout = {
  history: "contents",
  toolSchemas: ["tools[].functionDeclarations[].parametersJsonSchema"],
  outputSchemas: ["generationConfig.responseJsonSchema"],
  efforts: ["generationConfig.thinkingConfig.thinkingLevel"],
  limits: ["generationConfig.maxOutputTokens"],
  // Gemini can be made to call a tool while it thinks.
  thinkingOff: {},
  toolChoice: "toolConfig.functionCallingConfig",
  stop: "generationConfig.stopSequences",
  userMessage: (text) => ({ role: "user", parts: [{ text }] }),
  instruct(body, text) {
    const parts = elementsOf(membersOf(body.systemInstruction)?.parts) ?? [];
    return { ...body, systemInstruction: { parts: [...parts, { text }] } };
  },
};
