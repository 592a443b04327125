import type { OutputItem } from "../../conversation/items.ts";
import type { RawJson } from "../../conversation/text.ts";
import { Json } from "../../wire/json.ts";
import { patchJson, type Writable } from "../../wire/json-write.ts";
import { asString, type Fields } from "../../wire/unknown.ts";
import { parseObject } from "../json-objects.ts";
import { malformed } from "../reply-failures.ts";
import { decodeOutput } from "./decode-blocks.ts";

/** For each delta that adds to a string: its member, and the blocks that it may come in. */
const STRING_DELTAS = new Map<unknown, { member: string; fits(type: string): boolean }>([
  ["text_delta", { member: "text", fits: (type) => type === "text" }],
  ["thinking_delta", { member: "thinking", fits: (type) => type === "thinking" }],
  ["input_json_delta", { member: "partial_json", fits: (type) => type !== "text" && type !== "thinking" }],
]);

/** One content block, from its start to its stop. */
export class StreamedBlock {
  readonly type: string;
  /** As it started, which for some providers is with its first text. */
  readonly opening: OutputItem;
  readonly #start: Json;
  readonly #changes: Record<string, Writable> = {};
  readonly #citations: Writable[] = [];
  #streamed = "";

  constructor(start: Json) {
    this.type = start.need("type").string();
    this.#start = start;
    const bare = this.type === "tool_use" && start.get("input") === undefined;
    if (bare) this.#changes.input = {};
    this.opening = itemOf(bare ? patchJson(start, this.#changes) : start);
  }

  get initialText(): string {
    return this.type === "text" || this.type === "thinking" ? (this.#start.get(this.type)?.string() ?? "") : "";
  }

  /** A call with no arguments looks the same as one that a length stop cut before its first. */
  get mayBeCutShort(): boolean {
    return this.type === "tool_use" && parseObject(this.#streamed) === undefined;
  }

  /** Returns the text that the delta adds, if it is of a kind that adds any. */
  add(delta: Fields): string | undefined {
    const kind = STRING_DELTAS.get(delta.type);
    if (kind !== undefined) {
      const text = asString(delta[kind.member]);
      if (text === undefined) throw malformed(`a ${delta.type} has no text`);
      if (!kind.fits(this.type)) throw malformed(`a ${delta.type} came in a block of another type`);
      this.#streamed += text;
      return text;
    }
    const { type, ...members } = delta as Record<string, Writable>;
    if (type === "citations_delta") this.#citations.push(members.citation ?? null);
    else if (type === "signature_delta" && typeof members.signature !== "string")
      throw malformed("a signature is not a string");
    else if (type === "signature_delta" || type === "compaction_delta") Object.assign(this.#changes, members);
    return undefined;
  }

  finish(): OutputItem {
    const changes = this.#changes;
    if (this.#citations.length > 0) changes.citations = this.#citations;
    if (this.type === "text" || this.type === "thinking") changes[this.type] = this.initialText + this.#streamed;
    else if (this.#streamed.trim() !== "") {
      const input = parseObject(this.#streamed);
      if (input === undefined) throw malformed("a call's input is not a JSON object");
      changes.input = input;
    }
    return itemOf(patchJson(this.#start, changes));
  }
}

function itemOf(json: RawJson): OutputItem {
  return decodeOutput(Json.parse(json, "content_block"), { protocol: "messages", json });
}
