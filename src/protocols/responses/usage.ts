import { inputTokens, type Usage } from "../../conversation/events.ts";
import type { WritableObject } from "../../wire/json-write.ts";
import { asFields, asNumber } from "../../wire/unknown.ts";

/** The cache counts are details inside `input_tokens`. */
export function readUsage(value: unknown): Usage | undefined {
  const usage = asFields(value);
  const input = asNumber(usage?.input_tokens);
  if (usage === undefined || input === undefined) return undefined;
  const details = asFields(usage.input_tokens_details);
  const cacheRead = asNumber(details?.cached_tokens) ?? 0;
  const cacheWrite = asNumber(details?.cache_write_tokens) ?? 0;
  return {
    uncached: Math.max(0, input - cacheRead - cacheWrite),
    cacheRead,
    cacheWrite,
    output: asNumber(usage.output_tokens) ?? 0,
    reasoning: asNumber(asFields(usage.output_tokens_details)?.reasoning_tokens),
  };
}

/** Codex repeats the whole request if `total_tokens` or `cached_tokens` is missing. */
export function writeUsage(usage: Usage | undefined): WritableObject | null {
  if (usage === undefined) return null;
  return {
    input_tokens: inputTokens(usage),
    input_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
    output_tokens: usage.output,
    output_tokens_details: { reasoning_tokens: usage.reasoning ?? 0 },
    total_tokens: inputTokens(usage) + usage.output,
  };
}
