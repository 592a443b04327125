import type { ContentEvent, End, Failed, Frame, ItemEnd, Start } from "../../conversation/events.ts";
import type { OutputItem } from "../../conversation/items.ts";
import type { ClientRequest } from "../../conversation/request.ts";
import { RawJson } from "../../conversation/text.ts";
import { Json } from "../../wire/json.ts";
import { patchJson, type Writable, type WritableObject, writeJson } from "../../wire/json-write.ts";
import { asFields, type Fields, parseJson } from "../../wire/unknown.ts";
import type { ReplyWriter } from "../codec.ts";
import { estimateTokens } from "../estimate.ts";
import { failureFrame } from "./encode-failure.ts";
import { readStop, readUsage, STOP_NAMES, writeUsage } from "./ending.ts";
import { textsOf, wholeBlocks } from "./write-blocks.ts";

const PING: Frame = { event: "ping", data: '{"type":"ping"}' };
const MESSAGE_STOP: Frame = { event: "message_stop", data: '{"type":"message_stop"}' };

interface OpenBlock {
  readonly thinking: boolean;
  /** The client's number for it. A translated text gets one with its first words: an empty block cannot be resent. */
  index?: number;
  /** Whether the provider's frames give it another number. */
  renumbered?: boolean;
  /** What has been translated so far, part by part. */
  readonly sent: string[];
}

export class MessagesWriter implements ReplyWriter {
  readonly #request: ClientRequest;
  readonly #token: string;
  readonly #open = new Map<number, OpenBlock>();
  /** Kept only for a client that takes the reply whole. */
  readonly #content: (Writable | undefined)[] | undefined;
  #blocks = 0;
  #message: Fields = {};
  #ending: Fields = {};

  constructor(request: ClientRequest, token: string) {
    this.#request = request;
    this.#token = token;
    this.#content = request.stream ? undefined : [];
  }

