import type { StopReason, Usage } from "../../conversation/events.ts";
import { asFields, asNumber, type Fields } from "../../wire/unknown.ts";

export const STOP_NAMES: Record<StopReason, string> = {
  stop: "end_turn",
  tool_calls: "tool_use",
  stop_sequence: "stop_sequence",
  length: "max_tokens",
  context_full: "model_context_window_exceeded",
  refusal: "refusal",
  pause: "pause_turn",
};

const STOP_REASONS = new Map<unknown, StopReason>([
  ...Object.entries(STOP_NAMES).map(([reason, name]) => [name, reason as StopReason] as const),
  ["compaction", "pause"],
  ["server_timeout", "length"],
  ["schema_enforcement_failed", "refusal"],
]);

export function readStop(name: unknown): StopReason {
  return STOP_REASONS.get(name) ?? "stop";
}

/** The counts in `message_delta` are cumulative, and those that it leaves out or null stand as they were. */
export function readUsage(value: unknown, earlier?: Usage): Usage | undefined {
  const usage = asFields(value);
  if (usage === undefined) return earlier;
  return {
    uncached: asNumber(usage.input_tokens) ?? earlier?.uncached ?? 0,
    cacheRead: asNumber(usage.cache_read_input_tokens) ?? earlier?.cacheRead ?? 0,
    cacheWrite: asNumber(usage.cache_creation_input_tokens) ?? earlier?.cacheWrite ?? 0,
    output: asNumber(usage.output_tokens) ?? earlier?.output ?? 0,
    reasoning: asNumber(asFields(usage.output_tokens_details)?.thinking_tokens) ?? earlier?.reasoning,
  };
}

/** The SDKs need counts on every reply, so unknown usage is written as zero. */
export function writeUsage(usage: Usage | undefined): Fields {
  return {
    input_tokens: usage?.uncached ?? 0,
    cache_creation_input_tokens: usage?.cacheWrite ?? 0,
    cache_read_input_tokens: usage?.cacheRead ?? 0,
    output_tokens: usage?.output ?? 0,
    ...(usage?.reasoning !== undefined && { output_tokens_details: { thinking_tokens: usage.reasoning } }),
  };
}
