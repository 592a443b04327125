import type { Message, OutputItem, Reasoning, ToolCall } from "../../conversation/items.ts";
import type { RawJson } from "../../conversation/text.ts";
import { type WritableObject, writeJson } from "../../wire/json-write.ts";
import { buildCall } from "./build.ts";

/** Sends one event, given its type and its other members as JSON text without the braces. */
export type Emit = (type: string, members: string) => void;

const PREFIXES = { message: "msg", reasoning: "rs", compaction: "cmp", search: "ws", unknown: "item" };
const CALL_PREFIXES = { function: "fc", custom: "ctc", tool_search: "tsc" };

/** How the text of a message, and of reasoning, is streamed. */
const MESSAGE = {
  key: "content_index",
  partEvent: "response.content_part",
  textEvent: "response.output_text",
  extra: ',"logprobs":[]',
  part: (text: string) => ({ type: "output_text", text, annotations: [] }),
};
const SUMMARY = {
  key: "summary_index",
  partEvent: "response.reasoning_summary_part",
  textEvent: "response.reasoning_summary_text",
  extra: "",
  part: (text: string) => ({ type: "summary_text", text }),
};

/** Writes the whole life of an item that came from another protocol, from `output_item.added` to `output_item.done`. */
export class TranslatedItem {
  readonly #emit: Emit;
  readonly #index: number;
  readonly #id: string;
  readonly #place: string;
  readonly #style: typeof SUMMARY;
  /** The text sent so far, part by part. Only the last is still open. */
  readonly #texts: string[] = [];
  /** The number that the events gave the open part. */
  #part = -1;

  constructor(item: OutputItem, index: number, token: string, emit: Emit) {
    this.#emit = emit;
    this.#index = index;
    this.#id = `${item.type === "tool_call" ? CALL_PREFIXES[item.kind] : PREFIXES[item.type]}_${token}`;
    this.#place = `"item_id":${JSON.stringify(this.#id)},"output_index":${index}`;
    this.#style = item.type === "reasoning" ? SUMMARY : MESSAGE;
    this.#send("added", { ...this.#build(item, "in_progress"), ...emptied(item) });
  }

  delta(part: number, text: string): void {
    if (text === "") return;
    const { partEvent, textEvent, extra } = this.#style;
    if (part !== this.#part) {
      this.#closePart();
      this.#part = part;
      this.#texts.push("");
      this.#emit(`${partEvent}.added`, `${this.#partPlace()},"part":${JSON.stringify(this.#style.part(""))}`);
    }
    this.#texts[this.#texts.length - 1] += text;
    this.#emit(`${textEvent}.delta`, `${this.#partPlace()},"delta":${JSON.stringify(text)}${extra}`);
  }

  /** Returns the finished item. Its text is exactly what the deltas carried. */
  end(item: OutputItem): RawJson {
    if (item.type === "tool_call") this.#streamInput(item);
    if (item.type === "message" || item.type === "reasoning") this.#streamRest(item);
    this.#closePart();
    return this.#send("done", this.#build(item, "completed"));
  }

  #streamRest(item: Message | Reasoning): void {
    const texts = item.type === "reasoning" ? item.text : item.parts.map((part) => ("text" in part ? part.text : ""));
    let sent = this.#texts.reduce((length, text) => length + text.length, 0);
    texts.map(String).forEach((text, part) => {
      this.delta(part, text.slice(sent));
      sent = Math.max(0, sent - text.length);
    });
  }

  #streamInput(call: ToolCall): void {
    if (call.kind === "tool_search") return;
    const [event, key] =
      call.kind === "custom" ? ["custom_tool_call_input", "input"] : ["function_call_arguments", "arguments"];
    const input = JSON.stringify(buildCall(call)[key]);
    this.#emit(`response.${event}.delta`, `${this.#place},"delta":${input}`);
    this.#emit(`response.${event}.done`, `${this.#place},"name":${JSON.stringify(call.name)},"${key}":${input}`);
  }

  #closePart(): void {
    const text = this.#texts.at(-1);
    if (text === undefined) return;
    const { partEvent, textEvent, extra } = this.#style;
    this.#emit(`${textEvent}.done`, `${this.#partPlace()},"text":${JSON.stringify(text)}${extra}`);
    this.#emit(`${partEvent}.done`, `${this.#partPlace()},"part":${JSON.stringify(this.#style.part(text))}`);
  }

  #partPlace(): string {
    return `${this.#place},"${this.#style.key}":${this.#texts.length - 1}`;
  }

  #build(item: OutputItem, status: string): WritableObject {
    const parts = this.#texts.map(this.#style.part);
    switch (item.type) {
      case "message":
        return { type: "message", status, role: "assistant", content: parts, phase: item.phase };
      case "reasoning":
        return { type: "reasoning", summary: parts, encrypted_content: item.seal };
      case "tool_call":
        return { ...buildCall(item), status };
      case "compaction":
        return { type: "compaction", encrypted_content: item.seal };
      case "search": {
        const sources = item.sources.map(({ url, title }) => ({ type: "url", url, title }));
        return { type: "web_search_call", status, action: { type: "search", query: item.query ?? "", sources } };
      }
      case "unknown":
        return { type: item.name };
    }
  }

  #send(stage: "added" | "done", fields: WritableObject): RawJson {
    const item = writeJson({ id: this.#id, ...fields });
    this.#emit(`response.output_item.${stage}`, `"output_index":${this.#index},"item":${item}`);
    return item;
  }
}

/** SDKs add the deltas to what was announced. */
function emptied(item: OutputItem): WritableObject {
  if (item.type !== "tool_call" || item.kind === "tool_search") return {};
  return item.kind === "custom" ? { input: "" } : { arguments: "" };
}
