import { inputTokens, type Usage } from "../../conversation/events.ts";
import { asFields, asNumber, type Fields } from "../../wire/unknown.ts";

export function readUsage(value: unknown): Usage | undefined {
  const usage = asFields(value);
  const input = count(usage?.prompt_tokens);
  if (usage === undefined || input === undefined) return undefined;
  const details = asFields(usage.prompt_tokens_details);
  // DeepSeek and Kimi each have a name of their own for cached tokens.
  const cacheRead = count(details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens) ?? 0;
  const cacheWrite = count(details?.cache_write_tokens) ?? 0;
  return {
    uncached: Math.max(0, input - cacheRead - cacheWrite),
    cacheRead,
    cacheWrite,
    output: count(usage.completion_tokens) ?? 0,
    reasoning: count(asFields(usage.completion_tokens_details)?.reasoning_tokens),
  };
}

function count(value: unknown): number | undefined {
  const number = asNumber(value);
  return number !== undefined && Number.isSafeInteger(number) && number >= 0 ? number : undefined;
}

/** `own` is the server's object. It goes out as it is unless the reply took more attempts than the one it counts. */
export function writeUsage(usage: Usage, own: Fields | undefined): Fields {
  const input = inputTokens(usage);
  if (own?.prompt_tokens === input && own.completion_tokens === usage.output) return own;
  return {
    prompt_tokens: input,
    completion_tokens: usage.output,
    total_tokens: input + usage.output,
    prompt_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite || undefined },
    completion_tokens_details: usage.reasoning === undefined ? undefined : { reasoning_tokens: usage.reasoning },
  };
}
