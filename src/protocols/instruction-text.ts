import { type Item, isInstruction, type Message } from "../conversation/items.ts";
import type { ModelRequest, OutputFormat } from "../conversation/request.ts";
import { isBlank, type Text } from "../conversation/text.ts";

/**
 * For a protocol that takes instructions apart from the history. Only those that open the history can join them: moving
 * a later one would change the prefix.
 */
export function splitInstructions({ system, items }: ModelRequest): { system: Text[]; items: readonly Item[] } {
  const texts = [...system];
  let count = 0;
  for (const item of items) {
    if (!isInstruction(item) || item.parts.some((part) => part.type !== "text")) break;
    for (const part of item.parts) if (part.type === "text") texts.push(part.text);
    count++;
  }
  return { system: texts.filter((text) => !isBlank(text)), items: count === 0 ? items : items.slice(count) };
}

/** A later instruction stays in its place as the user's text, marked as not being the user's own words. */
export function asUserMessage(instruction: Message): Message {
  const parts = instruction.parts.map((part) => {
    if (part.type !== "text" || isBlank(part.text)) return part;
    const text = String(part.text);
    return text.startsWith("<system-reminder>")
      ? part
      : { ...part, text: `<system-reminder>\n${text}\n</system-reminder>` };
  });
  return { type: "message", role: "user", parts };
}

/** For a model that cannot be held to a format. */
export function jsonInstruction(format: OutputFormat): string {
  const rule = "Reply with one JSON object and nothing else: no prose and no code fence.";
  return format.type === "schema" ? `${rule} It must match this schema:\n${format.schema}` : rule;
}