  write(event: Start | ContentEvent | End | Failed, frames: Frame[]): void {
    if (event.type === "start") frames.push(this.#start(event));
    else if (event.type === "end") this.#end(event, frames);
    else if (event.type === "failed") frames.push(event.frame ?? failureFrame(event.failure));
    else if (event.frame !== undefined) this.#relay(event, event.frame, frames);
    else this.#translate(event, frames);
  }

  keepAlive(frames: Frame[]): void {
    frames.push(PING);
  }

  body(): string {
    const { type: _, delta, usage, ...rest } = this.#ending;
    const counts = { ...asFields(this.#message.usage) };
    for (const [name, count] of Object.entries(asFields(usage) ?? {})) counts[name] = count ?? counts[name] ?? null;
    const message = JSON.stringify({ ...this.#message, ...rest, ...asFields(delta), usage: counts });
    const content = this.#content?.filter((block) => block !== undefined) ?? [];
    return patchJson(RawJson.of(message), { content }).toString();
  }

  /** Claude Code drops the thinking of any reply that names another model than the one it asked for. */
  #start({ frame }: Start): Frame {
    const { model, request } = this.#request;
    const identity = { id: `msg_${this.#token}`, type: "message", role: "assistant", model };
    const usage = writeUsage(undefined);
    if (frame === undefined) {
      // Other protocols count only at the end. Until then, Claude Code shows this as the size of the context.
      const estimate = { ...usage, input_tokens: estimateTokens(request) };
      this.#message = { ...identity, content: [], stop_reason: null, stop_sequence: null, usage: estimate };
      return { event: "message_start", data: JSON.stringify({ type: "message_start", message: this.#message }) };
    }
    const message = asFields(asFields(parseJson(frame.data))?.message);
    // The SDKs cannot do without what a terse server leaves out.
    const lacking = Object.entries({ ...identity, content: [], usage }).filter(([key]) => !message?.[key]);
    const changes = { ...Object.fromEntries(lacking), model };
    this.#message = { ...message, ...changes };
    if (message?.model === model && lacking.length === 0) return frame;
    const json = Json.parse(frame.data);
    return { ...frame, data: patchJson(json, { message: patchJson(json.need("message"), changes) }).toString() };
  }

  #relay(event: ContentEvent, frame: Frame, frames: Frame[]): void {
    if (event.type === "item_start") {
      const index = this.#blocks++;
      const renumbered = asFields(parseJson(frame.data))?.index !== index;
      this.#open.set(event.index, { thinking: false, index, renumbered, sent: [] });
    }
    const block = event.index === undefined ? undefined : this.#open.get(event.index);
    if (!block?.renumbered) frames.push(frame);
    else frames.push({ ...frame, data: patchJson(RawJson.of(frame.data), { index: block.index }).toString() });
    if (frame.event !== "content_block_stop" || block?.index === undefined) return;
    this.#open.delete(event.index as number);
    // A stop that finishes no item withdraws its block, whose number is free again.
    if (event.type !== "item_end") this.#blocks = block.index;
    else if (this.#content) this.#content[block.index] = event.item.wire?.json;
  }

  #translate(event: ContentEvent, frames: Frame[]): void {
    if (event.type === "item_start") {
      const { type } = event.item;
      if (type === "message" || type === "reasoning" || type === "compaction") {
        this.#open.set(event.index, { thinking: type === "reasoning", sent: [] });
      }
    } else if (event.type === "delta") {
      const block = this.#open.get(event.index);
      if (block !== undefined) this.#append(block, event.part ?? 0, event.text, frames);
    } else if (event.type === "item_end") {
      this.#finish(event, frames);
    }
  }

  #append(block: OpenBlock, part: number, text: string, frames: Frame[]): void {
    if (text === "") return;
    const index = block.index ?? this.#begin(block, frames);
    const gap = block.thinking && block.sent.length > 0 && block.sent[part] === undefined ? "\n\n" : "";
    block.sent[part] = (block.sent[part] ?? "") + text;
    const delta = block.thinking ? '"thinking_delta","thinking"' : '"text_delta","text"';
    frames.push({
      event: "content_block_delta",
      data: `{"type":"content_block_delta","index":${index},"delta":{"type":${delta}:${JSON.stringify(gap + text)}}}`,
    });
  }

  #begin(block: OpenBlock, frames: Frame[]): number {
    const index = this.#blocks++;
    const empty = block.thinking ? { type: "thinking", thinking: "", signature: "" } : { type: "text", text: "" };
    frames.push(frameOf("content_block_start", { index, content_block: empty }));
    block.index = index;
    return index;
  }

  #finish({ index, item }: ItemEnd, frames: Frame[]): void {
    const block = this.#open.get(index);
    this.#open.delete(index);
    if (block !== undefined) this.#finishText(block, item, frames);
    for (const whole of wholeBlocks(item, `srvtoolu_${this.#blocks}_${this.#token}`)) this.#writeWhole(whole, frames);
  }

  #finishText(block: OpenBlock, item: OutputItem, frames: Frame[]): void {
    textsOf(item).forEach((text, part) => {
      this.#append(block, part, String(text).slice(block.sent[part]?.length ?? 0), frames);
    });
    const signature = item.type === "reasoning" ? (item.seal ?? "") : "";
    if (signature !== "") {
      const index = block.index ?? this.#begin(block, frames);
      frames.push(frameOf("content_block_delta", { index, delta: { type: "signature_delta", signature } }));
    }
    if (block.index === undefined) return;
    frames.push(frameOf("content_block_stop", { index: block.index }));
    if (this.#content === undefined) return;
    const texts = block.sent.filter(Boolean);
    this.#content[block.index] = block.thinking
      ? { type: "thinking", thinking: texts.join("\n\n"), signature }
      : { type: "text", text: texts.join("") };
  }

  #writeWhole(block: WritableObject, frames: Frame[]): void {
    const index = this.#blocks++;
    if (this.#content) this.#content[index] = block;
    frames.push(frameOf("content_block_start", { index, content_block: { ...block, input: block.input && {} } }));
    if (block.input !== undefined) {
      const delta = { type: "input_json_delta", partial_json: writeJson(block.input).toString() };
      frames.push(frameOf("content_block_delta", { index, delta }));
    }
    frames.push(frameOf("content_block_stop", { index }));
  }

  #end(end: End, frames: Frame[]): void {
    // Still open: a call that a length stop cut short.
    for (const { index } of this.#open.values()) {
      if (index !== undefined) frames.push(frameOf("content_block_stop", { index }));
    }
    const own = asFields(end.frame && parseJson(end.frame.data));
    const [delta, usage] = [asFields(own?.delta), asFields(own?.usage)];
    const counts = writeUsage(end.usage);
    const told = writeUsage(readUsage(usage, readUsage(this.#message.usage)));
    const stopFits = delta !== undefined && readStop(delta.stop_reason) === end.stop;
    const usageFits = usage !== undefined && JSON.stringify(told) === JSON.stringify(counts);
    const stop = { stop_reason: STOP_NAMES[end.stop], stop_sequence: end.stopSequence ?? null };
    this.#ending = {
      type: "message_delta",
      ...own,
      delta: stopFits ? delta : { ...delta, ...stop },
      usage: usageFits ? usage : { ...usage, ...counts },
    };
    const fitting = stopFits && usageFits ? end.frame : undefined;
    frames.push(fitting ?? { event: "message_delta", data: JSON.stringify(this.#ending) }, MESSAGE_STOP);
  }
}

function frameOf(type: string, members: WritableObject): Frame {
  return { event: type, data: writeJson({ type, ...members }).toString() };
}
