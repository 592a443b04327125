import { inputTokens, type Usage } from "../../conversation/events.ts";
import { asFields, type Fields } from "../../wire/unknown.ts";
import { usageFrom } from "../openai-usage.ts";

export function readUsage(value: unknown): Usage | undefined {
  const usage = asFields(value);
  const details = asFields(usage?.prompt_tokens_details);
  return usageFrom({
    input: usage?.prompt_tokens,
    // DeepSeek, Kimi and Mistral each have a name of their own for cached tokens.
    cacheRead:
      details?.cached_tokens ?? usage?.prompt_cache_hit_tokens ?? usage?.cached_tokens ?? usage?.num_cached_tokens,
    cacheWrite: details?.cache_write_tokens,
    output: usage?.completion_tokens,
    total: usage?.total_tokens,
    reasoning: asFields(usage?.completion_tokens_details)?.reasoning_tokens,
  });
}

/** `own` is the server's object. It goes out as it is unless the reply took more attempts than the one it counts. */
export function writeUsage(usage: Usage, own: Fields | undefined): Fields {
  const input = inputTokens(usage);
  if (own?.prompt_tokens === input && readUsage(own)?.output === usage.output)
    return { ...own, completion_tokens: usage.output };
  return {
    prompt_tokens: input,
    completion_tokens: usage.output,
    total_tokens: input + usage.output,
    prompt_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite || undefined },
    completion_tokens_details: usage.reasoning === undefined ? undefined : { reasoning_tokens: usage.reasoning },
  };
}
