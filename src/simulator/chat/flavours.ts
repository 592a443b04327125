import type { Flavour } from "../types.ts";

export interface Habits {
  basePath: string;
  models: string[];
  /** Where plain reasoning travels. Absent: the server shows none. */
  reasoningField?: "reasoning_content" | "reasoning";
  /** Reasoning also travels as signed `reasoning_details`, which are what must come back. */
  signsReasoning?: boolean;
  /** Which assistant messages are refused without their reasoning. */
  demandsReasoning?: "with_tools" | "on_calls";
  takesDeveloperRole?: boolean;
  takesImagesInResults?: boolean;
  /** A type of content part that it shares with another protocol. */
  ownPart?: string;
  /** Each call comes whole, in one chunk, at index 0, and the reply finishes with `stop`. */
  wholeCalls?: boolean;
  /** Later deltas of a call repeat `id` and `name` as null. */
  repeatsNulls?: boolean;
  opensWith?: "comment" | "empty_choices";
  reportsTimings?: boolean;
  /** The type of its own search tool. */
  searchTool?: string;
  overflow?: (tokens: number, window: number) => { message: string; type?: string; code?: string };
}

const uncoded = (tokens: number, window: number) => ({
  message: `This model's maximum context length is ${window} tokens. However, you requested ${tokens} tokens.`,
});

export const flavours: Record<Flavour, Habits> = {
  plain: { basePath: "/v1", models: ["local-model"], reasoningField: "reasoning_content", takesDeveloperRole: true },
  deepseek: {
    basePath: "/v1",
    models: ["deepseek-v4-pro"],
    reasoningField: "reasoning_content",
    demandsReasoning: "with_tools",
    overflow: uncoded,
  },
  kimi: {
    basePath: "/v1",
    models: ["kimi-k2.6"],
    reasoningField: "reasoning_content",
    demandsReasoning: "on_calls",
    overflow: (tokens, window) => ({
      message: `Invalid request: Your request exceeded model token limit: ${window} (requested: ${tokens})`,
    }),
  },
  openrouter: {
    basePath: "/api/v1",
    models: ["anthropic/claude-opus-5.6"],
    reasoningField: "reasoning",
    signsReasoning: true,
    takesImagesInResults: true,
    takesDeveloperRole: true,
    opensWith: "comment",
    searchTool: "openrouter:web_search",
    overflow: uncoded,
  },
  ollama: {
    basePath: "/v1",
    models: ["qwen3:8b"],
    reasoningField: "reasoning",
    wholeCalls: true,
    takesImagesInResults: true,
  },
  vllm: {
    basePath: "/v1",
    models: ["Qwen/Qwen3-8B"],
    reasoningField: "reasoning",
    repeatsNulls: true,
    overflow: uncoded,
  },
  llamacpp: {
    basePath: "/v1",
    models: ["local.gguf"],
    reasoningField: "reasoning_content",
    reportsTimings: true,
    takesImagesInResults: true,
    overflow: () => ({ message: "the request exceeds the available context size", type: "exceed_context_size_error" }),
  },
  xai: { basePath: "/v1", models: ["grok-4.3"], reasoningField: "reasoning_content", takesDeveloperRole: true },
  mistral: { basePath: "/v1", models: ["devstral-latest"], ownPart: "thinking" },
  azure: { basePath: "/openai/v1", models: ["gpt-5.5"], takesDeveloperRole: true, opensWith: "empty_choices" },
};
