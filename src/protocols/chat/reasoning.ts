import type { Reasoning } from "../../conversation/items.ts";
import { RawJson } from "../../conversation/text.ts";
import { asFields, asList, asString, type Fields } from "../../wire/unknown.ts";

/** The members of a message or a delta in which servers put reasoning. */
export const REASONING_KEYS = ["reasoning_content", "reasoning", "reasoning_details"] as const;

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
  #text = "";

  static isIn(delta: Fields): boolean {
    return Boolean(delta.reasoning_content || delta.reasoning) || asList(delta.reasoning_details).length > 0;
  }

  get text(): string {
    return this.#text;
  }

  /** Returns the readable text that the delta adds. Servers that fill several members say the same in each. */
  add(delta: Fields): string {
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

  item(): Reasoning {
    const members = { ...this.#plain, reasoning_details: this.#details.length > 0 ? this.#details : undefined };
    return {
      type: "reasoning",
      text: this.#text === "" ? [] : [this.#text],
      seal: this.#details.map((detail) => asString(detail.signature || detail.data)).find(Boolean),
      wire: { protocol: "chat", json: RawJson.of(JSON.stringify(members)) },
    };
  }
}
