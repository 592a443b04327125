import { type Item, isInstruction, type Part } from "../conversation/items.ts";

const TOOL_TEXT_LENGTH = 6_000;

/** Keeps the start, where the task is set, and more of the end, where the work stands. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  const head = Math.floor(length / 4);
  const cut = text.length - length;
  return `${text.slice(0, head)}\n[… ${cut} characters left out …]\n${text.slice(head + cut)}`.toWellFormed();
}

/** A history as plain text that any model can read. It holds no opaque value. */
export function transcriptOf(items: readonly Item[], length: number): string {
  return clip(items.flatMap((item) => paragraphOf(item) ?? []).join("\n\n"), length);
}

function paragraphOf(item: Item): string | undefined {
  if (isInstruction(item)) return undefined;
  switch (item.type) {
    case "message":
      return `[${item.role}]\n${partsText(item.parts)}`;
    case "tool_call":
      return `[tool call: ${item.name}]\n${clip(String(item.input), TOOL_TEXT_LENGTH)}`;
    case "tool_result":
      return `[tool result]\n${clip(partsText(item.parts), TOOL_TEXT_LENGTH)}`;
    case "search":
      return `[web search]\n${[item.query, ...item.sources.map((source) => source.url)].join("\n")}`;
    default:
      return undefined;
  }
}

function partsText(parts: readonly Part[]): string {
  return parts
    .map((part) => (part.type === "text" || part.type === "refusal" ? part.text : `[${part.type}]`))
    .join("\n");
}
