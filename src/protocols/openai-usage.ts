import type { Usage } from "../conversation/events.ts";
import { asNumber } from "../wire/unknown.ts";

type Counts = Record<"input" | "cacheRead" | "cacheWrite" | "output" | "reasoning" | "total", unknown>;

/** Both of OpenAI's protocols give the cache counts as details inside the input's. Unknown without an input count. */
export function usageFrom(counts: Counts): Usage | undefined {
  const input = count(counts.input);
  if (input === undefined) return undefined;
  const cacheRead = count(counts.cacheRead) ?? 0;
  const cacheWrite = count(counts.cacheWrite) ?? 0;
  const uncached = Math.max(0, input - cacheRead - cacheWrite);
  const [output, reasoning] = [count(counts.output) ?? 0, count(counts.reasoning)];
  // xAI leaves reasoning out of the output, as its total shows.
  const apart = counts.total === input + output + (reasoning ?? 0) ? (reasoning ?? 0) : 0;
  return { uncached, cacheRead, cacheWrite, output: output + apart, reasoning };
}

function count(value: unknown): number | undefined {
  const number = asNumber(value);
  return number !== undefined && Number.isSafeInteger(number) && number >= 0 ? number : undefined;
}
