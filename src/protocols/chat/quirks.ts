import type { Effort } from "../../conversation/request.ts";
import type { WritableObject } from "../../wire/json-write.ts";

/** How one server and model depart from Chat Completions as OpenAI defines it. */
export interface ChatQuirks {
  /** As the server knows it. */
  readonly model: string;
  readonly images: boolean;
  readonly files: boolean;
  readonly prefill: boolean;
  readonly developerRole: boolean;
  /** The role of instructions after the first turn. Many chat templates refuse `system` there, or move it to the top. */
  readonly lateInstructionRole: "system" | "user";
  readonly maxTokensField: "max_tokens" | "max_completion_tokens";
  /** Whether the server is known to take no other name, so that a Chat client's own limit is renamed too. */
  readonly renamesMaxTokens: boolean;
  readonly maxOutputTokens?: number;
  /** The members that ask for each effort. An effort that is missing cannot be asked for. */
  readonly efforts: Readonly<Partial<Record<Effort, WritableObject>>>;
  /** What stands in for `reasoning_content` where the server demands it and we have none. */
  readonly missingReasoning?: { readonly on: "calls" | "every_message"; readonly text: string };
  /** Without it the server can only be asked for some JSON object. */
  readonly outputSchema: boolean;
  /** The type of the tool that turns on the server's own web search. */
  readonly searchTool?: string;
  /** Parameters that the server refuses, whoever sends them. */
  readonly refused: readonly string[];
  /** Those that it refuses unless reasoning is off. */
  readonly refusedWhileReasoning: readonly string[];
  /** Parameters that few servers know. They are written only for one that lists them. */
  readonly extensions: readonly ("top_k" | "verbosity" | "prompt_cache_key")[];
  /** Members added to every translated request. */
  readonly extraMembers?: WritableObject;
}
