import type { Effort, Settings } from "../../conversation/request.ts";
import type { WritableObject } from "../../wire/json-write.ts";
import { budgetOf, effortOf, nearestEffort } from "../thinking-budget.ts";
import type { MessagesQuirks } from "./quirks.ts";

const SMALLEST_BUDGET = 1024;
const DEFAULT_BUDGET = 10_000;
/** `max_tokens` is required. This is for a client that gives none, and a model whose limit is not known. */
const DEFAULT_MAX_TOKENS = 32_000;

export interface SettingsContext {
  readonly quirks: MessagesQuirks;
  /** Whether the history allows thinking with a budget. */
  readonly budgetAllowed: boolean;
  readonly losses: Set<string>;
}

export interface Thinking extends WritableObject {
  readonly type: string;
}

export function encodeSettings(settings: Settings, hasTools: boolean, context: SettingsContext) {
  const { quirks, losses } = context;
  const maxTokens = maxTokensFor(settings, quirks);
  const thinking = thinkingFor(settings, maxTokens, context);
  const effort = effortFor(settings, quirks);
  const format =
    settings.format?.type === "schema" ? { type: "json_schema", schema: settings.format.schema } : undefined;
  const stop = settings.stop?.filter((sequence) => sequence.trim() !== "") ?? [];
  if (stop.length < (settings.stop?.length ?? 0)) losses.add("parameter:stop");
  if (settings.verbosity !== undefined) losses.add("parameter:verbosity");
  return {
    max_tokens: maxTokens,
    thinking,
    output_config: effort || format ? { effort, format } : undefined,
    tool_choice: hasTools ? toolChoiceFor(settings, context) : undefined,
    stop_sequences: stop.length > 0 ? stop : undefined,
    ...samplingFor(settings, quirks.sampling && (thinking === undefined || thinking.type === "disabled"), losses),
  };
}

export function maxTokensFor({ maxOutputTokens: asked }: Settings, { maxOutputTokens: limit }: MessagesQuirks): number {
  return Math.min(asked ?? limit ?? DEFAULT_MAX_TOKENS, limit ?? Infinity);
}

export function thinkingFor(settings: Settings, maxTokens: number, context: SettingsContext): Thinking | undefined {
  const { reasoning } = settings;
  if (reasoning === undefined) return undefined;
  const modes = context.quirks.thinkingModes ?? ["enabled", "disabled"];
  const off = ["disabled", "between_tools"].find((mode) => modes.includes(mode));
  if (reasoning.effort === "none") return off === undefined ? undefined : { type: off };
  if (modes.includes("adaptive")) {
    return { type: "adaptive", display: reasoning.summary === false ? "omitted" : "summarized" };
  }
  // The budget comes out of `max_tokens`, so a quarter is left for the answer.
  const wanted = Math.max(budgetOf(reasoning) ?? DEFAULT_BUDGET, SMALLEST_BUDGET);
  const budget = Math.min(wanted, Math.floor(maxTokens * 0.75));
  if (modes.includes("enabled") && context.budgetAllowed && budget >= SMALLEST_BUDGET && !forcesTool(settings)) {
    return { type: "enabled", budget_tokens: budget };
  }
  context.losses.add("parameter:reasoning");
  return undefined;
}

export function effortFor(
  { reasoning }: Settings,
  { efforts = [], thinkingModes }: MessagesQuirks,
): Effort | undefined {
  const asked = reasoning && effortOf(reasoning);
  if (asked === undefined || (asked === "none" && thinkingModes?.includes("disabled"))) return undefined;
  return nearestEffort(asked, efforts);
}

export function forcesTool({ toolChoice }: Settings): boolean {
  return toolChoice?.type === "required" || toolChoice?.type === "tool";
}

export function toolChoiceFor(settings: Settings, { quirks, losses }: SettingsContext): WritableObject | undefined {
  const { toolChoice: choice, parallelToolCalls } = settings;
  if (choice?.type === "none") return { type: "none" };
  const serial = parallelToolCalls === false ? { disable_parallel_tool_use: true } : undefined;
  if (forcesTool(settings)) {
    if (quirks.forcedToolChoice) {
      return choice?.type === "tool" ? { type: "tool", name: choice.name, ...serial } : { type: "any", ...serial };
    }
    losses.add("parameter:tool_choice");
  }
  return serial && { type: "auto", ...serial };
}

function samplingFor({ temperature, topP, topK }: Settings, taken: boolean, losses: Set<string>): WritableObject {
  // Anthropic's temperature ends at 1, and it refuses `top_p` beside one.
  const sent = taken
    ? {
        temperature: temperature && Math.min(temperature, 1),
        top_p: temperature === undefined ? topP : undefined,
        top_k: topK,
      }
    : {};
  if (sent.temperature !== temperature) losses.add("parameter:temperature");
  if (sent.top_p !== topP) losses.add("parameter:top_p");
  if (sent.top_k !== topK) losses.add("parameter:top_k");
  return sent;
}
