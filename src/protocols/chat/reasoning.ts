import type { Reasoning } from "../../conversation/items.ts";
import { RawJson } from "../../conversation/text.ts";
import { asFields, asList, asString, type Fields } from "../../wire/unknown.ts";

/** The members of a message or a delta in which servers put reasoning. */
export const REASONING_KEYS = ["reasoning_content", "reasoning", "reasoning_details"] as const;

/** Where Gemini's own Chat endpoint and Copilot put a signature for a whole message. */
export const SEAL_KEYS = ["extra_content", "reasoning_opaque"] as const;

const sealIn = (delta: Fields): string | undefined =>
  asString(delta.reasoning_opaque ?? asFields(asFields(delta.extra_content)?.google)?.thought_signature) || undefined;

const JOINED = ["text", "summary"];

/** OpenRouter streams each entry of `reasoning_details` in pieces, its signature last, and wants it back whole. */
export function appendDetails(details: Record<string, unknown>[], pieces: readonly unknown[]): void {
  for (const value of pieces) {
    const piece = asFields(value);
    if (piece === undefined) continue;
    const last = details.at(-1);
    if (last === undefined || !continues(last, piece)) {
      details.push({ ...piece });
      continue;
    }
    for (const [key, member] of Object.entries(piece)) {
      if (JOINED.includes(key)) last[key] = (asString(last[key]) ?? "") + (asString(member) ?? "");
      else if (member || !(key in last)) last[key] = member;
    }
  }
}

function continues(last: Fields, piece: Fields): boolean {
  if (piece.type !== "reasoning.text" && piece.type !== "reasoning.summary") return false;
  return piece.type === last.type && piece.index === last.index && !last.signature;
}

/** Gathers a reply's reasoning under the names that the server used, since it wants those back. */
export class StreamedReasoning {
  readonly #plain: { reasoning_content?: string; reasoning?: string } = {};
  readonly #details: Record<string, unknown>[] = [];
  #seals: Fields = {};
  #text = "";
  /** What stood for it at the start of `content`: text with its tags, or parts. No server knows these two names. */
  #inContent: { content_text?: string; content_parts?: unknown[] } | undefined;

  static isIn(delta: Fields): boolean {
    return (
      Boolean(delta.reasoning_content || delta.reasoning || sealIn(delta)) || asList(delta.reasoning_details).length > 0
    );
  }

  get text(): string {
    return this.#text;
  }

  /** Returns the readable text that the delta adds. Servers that fill several members say the same in each. */
  add(delta: Fields, cameInParts = false): string {
    if (cameInParts) {
      this.#text += delta.reasoning_content;
      this.#inContent = { content_parts: [{ type: "thinking", thinking: [{ type: "text", text: this.#text }] }] };
      return String(delta.reasoning_content);
    }
    if (sealIn(delta)) this.#seals = Object.fromEntries(SEAL_KEYS.map((key) => [key, delta[key]]));
    let text = "";
    for (const key of ["reasoning", "reasoning_content"] as const) {
      const piece = asString(delta[key]);
      if (!piece) continue;
      this.#plain[key] = (this.#plain[key] ?? "") + piece;
      text = piece;
    }
    const details = asList(delta.reasoning_details);
    appendDetails(this.#details, details);
    text ||= details.map((detail) => asString(asFields(detail)?.text ?? asFields(detail)?.summary) ?? "").join("");
    this.#text += text;
    return text;
  }

  /** For reasoning that opened the text. `taken` is all of it so far, with its tags. */
  addFromText(thought: string, taken: string): void {
    this.#text += thought;
    this.#inContent = { content_text: taken };
  }

  item(): Reasoning {
    const reasoning_details = this.#details.length > 0 ? this.#details : undefined;
    const members = { ...this.#plain, reasoning_details, ...this.#seals, ...this.#inContent };
    return {
      type: "reasoning",
      text: this.#text === "" ? [] : [this.#text],
      seal:
        this.#details.map((detail) => asString(detail.signature || detail.data)).find(Boolean) ?? sealIn(this.#seals),
      wire: { protocol: "chat", json: RawJson.of(JSON.stringify(members)) },
    };
  }
}
