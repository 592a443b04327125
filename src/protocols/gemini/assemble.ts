import type { ReplyEvent } from "../../conversation/events.ts";
import { type OutputItem, type ToolCall, textMessage } from "../../conversation/items.ts";

interface OpenText {
  readonly index: number;
  readonly thought: boolean;
  text: string;
}

/**
 * Makes items of Gemini's parts, which mark neither start nor end. A signature may come on a thought before the item
 * that it belongs to, on the item, or on an empty part after it, so an item stays open until that is settled.
 */
export class ItemAssembler {
  calls = 0;
  #count = 0;
  #text: OpenText | undefined;
  #unsignedCalls: ToolCall[] = [];
  #signature: string | undefined;
  #signedCall = false;

  addText(text: string, thought: boolean, signature: string | undefined, events: ReplyEvent[]): void {
    // One item holds one signature.
    const signedTwice = signature !== undefined && this.#signature !== undefined;
    if (signedTwice || (text !== "" && this.#text?.thought !== thought)) this.#close(events);
    this.#signature = signature ?? this.#signature;
    if (text === "") return;
    if (this.#text === undefined) {
      this.#text = { index: this.#count++, thought, text: "" };
      const item: OutputItem = thought
        ? { type: "reasoning", text: [] }
        : { type: "message", role: "assistant", parts: [] };
      events.push({ type: "item_start", index: this.#text.index, item });
    }
    this.#text.text += text;
    events.push({ type: "delta", index: this.#text.index, text });
  }

  addCall(call: ToolCall, events: ReplyEvent[]): void {
    this.calls++;
    this.#closeText(events);
    this.#unsignedCalls.push(call);
    if (call.signature !== undefined) this.#signature = undefined;
    // Only a step's first call is signed, so once one is, nothing is left to wait for.
    this.#signedCall ||= (call.signature ?? this.#signature) !== undefined;
    if (this.#signedCall) this.#close(events);
  }

  addWhole(item: OutputItem, events: ReplyEvent[]): void {
    this.#close(events);
    this.#emit(item, events);
  }

  finish(events: ReplyEvent[]): void {
    this.#close(events);
    if (this.#signature === undefined || this.#signedCall) return;
    this.#emit({ type: "message", role: "assistant", parts: [], signature: this.#takeSignature() }, events);
  }

  #close(events: ReplyEvent[]): void {
    this.#closeText(events);
    for (const call of this.#unsignedCalls.splice(0)) {
      this.#emit({ ...call, signature: call.signature ?? this.#takeSignature() }, events);
    }
  }

  #closeText(events: ReplyEvent[]): void {
    if (this.#text === undefined) return;
    const { index, thought, text } = this.#text;
    const item: OutputItem = thought
      ? { type: "reasoning", text: [text] }
      : { ...textMessage("assistant", text), signature: this.#takeSignature() };
    this.#text = undefined;
    events.push({ type: "item_end", index, item });
  }

  #emit(item: OutputItem, events: ReplyEvent[]): void {
    const index = this.#count++;
    events.push({ type: "item_start", index, item }, { type: "item_end", index, item });
  }

  #takeSignature(): string | undefined {
    const signature = this.#signature;
    this.#signature = undefined;
    return signature;
  }
}
