import { type Item, type Message, type Part, type ToolCall, textOf } from "../conversation/items.ts";
import type { MemoryRole, NewMemory } from "../store/records/memory.ts";
import { asFields, parseJson } from "../wire/unknown.ts";
import { redactSecrets } from "./redact.ts";
import { opensCommand, type Said, saidInToolResult, saidInUserMessage } from "./speakers.ts";

/** Tool traffic is cut small, so that a hit points at the lines that matter. A message is read as a whole. */
const PIECE_LENGTH: Readonly<Record<MemoryRole, number>> = {
  user: 32_000,
  assistant: 32_000,
  tool_call: 4_000,
  tool_result: 4_000,
};

/** A colour code ends in a letter, which would join the next word and hide it from search and from redaction. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: the escape character is what it looks for
const TERMINAL_CODE = /\x1b\[[\d;:?]{0,64}[A-Za-z]/g;

/** What is worth remembering of an item. The same item gives the same text in every protocol, so it is stored once. */
export function memoriesOf(item: Item): NewMemory[] {
  return saidIn(item).flatMap(({ text, ...speaker }) => {
    // Redaction comes before the cuts: a secret that one had split would no longer be recognized.
    const clean = redactSecrets(text.replace(TERMINAL_CODE, "")).trim();
    return piecesOf(clean, PIECE_LENGTH[speaker.role]).map((piece) => ({ ...speaker, text: piece }));
  });
}

function saidIn(item: Item): Said[] {
  if (item.type === "message" && item.role === "assistant") {
    return textsOf(item.parts).map((text) => ({ role: "assistant", text }));
  }
  if (item.type === "message" && item.role === "user") {
    return isCommandTemplate(item) ? [] : textsOf(item.parts).flatMap(saidInUserMessage);
  }
  // A spliced call or result is recall's own, and would fill memory with copies of itself.
  if (item.type === "tool_call" && !item.spliced) return [{ role: "tool_call", text: describeCall(item) }];
  if (item.type !== "tool_result" || item.spliced) return [];
  return textsOf(item.parts).flatMap((text) => saidInToolResult(text, item.isError === true));
}

/** Part by part, because clients add and drop their own parts around the user's from one request to the next. */
function textsOf(parts: readonly Part[]): string[] {
  return parts.flatMap((part) => (part.type === "text" || part.type === "refusal" ? String(part.text) : []));
}

function isCommandTemplate(message: Message): boolean {
  const blocks = message.wire?.entry?.items ?? [];
  const before = blocks[blocks.indexOf(message) - 1];
  return before?.type === "message" && opensCommand(textOf(before.parts));
}

/** Arguments are unescaped, so that the code in them reads as code, however a client spaces its JSON. */
function describeCall({ name, kind, input }: ToolCall): string {
  const text = String(input);
  const fields = kind === "custom" ? undefined : asFields(parseJson(text || "{}"));
  if (fields === undefined) return `${name}\n${text}`;
  try {
    const show = (value: unknown) => (typeof value === "string" ? `"${value}"` : JSON.stringify(value));
    return [name, ...Object.entries(fields).map(([key, value]) => `${key}=${show(value)}`)].join("\n");
  } catch {
    // Nested too deeply to be written again.
    return `${name}\n${text}`;
  }
}

function piecesOf(text: string, length: number): string[] {
  const pieces: string[] = [];
  for (let start = 0; start < text.length; ) {
    const stretch = text.slice(start, start + length);
    const piece = start + length < text.length ? upToBreak(stretch) : stretch;
    if (/\S/.test(piece)) pieces.push(piece);
    start += piece.length;
  }
  return pieces;
}

/** Ends at a line, else between words, else between characters. */
function upToBreak(stretch: string): string {
  for (const separator of ["\n", " ", ",", "。"]) {
    const end = stretch.lastIndexOf(separator) + 1;
    if (end > stretch.length / 2) return stretch.slice(0, end);
  }
  return stretch.replace(/[\ud800-\udbff]$/, "");
}
