import type { Json } from "../../wire/json.ts";

const OPENING = Buffer.from('"x-anthropic-billing-header:');

/**
 * Claude Code opens its system prompt with a line that is really a header. Anthropic takes it off; to anyone else it is
 * a prompt whose first words keep changing, which defeats the cache.
 */
export function opensWithBillingLine(text: Json): boolean {
  return text.size > OPENING.length && OPENING.compare(text.bytes, text.start, text.start + OPENING.length) === 0;
}

export function afterBillingLine(text: Json): string {
  return text.string().replace(/^.*\n*/, "");
}
