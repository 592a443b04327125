import type { Item, Part, ToolCall } from "../conversation/items.ts";
import type { MemoryRole, NewMemory } from "../store/records/memory.ts";
import { asFields } from "../wire/unknown.ts";
import { withoutBoilerplate } from "./boilerplate.ts";
import { redactSecrets } from "./redact.ts";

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
  if (item.type === "message" && (item.role === "user" || item.role === "assistant")) {
    return memoriesOfParts(item.role, item.parts);
  }
  // A spliced call or result is recall's own, and would fill memory with copies of itself.
  if (item.type === "tool_call" && !item.spliced) return memoriesOfText("tool_call", describeCall(item));
  if (item.type === "tool_result" && !item.spliced) return memoriesOfParts("tool_result", item.parts);
  return [];
}

/** Part by part, because clients add and drop their own parts around the user's from one request to the next. */
function memoriesOfParts(role: MemoryRole, parts: readonly Part[]): NewMemory[] {
  return parts.flatMap((part) => {
    if (part.type !== "text" && part.type !== "refusal") return [];
    const text = String(part.text);
    return memoriesOfText(role, role === "assistant" ? text : withoutBoilerplate(text));
  });
}

function memoriesOfText(role: MemoryRole, text: string): NewMemory[] {
  // Redaction comes before the cuts: a secret that one had split would no longer be recognized.
  return piecesOf(redactSecrets(text.replace(TERMINAL_CODE, "")).trim(), PIECE_LENGTH[role]).map((piece) => ({
    role,
    text: piece,
  }));
}

/** Arguments are unescaped, so that the code in them reads as code, however a client spaces its JSON. */
function describeCall({ name, kind, input }: ToolCall): string {
  const text = String(input);
  try {
    const fields = kind === "custom" ? undefined : asFields(JSON.parse(text || "{}"));
    if (fields === undefined) return `${name}\n${text}`;
    const show = (value: unknown) => (typeof value === "string" ? `"${value}"` : JSON.stringify(value));
    return [name, ...Object.entries(fields).map(([key, value]) => `${key}=${show(value)}`)].join("\n");
  } catch {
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
