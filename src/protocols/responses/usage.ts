import { inputTokens, type Usage } from "../../conversation/events.ts";
import type { WritableObject } from "../../wire/json-write.ts";
import { asFields } from "../../wire/unknown.ts";
import { usageFrom } from "../openai-usage.ts";

export function readUsage(value: unknown): Usage | undefined {
  const usage = asFields(value);
  const details = asFields(usage?.input_tokens_details);
  return usageFrom({
    input: usage?.input_tokens,
    cacheRead: details?.cached_tokens,
    cacheWrite: details?.cache_write_tokens,
    output: usage?.output_tokens,
    total: usage?.total_tokens,
    reasoning: asFields(usage?.output_tokens_details)?.reasoning_tokens,
  });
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
