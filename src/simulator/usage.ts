import { BoundedMap } from "./bounded-map.ts";
import { digest } from "./json.ts";
import type { Output } from "./output.ts";
import type { Prompt, Usage } from "./types.ts";

/** A stretch of the prompt. The cache can end only where a segment does. */
export interface Segment {
  content: string;
  tokens: number;
  /** The cache is written up to here. */
  breakpoint: boolean;
}

export const mediaTokens = 1000;
const smallestCached = 1024;
const lookback = 20;

export const countTokens = (text: string): number => Math.ceil(text.length / 4);
export const totalTokens = (segments: Segment[]): number => segments.reduce((sum, { tokens }) => sum + tokens, 0);

/** Automatic caching: the whole prompt is written, and any earlier prompt that is a prefix of it is a hit. */
export function promptSegments({ tools, history }: Prompt): Segment[] {
  const offered = tools.map((tool) => JSON.stringify(tool)).join("");
  const segments = history.map(({ role, text, calls, results, state, media }, at) => {
    const words = [text, ...calls.map((call) => call.name + JSON.stringify(call.args)), ...results.map((r) => r.text)];
    return {
      content: [role, ...words, ...state].join("\0"),
      tokens: countTokens(words.join("")) + media * mediaTokens,
      breakpoint: at === history.length - 1,
    };
  });
  return [{ content: offered, tokens: countTokens(offered), breakpoint: false }, ...segments];
}

export class PromptCache {
  readonly #prefixes = new BoundedMap<string, true>(100_000);

  /** Reads and writes the cache. Only explicit breakpoints have a limited lookback, and a charge for writing. */
  charge(owner: string, segments: Segment[], explicit: boolean): Usage {
    let key = owner;
    let input = 0;
    const prefixes = segments.map(({ content, tokens, breakpoint }) => {
      key = digest(key, content);
      input += tokens;
      return { key, tokens: input, breakpoint: breakpoint && input >= smallestCached };
    });
    let cacheRead = 0;
    prefixes.forEach(({ breakpoint }, at) => {
      if (!breakpoint) return;
      const reach = prefixes.slice(explicit ? Math.max(0, at - lookback) : 0, at + 1);
      cacheRead = Math.max(cacheRead, reach.findLast((prefix) => this.#prefixes.has(prefix.key))?.tokens ?? 0);
    });
    const written = prefixes.filter((prefix) => prefix.breakpoint);
    for (const prefix of written) this.#prefixes.set(prefix.key, true);
    const cacheWrite = explicit ? (written.at(-1)?.tokens ?? 0) - cacheRead : 0;
    return { input, cacheRead, cacheWrite, output: 0, reasoning: 0 };
  }
}

export function addOutput(usage: Usage, output: Output): void {
  const text =
    output.type === "call" ? output.name + output.args : output.type === "search" ? output.query : output.text;
  usage.output += countTokens(text);
  if (output.type === "reasoning") usage.reasoning += countTokens(text);
}
